"""Runs a worker's own code in the host, on a tool of no consequence.

Python rewrites code and fills caches during its first calls. After a fork, each such write would copy a page.
"""

from __future__ import annotations

import json
import os
import shutil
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


class _Tools:
    def echo(self, text: str, number: int) -> int:
        return number


def warm_up(scratch_dir: str) -> None:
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
