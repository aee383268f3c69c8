"""The reply's process. Nothing that it says is trusted."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from types import ModuleType
from typing import Any

from .codec import SHARED_MODULE
from .link import Link
from .prefix import class_names
from .reply import parts_of

_NOBODY = 65534
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_VERSION = 0x20080522


def start() -> tuple[int, int]:
    """Forks the process, and gives the descriptors to read from it and to write to it."""
    (requests, to_child), (from_child, answers) = os.pipe(), os.pipe()
    if os.fork():
        os.close(requests)
        os.close(answers)
        return from_child, to_child
    try:
        os.close(to_child)
        os.close(from_child)
        close_streams()
        _give_up_root()
        _serve(Link(requests, answers, on_loss=lambda _why: os._exit(1)))
    finally:
        os._exit(1)


def close_streams() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)


def _give_up_root() -> None:
    """An external sandbox may run us as root, who can read any process."""
    with contextlib.suppress(OSError):
        os.seteuid(_NOBODY)
        # Sandbox Fusion's own image keeps Python in root's home, where no other user could import from it.
        can_import = os.access(os.__file__, os.R_OK, effective_ids=True)
        os.seteuid(0)
        if can_import:
            os.setgid(_NOBODY)
            os.setuid(_NOBODY)
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_long, (1, 0, 0, 0)))
    libc.capset((ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)())


def _serve(link: Link) -> None:
    # Under this name, the reply's `if __name__ == "__main__"` block does not run.
    module = sys.modules["solution"] = ModuleType("solution")
    namespace = link.codec.namespace = vars(module)

    def load(reply: str, prefix: str, wanted: list[str]) -> None:
        for code, is_required in parts_of(reply, prefix, set(wanted)):
            with contextlib.suppress(*(() if is_required else (Exception,))):
                exec(code, namespace)
        # Instances of the prefix's classes are copied to the tests, even if the reply has repeated the class.
        for name in class_names(prefix) - set(wanted):
            with contextlib.suppress(Exception):
                namespace[name].__module__ = SHARED_MODULE

    operations: dict[str, Any] = {
        "can_inspect": _can_inspect,
        "load": load,
        "get": namespace.__getitem__,
        "getattr": getattr,
        "setattr": setattr,
        "getitem": lambda target, key: target[key],
        "setitem": lambda target, key, value: target.__setitem__(key, value),
        "len": len,
        "bool": bool,
        "str": str,
    }
    link.serve(operations)


def _can_inspect(pid: int) -> bool:
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError:
        return False
    return True
