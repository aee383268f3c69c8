"""Moves a forked worker into the sandbox's isolation, for a source that executes what the policy writes.

The worker gets new user, pid, mount, network and IPC namespaces, empty disks, no capabilities, and the sandbox's
filter and limits. It keeps its connection to the episode server, and can reach nothing else.
"""

from __future__ import annotations

import fcntl
import json
import os
import resource
import signal
import socket
import struct
import time
from typing import NoReturn

from tuneplane._sandbox import kernel, memory, seccomp

# These are the limits of src/sandbox/limits.ts. The memory is on top of what the source's packages take.
_MEMORY_BYTES = 1 << 30
_DISK = b"size=256m,nr_inodes=16384"
_PROCESSES = 128
_OPEN_FILES = 1024

_CHECK_EVERY_SECONDS = 0.5
_NAMESPACES = kernel.NEW_USERS | kernel.NEW_MOUNTS | kernel.NEW_NETWORK | kernel.NEW_IPC | kernel.NEW_HOST_NAME
_SET_INTERFACE_FLAGS, _UP_LOOPBACK_RUNNING = 0x8914, 0x49


def enter_sandbox(connection: int) -> None:
    """Returns in a child. The caller stays outside its pid namespace, and watches its memory."""
    uid, gid = os.getuid(), os.getgid()
    kernel.unshare(_NAMESPACES)
    kernel.write_setting("/proc/self/setgroups", b"deny")
    kernel.write_setting("/proc/self/uid_map", b"%d %d 1" % (uid, uid))
    kernel.write_setting("/proc/self/gid_map", b"%d %d 1" % (gid, gid))
    kernel.write_setting("/proc/sys/user/max_user_namespaces", b"0")
    _mount_empty_disks()
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_LOOPBACK_RUNNING))
    loaded_bytes = _data_bytes()
    # Process 1 stays in our process group, so the host's kill ends the namespace and all that is in it.
    init = kernel.start_idle_init()
    kernel.put_children_beside(init)
    kernel.set_inspectable(False)
    if worker := os.fork():
        os.close(connection)
        _supervise(worker, init, loaded_bytes + _MEMORY_BYTES)
    _confine(connection, loaded_bytes + _MEMORY_BYTES)


def _mount_empty_disks() -> None:
    """They cover the server's socket and other workers' files. The source's own folders may lie below /tmp too."""
    below = [path for path in json.loads(os.environ.pop("TUNEPLANE_SANDBOX_KEPT")) if path.startswith("/tmp/")]
    kept = {path: os.open(path, os.O_PATH) for path in below}
    for place in ("/tmp", "/dev/shm", os.environ["HOME"]):
        kernel.mount(b"tmpfs", place.encode(), _DISK)
    for path, descriptor in kept.items():
        if not os.path.exists(path):
            is_folder = os.path.isdir(f"/proc/self/fd/{descriptor}")
            os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
            if not is_folder:
                os.mknod(path)
        kernel.bind(b"/proc/self/fd/%d" % descriptor, os.fsencode(path))
        os.close(descriptor)


def _confine(connection: int, memory_bytes: int) -> None:
    os.setsid()
    # The host's commands arrive on a descriptor that this process has inherited.
    os.closerange(3, connection)
    kernel.mount(b"proc", b"/proc")
    # The old working directory leads, through "..", to what the disks have covered.
    os.chdir(os.getcwd())
    kernel.drop_capabilities()
    seccomp.install_filter()
    kernel.set_inspectable(True)
    kernel.write_setting("/proc/self/oom_score_adj", b"1000")
    kernel.limit(resource.RLIMIT_CORE, 0)
    kernel.limit(resource.RLIMIT_NPROC, _PROCESSES)
    kernel.limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
    kernel.limit(resource.RLIMIT_DATA, memory_bytes)


def _supervise(worker: int, init: int, memory_bytes: int) -> NoReturn:
    while True:
        time.sleep(_CHECK_EVERY_SECONDS)
        # Until the worker has mounted its own /proc, this one shows the other workers too.
        if os.waitpid(worker, os.WNOHANG)[0] or (
            not os.path.exists("/proc/self") and memory.exceeds(memory_bytes, {1})
        ):
            os.kill(init, signal.SIGKILL)
            os._exit(1)


def _data_bytes() -> int:
    with open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[5]) * resource.getpagesize()
