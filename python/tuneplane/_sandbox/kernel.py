"""The system calls that the standard library lacks."""

from __future__ import annotations

import ctypes
import os
import resource
import signal

NEW_MOUNTS = 0x00020000
NEW_HOST_NAME = 0x04000000
NEW_IPC = 0x08000000
NEW_USERS = 0x10000000
NEW_PIDS = 0x20000000
NEW_NETWORK = 0x40000000

libc = ctypes.PyDLL(None, use_errno=True)

_SHARE_MEMORY = 0x100
_NO_SETUID_NO_DEVICES = ctypes.c_long(2 | 4)
_BIND_WITH_SUBMOUNTS = ctypes.c_long(0x1000 | 0x4000)
_DETACH = 2
_PR_SET_DUMPABLE = 4
_CAPABILITY_HEADER = (ctypes.c_uint32 * 2)(0x20080522, 0)
_NO_CAPABILITIES = (ctypes.c_uint32 * 6)()
_SIGCHLD = int(signal.SIGCHLD)
_DEFAULT, _IGNORE = ctypes.c_void_p(0), ctypes.c_void_p(1)
_IDLE_STACK = ctypes.create_string_buffer(1 << 14)
_IDLE_STACK_TOP = ctypes.c_void_p((ctypes.addressof(_IDLE_STACK) + len(_IDLE_STACK)) & ~15)

# Looked up once here, and not again in every run.
_unshare, _mount, _prctl, _capset, flush_c_streams = libc.unshare, libc.mount, libc.prctl, libc.capset, libc.fflush


def start_idle_init() -> int:
    """Starts process 1 of a new pid namespace. It only sleeps, so it borrows our memory and saves a second fork."""
    # It inherits the ignoring, which has the kernel reap its orphans.
    libc.signal(_SIGCHLD, _IGNORE)
    pid = libc.clone(libc.pause, _IDLE_STACK_TOP, _SHARE_MEMORY | NEW_PIDS | _SIGCHLD, None)
    libc.signal(_SIGCHLD, _DEFAULT)
    return checked("clone", pid)


def put_children_beside(pid: int) -> None:
    """Later children are born in the pid namespace of `pid`."""
    fd = os.open(f"/proc/{pid}/ns/pid", os.O_RDONLY)
    checked("setns", libc.setns(fd, NEW_PIDS))
    os.close(fd)


def unshare(namespaces: int) -> None:
    checked("unshare", _unshare(namespaces))


def mount(kind: bytes, target: bytes, options: bytes | None = None) -> None:
    checked("mount", _mount(kind, target, kind, _NO_SETUID_NO_DEVICES, options))


def bind(source: bytes, target: bytes) -> None:
    checked("mount", _mount(source, target, None, _BIND_WITH_SUBMOUNTS, None))


def unmount(target: bytes) -> None:
    checked("umount", libc.umount2(target, _DETACH))


def set_inspectable(inspectable: bool) -> None:
    checked("prctl", _prctl(_PR_SET_DUMPABLE, ctypes.c_long(inspectable)))


def drop_capabilities() -> None:
    checked("capset", _capset(_CAPABILITY_HEADER, _NO_CAPABILITIES))


def limit(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def write_setting(path: str, value: bytes) -> None:
    fd = os.open(path, os.O_WRONLY)
    os.write(fd, value)
    os.close(fd)


def checked(call: str, result: int) -> int:
    if result < 0:
        errno = ctypes.get_errno()
        raise OSError(errno, f"{call}: {os.strerror(errno)}")
    return result
