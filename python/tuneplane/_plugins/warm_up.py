"""Readies the host's memory to be shared. After a fork, each write to a page costs the worker a copy of it."""

from __future__ import annotations

import gc
import json
import os
import shutil
import sys
import threading

from tuneplane._plugins.scratch import Scratch, move_to
from tuneplane._plugins.worker import Worker

# Enough calls for the interpreter to have specialised the code.
_EPISODES = 32
_REQUESTS = [
    {"op": "load"},
    {"op": "open", "task": {}},
    {"op": "call", "name": "echo", "arguments": {"text": "", "number": 0}},
    {"op": "state"},
    {"op": "close"},
]

# Python's allocator has a size class for every 16 bytes up to this.
_LARGEST_SMALL_OBJECT = 512
_FILLED_BYTES_A_CLASS = 40_000
_fillers: list[bytes] = []


class _Tools:
    def echo(self, text: str, number: int) -> int:
        return number


def warm_up(scratch_dir: str) -> None:
    """Runs a worker's code on a tool of no consequence, as Python rewrites code during its first calls."""
    original_dir, original_tmp = os.getcwd(), os.environ["TMPDIR"]
    worker = Worker("tool", lambda: _Tools)
    worker.scratch = Scratch(scratch_dir)
    for request in _REQUESTS * _EPISODES:
        worker.answer(json.dumps(request).encode())
    # Every fork runs this first. In a process with one thread it changes nothing.
    for _ in range(_EPISODES):
        getattr(threading, "_after_fork", lambda: None)()
    shutil.rmtree(scratch_dir, ignore_errors=True)
    move_to(original_dir, original_tmp)


def freeze_heap() -> None:
    """Fills the holes that loading left, so that a worker's new objects lie together and not on a page each."""
    gc.collect()
    for size in range(48, _LARGEST_SMALL_OBJECT + 1, 16):
        _fillers.extend(bytes(size - sys.getsizeof(b"")) for _ in range(_FILLED_BYTES_A_CLASS // size))
    # A worker's collector would otherwise write to every object that it inherits.
    gc.freeze()
