"""Imports a plugin once, then forks a worker for each request on stdin.

Workers are processes because a thread cannot be stopped, and one stuck in C code would hold the GIL against the rest.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

from tuneplane._plugins.worker import Worker


def main(role: str, entry: str, socket_path: str) -> None:
    commands = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        plugin = _import_entry(entry)
    except (Exception, SystemExit) as error:
        plugin = error

    workers: dict[str, int] = {}
    for command in commands:
        verb, worker_id = command.split()
        if verb == "spawn":
            pid = os.fork()
            if pid == 0:
                _become_worker(Worker(role, plugin), worker_id, socket_path)
            workers[worker_id] = pid
        elif worker_id in workers:
            _kill(workers.pop(worker_id))


def _import_entry(entry: str) -> Any:
    file, name = entry.rsplit(":", 1)
    path = Path(file)
    # `import helpers`, `from . import helpers` and `from plugin import helpers` all work.
    sys.path[:0] = [str(path.parent.resolve()), os.getcwd()]
    module = importlib.import_module(".".join(path.with_suffix("").parts))
    if not callable(getattr(module, name, None)):
        raise ImportError(f"{file} defines no class or function named {name}.")
    return getattr(module, name)


def _become_worker(worker: Worker, worker_id: str, socket_path: str) -> NoReturn:
    try:
        os.setpgid(0, 0)
        # The random module reseeds itself after a fork. NumPy does not, and every worker would draw the same.
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(None)
        connection.connect(socket_path)
        connection.sendall(f"{worker_id}\n".encode())
        for request in connection.makefile("rb"):
            connection.sendall(worker.answer(request))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _kill(pid: int) -> None:
    """A worker is reaped only here, so until then its pid can name no other process."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    with contextlib.suppress(OSError):
        os.waitpid(pid, 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
