"""What a run's processes hold together. The kernel's own limit binds each of them singly."""

from __future__ import annotations

import os

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


def exceeds(limit_bytes: int, not_counted: set[int]) -> bool:
    resident = dict(_resident(pid) for pid in os.listdir("/proc") if pid.isdigit() and int(pid) not in not_counted)
    if sum(resident.values()) <= limit_bytes:
        return False
    # Forked processes share pages. Dividing those among them is slow, so it waits until it could matter.
    return sum(_fair_share(thread, size) for thread, size in resident.items()) > limit_bytes


def _resident(pid: str) -> tuple[str, int]:
    try:
        # Once its first thread has ended, a process shows its memory only under the others.
        thread = f"/proc/{pid}/task/{os.listdir(f'/proc/{pid}/task')[-1]}"
        with open(f"{thread}/statm", "rb") as file:
            return thread, int(file.read().split()[1]) * _PAGE_BYTES
    except (OSError, IndexError):
        return f"/proc/{pid}", 0


def _fair_share(thread: str, resident_bytes: int) -> int:
    try:
        with open(f"{thread}/smaps_rollup", "rb") as file:
            return sum(int(line.split()[1]) * 1024 for line in file if line.startswith(b"Pss:"))
    except PermissionError:
        return resident_bytes
    except OSError:
        return 0
