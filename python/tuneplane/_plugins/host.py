"""Imports a plugin, then forks a worker for each request on stdin.

Workers are processes because a thread cannot be stopped, and one stuck in C code would hold the GIL against the rest.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import shutil
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, NoReturn

from tuneplane._plugins.channel import channel
from tuneplane._plugins.scratch import Scratch
from tuneplane._plugins.warm_up import freeze_heap, warm_up
from tuneplane._plugins.worker import Worker

_IMPORT_IN_WORKERS = "--import-in-workers"


def main(role: str, entry: str, socket_path: str, *_flags: str) -> None:
    serve(Worker(role, lambda: _import_entry(entry)), __spec__.name, socket_path)


def serve(worker: Worker, module: str, socket_path: str) -> None:
    """`module` is the program's own, which is started again if what the worker loads cannot be shared."""
    commands = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    worker.preload()
    if _IMPORT_IN_WORKERS not in sys.argv and not _can_be_shared(worker):
        os.dup2(commands.fileno(), 0)
        os.execv(sys.executable, [sys.executable, "-B", "-m", module, *sys.argv[1:], _IMPORT_IN_WORKERS])

    scratch_prefix = os.path.join(os.environ["TMPDIR"], f"worker-{os.getpid()}-")
    if worker.role == "tool":
        warm_up(f"{scratch_prefix}warm-up")
    # Made here, since listing the environment's files would cost each worker a copy of many pages.
    worker.scratch = Scratch(scratch_prefix)
    freeze_heap()
    workers: dict[str, int] = {}
    for command in commands:
        verb, worker_id = command.decode().split()
        scratch_dir = scratch_prefix + worker_id
        if verb == "spawn":
            workers[worker_id] = os.fork()
            if workers[worker_id] == 0:
                worker.scratch.folder = scratch_dir
                _become_worker(worker, worker_id, socket_path)
        elif worker_id in workers:
            _kill(workers.pop(worker_id))
            shutil.rmtree(scratch_dir, ignore_errors=True)


def _can_be_shared(worker: Worker) -> bool:
    """Loads the plugin, to spare each worker that, and tells whether workers may be forked from the result.

    They may not if it opened a connection or a file, through which they would read each other's replies, or started
    a thread, which a fork leaves behind.
    """
    if sys.platform != "linux":
        return False
    open_before = len(os.listdir("/proc/self/fd"))
    try:
        worker.load()
    except (Exception, SystemExit):
        return False
    return len(os.listdir("/proc/self/fd")) <= open_before and threading.active_count() == 1


def _import_entry(entry: str) -> Any:
    file, name = entry.rsplit(":", 1)
    path = Path(file)
    # `from plugin import helpers`, `from . import helpers` and `import helpers` all work.
    sys.path[:0] = [folder for folder in (os.getcwd(), str(path.parent.resolve())) if folder not in sys.path]
    package = ".".join(path.parent.parts)
    # Without an __init__.py, plugin/ would lose its own name to a plugin/plugin.py.
    name_clash = (path.parent / "plugin.py").exists() and not Path("plugin/__init__.py").exists()
    module = importlib.import_module(path.stem if name_clash else f"{package}.{path.stem}")
    if not callable(getattr(module, name, None)):
        raise ImportError(f"{file} defines no class or function named {name}.")
    return getattr(module, name)


def _become_worker(worker: Worker, worker_id: str, socket_path: str) -> NoReturn:
    try:
        os.setpgid(0, 0)
        # The random module reseeds itself after a fork. NumPy does not, and every worker would draw the same.
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
        # This is socket.socket without its wrapper in Python, whose pages each worker would copy.
        connection = socket.SocketType(socket.AF_UNIX)
        connection.settimeout(None)
        connection.connect(socket_path)
        # The id goes first, so that the server learns at once of a worker that dies as it starts.
        connection.sendall(f"{worker_id}\n".encode())
        worker.start(connection.fileno())
        # The reader that makefile gives is written in Python.
        with open(connection.fileno(), "rb", closefd=False) as requests:
            for request in requests:
                channel.open(connection, requests)
                answer = worker.answer(request)
                channel.close()
                connection.sendall(answer)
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
