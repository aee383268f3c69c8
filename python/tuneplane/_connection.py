from __future__ import annotations

import base64
import contextlib
import functools
import http.client
import json
import os
import select
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

#: How long the server may stay silent, beyond the time that a call gives it to work.
TIMEOUT_S = 300

_CHUNK_BYTES = 64 * 1024
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_local = threading.local()


class StandIn(Protocol):
    """Answers our protocol's requests for a service that speaks another."""

    def answer(self, route: str, body: dict[str, Any] | None) -> Any: ...

    def answer_lines(self, route: str, lines: Iterable[Any]) -> Iterator[Any]: ...


#: By the service's URL.
stand_ins: dict[str, Callable[[], StandIn]] = {}


class Target(NamedTuple):
    scheme: str
    host: str
    hostname: str
    port: int
    path: str
    query: str
    headers: dict[str, str]


class RequestRefused(RuntimeError):
    """The episode server's own error, with its code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        #: If one entry of a batch was refused, the messages that answer the others.
        self.answers: list[list[dict[str, Any]]] = []

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def request(url: str, route: str, body: dict[str, Any] | None = None, *, work_s: float = 0) -> Any:
    """One call on this thread's kept-alive connection, through no proxy.

    ``work_s`` is how long the server may rightly work on it. ``TIMEOUT_S`` after that, it raises ``TimeoutError``.
    """
    if url in stand_ins:
        return stand_ins[url]().answer(route, body)
    return ask_server(url, route, body, work_s=work_s)


def ask_server(url: str, route: str, body: dict[str, Any] | None = None, *, work_s: float = 0) -> Any:
    with _reply_to(url, route, None if body is None else json.dumps(body).encode(), work_s) as reply:
        content = reply.read()
    return _read_answer(reply.status, content)


def request_lines(url: str, route: str, entries: Iterable[Any], *, work_s: float = 0) -> Iterator[Any]:
    """The same with JSON lines, streamed both ways. The server works on the first while the later ones are encoded."""
    if url in stand_ins:
        yield from stand_ins[url]().answer_lines(route, entries)
        return
    with _reply_to(url, route, _chunks_of(entries), work_s) as reply:
        if reply.status != 200:
            _read_answer(reply.status, reply.read())
        parts: list[bytes] = []
        while chunk := reply.read1(_CHUNK_BYTES):
            parts.append(chunk)
            if b"\n" in chunk:
                *lines, rest = b"".join(parts).split(b"\n")
                parts = [rest]
                yield from _read_answer(reply.status, b"[%b]" % b",".join(lines))


@functools.lru_cache(maxsize=64)
def target_of(url: str) -> Target:
    """A remote service's URL may carry its credentials as a user and a password, or in a query."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json"}
    if credentials:
        headers["Authorization"] = f"Basic {base64.b64encode(unquote(credentials).encode()).decode()}"
    port = parts.port or (443 if parts.scheme == "https" else 80)
    query = f"?{parts.query}" if parts.query else ""
    return Target(parts.scheme, host, parts.hostname or "", port, parts.path.rstrip("/"), query, headers)


def _chunks_of(entries: Iterable[Any]) -> Iterator[bytes]:
    lines: list[str] = []
    size = 0
    for entry in entries:
        lines.append(_encode(entry))
        size += len(lines[-1])
        if size >= _CHUNK_BYTES:
            yield "\n".join([*lines, ""]).encode()
            lines, size = [], 0
    yield "\n".join([*lines, ""]).encode()


@contextlib.contextmanager
def _reply_to(
    url: str, route: str, payload: bytes | Iterator[bytes] | None, work_s: float
) -> Iterator[http.client.HTTPResponse]:
    target = target_of(url)
    connection = _connection_to(target.scheme, target.host)
    timeout_s: float = TIMEOUT_S
    connection.timeout = timeout_s
    try:
        if connection.sock is None:
            connection.connect()
        timeout_s += work_s
        connection.sock.settimeout(timeout_s)
        query = target.query.replace("?", "&", 1) if "?" in route else target.query
        connection.request(
            "GET" if payload is None else "POST", f"{target.path}/{route}{query}", payload, target.headers
        )
        with connection.getresponse() as reply:
            yield reply
    except BaseException as error:
        # A late reply must never be read as the answer to the next call.
        connection.close()
        if not isinstance(error, socket.timeout):
            raise
        # The URL's path holds the run's key, so the message leaves it out.
        raise TimeoutError(
            f'The episode server at {target.hostname} did not answer "{route}" within {timeout_s:g} s. '
            "Check the run's log, and that this node can still reach that address."
        ) from None


def _read_answer(status: int, content: bytes) -> Any:
    try:
        answer = json.loads(content)
    except ValueError:
        answer = None
    if answer is None or (status != 200 and not isinstance(answer, dict)):
        raise http.client.HTTPException(
            f"The reply (HTTP {status}) is not an episode server's. Check the URL, and any proxy on the way to it."
        )
    if status != 200:
        raise RequestRefused(answer.get("code", str(status)), answer.get("detail", ""))
    return answer


def _connection_to(scheme: str, host: str) -> http.client.HTTPConnection:
    # A forked data loader inherits its parent's sockets, and must not use them.
    key = (os.getpid(), scheme, host)
    known: dict[tuple[int, str, str], http.client.HTTPConnection] = vars(_local).setdefault("connections", {})
    if key not in known:
        known[key] = http.client.HTTPSConnection(host) if scheme == "https" else http.client.HTTPConnection(host)
    connection = known[key]
    if connection.sock is not None and _was_hung_up(connection.sock):
        connection.close()
    return connection


def _was_hung_up(sock: Any) -> bool:
    """An idle connection is readable only if the server has closed it.

    This is checked before sending. After a failed send, nobody could tell whether the step was taken.
    """
    poller = select.poll()
    poller.register(sock, select.POLLIN)
    return bool(poller.poll(0))
