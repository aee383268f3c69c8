from __future__ import annotations

import contextlib
import json
import socket
import threading
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Request(NamedTuple):
    path: str
    headers: Message
    body: Any
    client_port: int


class Reply(NamedTuple):
    #: Bytes are sent as they are, and anything else as JSON.
    body: Any = None
    status: int = 200
    #: How many more bytes the reply promises than it sends. The connection is then closed.
    missing_bytes: int = 0


class ScriptedServer(ThreadingHTTPServer):
    """An HTTP server on loopback. It records each request, and answers with what ``script`` returns."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: Callable[[Request], Reply] = lambda _: Reply({})
        self.requests: list[Request] = []
        self.connections: list[socket.socket] = []
        self._closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stall(self, seconds: float = 5) -> Reply:
        """A reply that comes late, or when the test is over."""
        self._closing.wait(seconds)
        return Reply({})

    def hang_up(self) -> None:
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._closing.set()
        self.shutdown()
        self.hang_up()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.path, self.headers, json.loads(sent) if sent else None, self.client_address[1])
        self.server.connections.append(self.connection)
        self.server.requests.append(request)
        body, status, missing_bytes = self.server.script(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.close_connection = self.close_connection or missing_bytes > 0
        # A client that has timed out is no longer there.
        with contextlib.suppress(OSError):
            self.send_response_only(status)
            self.send_header("content-length", str(len(content) + missing_bytes))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST
