"""Runs model-written code: in the deployment's sandbox, or in a subprocess if there is none."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence

from tuneplane._service import call_service, endpoint_of
from tuneplane._signals import outage
from tuneplane._subprocess import RunResult, run_in_subprocess

__all__ = ["RunResult", "run_code"]


def run_code(
    code: str,
    language: str = "python",
    *,
    stdin: str = "",
    files: Mapping[str, str | bytes] | None = None,
    fetch_files: Sequence[str] = (),
    timeout: float = 10,
    memory_mb: int = -1,
) -> RunResult:
    """Gives what the code did. That the sandbox failed is never a result: it raises ``tuneplane.Fault``."""
    contents = {path: data.encode() if isinstance(data, str) else data for path, data in (files or {}).items()}
    for path in [*contents, *fetch_files]:
        if not path or path.startswith("/") or "\0" in path or ".." in path.split("/"):
            raise ValueError(f"{path!r} is not a path inside the working directory.")
    if not endpoint_of("sandbox"):
        return run_in_subprocess(code, language, stdin, contents, fetch_files, timeout)
    request = {
        "code": code,
        "language": language,
        "stdin": stdin,
        "files": {path: base64.b64encode(data).decode() for path, data in contents.items()},
        "fetch_files": list(fetch_files),
        "compile_timeout": 30,
        "run_timeout": timeout,
        "memory_limit_MB": memory_mb,
    }
    reply = call_service("sandbox", "/run_code", request)
    stage = reply.get("run_result") or reply.get("compile_result")
    if not stage or reply.get("status") not in ("Success", "Failed"):
        raise outage("sandbox", str(reply.get("message")))
    return RunResult(
        ok=reply["status"] == "Success",
        timed_out=stage["status"] == "TimeLimitExceeded",
        exit_code=stage["return_code"],
        stdout=stage["stdout"] or "",
        stderr=stage["stderr"] or "",
        files={path: base64.b64decode(data) for path, data in reply["files"].items()},
    )
