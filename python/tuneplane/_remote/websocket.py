"""As much of a WebSocket client (RFC 6455) as OpenEnv needs. A trainer's Python may have no package for it."""

from __future__ import annotations

import base64
import contextlib
import os
import socket
import ssl
import struct
import time

from tuneplane._connection import target_of

_TEXT, _CLOSE, _PING, _PONG = 0x1, 0x8, 0x9, 0xA
_FINAL = 0x80
_MOST_BYTES = 100 * 2**20


class WebSocket:
    """Every failure is an ``OSError``. One thread at a time may use it."""

    def __init__(self, url: str, timeout_s: float) -> None:
        target = target_of(url)
        self._timeout_s = timeout_s
        self._received = bytearray()
        self._socket = socket.create_connection((target.hostname, target.port), timeout_s)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if target.scheme == "https":
                self._socket = ssl.create_default_context().wrap_socket(self._socket, server_hostname=target.hostname)
            self._upgrade(f"{target.path}/ws", {"Host": target.host, **target.headers}, target.query)
        except BaseException:
            self._socket.close()
            raise

    def ask(self, text: str) -> str:
        deadline = time.monotonic() + self._timeout_s
        # A full server says so and closes at once. What it said can still be read when the send fails.
        with contextlib.suppress(ConnectionError):
            self._send(_TEXT, text.encode())
        message = bytearray()
        while True:
            first, payload = self._next_frame(deadline)
            message += payload
            if len(message) > _MOST_BYTES:
                raise ConnectionError("the reply is too large")
            if first & _FINAL:
                return message.decode(errors="replace")

    def answer_pings(self) -> None:
        """For an idle socket, without waiting. OpenEnv's server drops a client that leaves a ping for 20 s."""
        try:
            self._socket.settimeout(0)
            with contextlib.suppress(BlockingIOError, ssl.SSLWantReadError):
                self._receive()
            if self._take_data_frame():
                raise ConnectionError("the service sent a message that nobody asked for")
        except OSError:
            # The next request then fails, and its episode faults.
            self._socket.close()

    def close(self, farewell: str | None = None) -> None:
        """With a farewell, it waits for the server to close first, by when that has freed the session."""
        with contextlib.suppress(OSError):
            if farewell:
                self.ask(farewell)
        self._socket.close()

    def _upgrade(self, path: str, headers: dict[str, str], query: str) -> None:
        key = base64.b64encode(os.urandom(16)).decode()
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        lines = [f"{name}: {value}" for name, value in {**headers, **upgrade, "Sec-WebSocket-Key": key}.items()]
        self._socket.sendall("\r\n".join([f"GET {path}{query} HTTP/1.1", *lines, "", ""]).encode())
        while b"\r\n\r\n" not in self._received:
            self._receive()
        head, _, self._received = self._received.partition(b"\r\n\r\n")
        status = head.partition(b"\r\n")[0].decode(errors="replace").partition(" ")[2]
        if not status.startswith("101"):
            raise ConnectionError(f"it answered the request for a WebSocket with HTTP {status}")

    def _next_frame(self, deadline: float) -> tuple[int, bytes]:
        while (frame := self._take_data_frame()) is None:
            left_s = deadline - time.monotonic()
            try:
                if left_s <= 0:
                    raise socket.timeout
                self._socket.settimeout(left_s)
                self._receive()
            except socket.timeout:
                raise TimeoutError(f"it did not answer within {self._timeout_s:g} s") from None
        return frame

    def _take_data_frame(self) -> tuple[int, bytes] | None:
        while frame := self._take_frame():
            opcode = frame[0] & 0xF
            if opcode == _CLOSE:
                self._send(_CLOSE, frame[1][:2])
                raise ConnectionError("it closed the connection")
            if opcode == _PING:
                self._send(_PONG, frame[1])
            elif opcode != _PONG:
                return frame
        return None

    def _take_frame(self) -> tuple[int, bytes] | None:
        received = self._received
        if len(received) < 2:
            return None
        first, size = received[0], received[1] & 0x7F
        start = {126: 4, 127: 10}.get(size, 2)
        if start > 2:
            size = int.from_bytes(received[2:start], "big")
        if size > _MOST_BYTES:
            raise ConnectionError("the reply is too large")
        if len(received) < start + size:
            return None
        payload = bytes(received[start : start + size])
        del received[: start + size]
        return first, payload

    def _receive(self) -> None:
        chunk = self._socket.recv(2**16)
        if not chunk:
            raise ConnectionError("it closed the connection")
        self._received += chunk

    def _send(self, opcode: int, payload: bytes) -> None:
        size, mask = len(payload), os.urandom(4)
        if size < 126:
            head = struct.pack("!BB", _FINAL | opcode, 0x80 | size)
        elif size < 2**16:
            head = struct.pack("!BBH", _FINAL | opcode, 0x80 | 126, size)
        else:
            head = struct.pack("!BBQ", _FINAL | opcode, 0x80 | 127, size)
        masked = int.from_bytes(payload, "big") ^ int.from_bytes((mask * (size // 4 + 1))[:size], "big")
        self._socket.settimeout(self._timeout_s)
        self._socket.sendall(head + mask + masked.to_bytes(size, "big"))
