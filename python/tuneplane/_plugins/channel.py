"""Lets a plugin call its workspace over the worker's own connection, while the server waits for its answer."""

from __future__ import annotations

import json
import socket
import threading
from typing import IO, Any

from tuneplane._signals import Fault


class Channel:
    def __init__(self) -> None:
        self._in_turn = threading.Lock()
        self._ends: tuple[socket.SocketType, IO[bytes]] | None = None

    def open(self, connection: socket.SocketType, lines: IO[bytes]) -> None:
        self._ends = (connection, lines)

    def close(self) -> None:
        """It waits for another thread's call, whose answer would otherwise be read as the server's next request."""
        with self._in_turn:
            self._ends = None

    def ask(self, call: dict[str, Any]) -> Any:
        with self._in_turn:
            if not self._ends:
                raise Fault("tuneplane.workspace works only while a tool or a verifier is being called.")
            connection, lines = self._ends
            connection.sendall(f'{{"workspace":{json.dumps(call)}}}\n'.encode())
            return json.loads(lines.readline())["workspace"]


channel = Channel()
