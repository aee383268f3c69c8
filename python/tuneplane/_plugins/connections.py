from __future__ import annotations

import contextlib
import os
import socket
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def exit_if_connected_after(seconds: float | None) -> Iterator[None]:
    """Ends the process if the block is still running by then with a network connection open."""
    if seconds is None:
        yield
        return
    timer = threading.Timer(seconds, lambda: any(map(_is_on_a_network, os.listdir("/dev/fd"))) and os._exit(1))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _is_on_a_network(descriptor: str) -> bool:
    try:
        connection = socket.socket(fileno=int(descriptor))
    except OSError:
        return False
    connection.detach()
    return connection.family != socket.AF_UNIX
