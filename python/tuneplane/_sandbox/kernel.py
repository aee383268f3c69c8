"""The system calls that the standard library lacks."""

from __future__ import annotations

import ctypes
import os
import signal

# PyDLL keeps the interpreter's lock during a call, which `clone` needs in order to leave both processes sound.
libc = ctypes.PyDLL(None, use_errno=True)

MACHINE = os.uname().machine
_CLONE = {"x86_64": 56, "aarch64": 220}
_PIDFD_OPEN = 434
_NEW_NAMESPACES = {
    "mount": 0x00020000,
    "uts": 0x04000000,
    "ipc": 0x08000000,
    "user": 0x10000000,
    "pid": 0x20000000,
    "network": 0x40000000,
}
_CLONE_FLAGS = sum(_NEW_NAMESPACES.values()) | signal.SIGCHLD
_NO_SETUID_NO_DEVICES = 2 | 4
_PR_SET_DUMPABLE = 4
_CAPABILITY_HEADER = (ctypes.c_uint32 * 2)(0x20080522, 0)
_NO_CAPABILITIES = (ctypes.c_uint32 * 6)()
_ZERO = ctypes.c_long(0)

# Looked up once here, and not again in every run.
_syscall, _mount, _prctl, _capset, c_exit = libc.syscall, libc.mount, libc.prctl, libc.capset, libc.exit


def fork_into_namespaces() -> int:
    """Like `os.fork`, but the child is process 1 of new namespaces. `unshare` would need one more fork for that."""
    return checked("clone", _syscall(_CLONE[MACHINE], ctypes.c_long(_CLONE_FLAGS), _ZERO, _ZERO, _ZERO, _ZERO))


def mount(kind: bytes, target: bytes, options: bytes | None = None) -> None:
    checked("mount", _mount(kind, target, kind, ctypes.c_long(_NO_SETUID_NO_DEVICES), options))


def open_process(pid: int) -> int:
    """A descriptor that becomes readable when the process ends."""
    return checked("pidfd_open", _syscall(_PIDFD_OPEN, pid, 0))


def set_inspectable(inspectable: bool) -> None:
    checked("prctl", _prctl(_PR_SET_DUMPABLE, ctypes.c_long(inspectable), _ZERO, _ZERO, _ZERO))


def drop_capabilities() -> None:
    checked("capset", _capset(_CAPABILITY_HEADER, _NO_CAPABILITIES))


def write_setting(path: str, value: bytes) -> None:
    fd = os.open(path, os.O_WRONLY)
    os.write(fd, value)
    os.close(fd)


def checked(call: str, result: int) -> int:
    if result < 0:
        errno = ctypes.get_errno()
        raise OSError(errno, f"{call}: {os.strerror(errno)}")
    return result
