"""Refuses the system calls that reach past a run's namespaces or its limits. Every run inherits the one filter."""

from __future__ import annotations

import ctypes
import errno
import os
import struct

from .kernel import checked, libc

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_ABSENT = {
    # Key rings outlive a run.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # These hold memory that belongs to no process, and so to no limit.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # Much kernel, of no use to graded code. io_uring would also get round this filter.
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "ptrace": (101, 117),
    "syslog": (103, 116),
}
_SOCKET = (41, 198)
# Unix, IPv4, IPv6 and netlink. Some others, such as vsock, ignore network namespaces.
_SOCKET_FAMILIES = (1, 2, 10, 16)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_FIRST_X32_CALL = 0x40000000
_PR_SET_SECCOMP, _FILTER_MODE = 22, 2


def install_filter() -> None:
    machine = os.uname().machine
    if machine not in _ARCHITECTURES:
        raise SystemExit(f"the sandbox runs on x86_64 and aarch64, not on {machine}")
    steps = _program(machine)
    code = ctypes.create_string_buffer(b"".join(steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    checked("seccomp", libc.prctl(_PR_SET_SECCOMP, ctypes.c_long(_FILTER_MODE), program))


def _program(machine: str) -> list[bytes]:
    column = list(_ARCHITECTURES).index(machine)
    allow, absent = _step(_RETURN, _ALLOW), _step(_RETURN, _FAIL_WITH | errno.ENOSYS)
    refuse = _step(_RETURN, _FAIL_WITH | errno.EPERM)
    steps = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, _ARCHITECTURES[machine], skip_if_true=1), absent]
    steps += [_step(_LOAD, _CALL_NUMBER), _step(_IF_AT_LEAST, _FIRST_X32_CALL, skip_if_false=1), absent]
    for numbers in _ABSENT.values():
        steps += _when(numbers[column], [absent])
    families = [step for family in _SOCKET_FAMILIES for step in _when(family, [allow])]
    steps += _when(_SOCKET[column], [_step(_LOAD, _FIRST_ARGUMENT), *families, refuse])
    return [*steps, allow]


def _when(value: int, steps: list[bytes]) -> list[bytes]:
    return [_step(_IF_EQUAL, value, skip_if_false=len(steps)), *steps]


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)
