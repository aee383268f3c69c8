from __future__ import annotations

import http.client
import json
import os
import select
import threading
from typing import Any
from urllib.parse import urlsplit

_local = threading.local()


class RequestRefused(RuntimeError):
    """The episode server's own error, with its code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def request(url: str, route: str, body: dict[str, Any] | None = None) -> Any:
    """One call on this thread's kept-alive connection, through no proxy."""
    target = urlsplit(url)
    payload = None if body is None else json.dumps(body).encode()
    connection = _connection_to(target.scheme, target.netloc)
    try:
        connection.request("GET" if payload is None else "POST", f"{target.path.rstrip('/')}/{route}", payload)
        reply = connection.getresponse()
        answer = json.load(reply)
    except BaseException:
        connection.close()
        raise
    if reply.status != 200:
        raise RequestRefused(answer.get("code", str(reply.status)), answer.get("detail", ""))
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
    """Nothing is due on an idle connection, so anything to read is its end. Finding that out later would leave it
    unknown whether a step was taken."""
    poller = select.poll()
    poller.register(sock, select.POLLIN)
    return bool(poller.poll(0))
