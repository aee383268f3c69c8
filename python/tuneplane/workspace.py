"""An episode's workspace. A tools class gets the policy's own, and a verifier gets the grading container."""

from __future__ import annotations

import base64
from typing import Any

from tuneplane._plugins.channel import channel
from tuneplane._subprocess import RunResult

__all__ = ["RunResult", "WorkspaceError", "read", "read_bytes", "run", "write"]


class WorkspaceError(Exception):
    """What was asked cannot be done, as when a file is missing. An outage is never this: it faults the episode."""


def run(command: str, *, stdin: str = "", timeout: float | None = None) -> RunResult:
    """Runs a command in a new bash, in the working folder. ``timeout`` is in seconds, by default the plugin's own."""
    return RunResult(**_ask(op="run", command=command, stdin=stdin, timeout=timeout), files={})


def read(path: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD."""
    return read_bytes(path).decode(errors="replace")


def read_bytes(path: str) -> bytes:
    return base64.b64decode(_ask(op="read", path=str(path)))


def write(path: str, content: str | bytes) -> None:
    """Folders are made as needed."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    _ask(op="write", path=str(path), content=base64.b64encode(data).decode())


def _ask(**call: Any) -> Any:
    answer = channel.ask(call)
    if "error" in answer:
        raise WorkspaceError(answer["error"])
    return answer["result"]
