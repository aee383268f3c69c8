"""Serves one run at a time: an order is a line of JSON on standard input, and its outcome a line on standard output.

The server only forks. Each child is process 1 of new namespaces, reads one order, supervises its code and answers.
So no order is ever in the memory that a later run inherits, and all that a run made ends with its supervisor.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
from typing import Any

from . import interpreter, kernel, seccomp, workspace
from .step import run_step

_NO_MORE_ORDERS = 3


def serve(disk_bytes: int, max_files: int) -> None:
    if sys.version_info < (3, 9):  # noqa: UP036 - the image chooses the interpreter
        raise SystemExit("the image's python3 is older than 3.9")
    uid, gid = os.getuid(), os.getgid()
    seccomp.install_filter()
    interpreter.warm_up()
    # The kernel keeps from process 1 every signal that it has no handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.collect()
    gc.freeze()
    while supervisor := kernel.fork_into_namespaces():
        status = os.waitstatus_to_exitcode(os.waitpid(supervisor, 0)[1])
        if status != 0:
            raise SystemExit(0 if status == _NO_MORE_ORDERS else f"a run's supervisor ended with status {status}")
    try:
        _furnish_namespaces(uid, gid, b"size=%d,nr_inodes=%d" % (disk_bytes, max_files))
        _answer(_carry_out(_read_order()))
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
        os._exit(1)
    os._exit(0)


def _furnish_namespaces(uid: int, gid: int, disk_limits: bytes) -> None:
    kernel.mount(b"proc", b"/proc")
    kernel.write_setting("/proc/self/setgroups", b"deny")
    kernel.write_setting("/proc/self/uid_map", b"%d %d 1" % (uid, uid))
    kernel.write_setting("/proc/self/gid_map", b"%d %d 1" % (gid, gid))
    # In a user namespace of its own, the code could mount a disk with no limit.
    kernel.write_setting("/proc/sys/user/max_user_namespaces", b"0")
    kernel.mount(b"tmpfs", b"/tmp", disk_limits)
    kernel.mount(b"tmpfs", b"/dev/shm", disk_limits)
    kernel.set_inspectable(False)
    os.mkdir(workspace.DIRECTORY)
    os.chdir(workspace.DIRECTORY)


def _read_order() -> Any:
    line = bytearray()
    while not line.endswith(b"\n"):
        chunk = os.read(0, 1 << 16)
        if not chunk:
            os._exit(_NO_MORE_ORDERS)
        line += chunk
    return json.loads(line.decode())


def _carry_out(order: dict[str, Any]) -> dict[str, Any]:
    if not any(os.access(f"{folder}/{order['toolchain']}", os.X_OK) for folder in os.environ["PATH"].split(":")):
        return {"error": f"the sandbox's image has no {order['toolchain']}"}
    try:
        workspace.write_files(order["files"])
    except OSError as error:
        return {"error": f"the request's files cannot be written ({error})"}
    results = {}
    for step in order["steps"]:
        result = results[step["name"]] = run_step(step, order["limits"])
        if result["return_code"] != 0:
            break
    files, too_large = workspace.fetch_files(order["fetch"], order["limits"]["fetchBytes"])
    return {"results": results, "files": files, "tooLarge": too_large}


def _answer(outcome: dict[str, Any]) -> None:
    workspace.write_all(1, f"{json.dumps(outcome)}\n".encode())
