"""Serves one run at a time: a plan is a line of JSON on standard input, and its report a line on standard output.

The supervisor reads plans, lays out files, and watches time, memory and output. The template, forked from it before
the first plan, forks the code. So no plan is in the memory that a later run inherits. Both are outside the run's
pid namespace, where the code can neither see nor signal them.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from . import kernel, seccomp, workspace
from .step import run_step
from .template import Template


def serve() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036 - the image chooses the interpreter
        raise SystemExit("the image's python3 is older than 3.9")
    try:
        _close_inherited_descriptors()
        _become_supervisor()
        seccomp.install_filter()
        template = Template()
        for line in sys.stdin.buffer:
            workspace.write_all(1, f"{json.dumps(_run_plan(template, json.loads(line)))}\n".encode())
    except Exception as error:
        raise SystemExit(f"{type(error).__name__}: {error}") from error


def _close_inherited_descriptors() -> None:
    """Whatever started the deployment may have left some open, and neither Node nor bubblewrap closes them all."""
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)


def _become_supervisor() -> None:
    """Goes on as process 1 of namespaces that it owns, which lets it make more, and ends them all when it ends."""
    uid, gid = os.getuid(), os.getgid()
    kernel.unshare(kernel.NEW_USERS | kernel.NEW_MOUNTS | kernel.NEW_PIDS)
    if supervisor := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(supervisor, 0)[1])
        os._exit(code if code >= 0 else 128 - code)
    kernel.mount(b"proc", b"/proc")
    kernel.write_setting("/proc/self/setgroups", b"deny")
    kernel.write_setting("/proc/self/uid_map", b"%d %d 1" % (uid, uid))
    kernel.write_setting("/proc/self/gid_map", b"%d %d 1" % (gid, gid))
    # In a user namespace of its own, the code could mount a disk with no limit.
    kernel.write_setting("/proc/sys/user/max_user_namespaces", b"0")


def _run_plan(template: Template, plan: dict[str, Any]) -> dict[str, Any]:
    limits = plan["limits"]
    if not any(os.access(f"{folder}/{plan['toolchain']}", os.X_OK) for folder in os.get_exec_path()):
        return {"error": f"its image has no {plan['toolchain']}"}
    with workspace.fresh(limits["diskBytes"], limits["files"]):
        try:
            workspace.write_files(plan["files"])
        except OSError as error:
            return {"error": f"the request's files cannot be written ({error})"}
        results = {}
        for step in plan["steps"]:
            result = results[step["name"]] = run_step(template, step, limits)
            if result["return_code"] != 0:
                break
        files, too_large = workspace.fetch_files(plan["fetch"], limits["fetchBytes"])
    return {"results": results, "files": files, "tooLarge": too_large}
