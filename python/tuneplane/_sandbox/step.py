"""One step of a run, compiling or running, as the supervisor sees it. Nothing here believes what the code says."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from typing import Any

from . import memory, workspace
from .template import Launch, Template

_CHECK_EVERY_SECONDS = 0.05


class _Output:
    """Keeps the start of a stream and counts the rest, so that a talkative program neither blocks nor fills memory."""

    def __init__(self, max_bytes: int) -> None:
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self._max_bytes = max_bytes
        self._kept = bytearray()
        self._total = 0

    def read(self) -> bool:
        try:
            chunk = os.read(self.reader, 1 << 16)
        except BlockingIOError:
            return False
        self._kept += chunk[: self._max_bytes - len(self._kept)]
        self._total += len(chunk)
        return bool(chunk)

    def finish(self) -> str:
        while self.read():
            pass
        os.close(self.reader)
        os.close(self.writer)
        text = self._kept.decode(errors="replace")
        if self._total > self._max_bytes:
            text += f"\n[sandbox: output cut after {self._max_bytes} of {self._total} bytes]\n"
        return text


def run_step(template: Template, step: dict[str, Any], limits: dict[str, int]) -> dict[str, Any]:
    stdin = workspace.open_input(step["stdin"])
    # The supervisor holds both ends throughout, so a stream that the code closes or reopens needs no special care.
    stdout, stderr = _Output(limits["outputBytes"]), _Output(limits["outputBytes"])
    streams = (stdin, stdout.writer, stderr.writer)
    init = template.start(
        Launch(step["command"], streams, step["memoryBytes"], limits["processes"], limits["openFiles"])
    )
    started = time.monotonic()
    overrun = _watch(template, init, [stdout, stderr], started + step["seconds"], step["memoryBytes"])
    seconds = time.monotonic() - started
    if overrun:
        with contextlib.suppress(ProcessLookupError):
            os.kill(init, signal.SIGKILL)
    return_code = template.wait()
    os.close(stdin)
    note = f"\n[sandbox: killed for using over {step['memoryBytes'] >> 20} MB of memory]\n"
    return {
        "status": "TimeLimitExceeded" if overrun == "time" else "Finished",
        "execution_time": seconds,
        "return_code": {None: return_code, "time": None, "memory": -int(signal.SIGKILL)}[overrun],
        "stdout": stdout.finish(),
        "stderr": stderr.finish() + (note if overrun == "memory" else ""),
    }


def _watch(template: Template, init: int, outputs: list[_Output], deadline: float, memory_bytes: int) -> str | None:
    """Returns when the code has ended, or else with the limit that it has passed."""
    by_descriptor = {output.reader: output for output in outputs}
    next_check = time.monotonic() + _CHECK_EVERY_SECONDS
    while True:
        timeout_s = max(0, min(deadline, next_check) - time.monotonic())
        for fd in select.select([template.reports, *by_descriptor], [], [], timeout_s)[0]:
            if fd == template.reports:
                return None
            by_descriptor[fd].read()
        now = time.monotonic()
        if now >= deadline:
            return "time"
        if now >= next_check:
            if memory.exceeds(memory_bytes, not_counted={os.getpid(), template.pid, init}):
                return "memory"
            next_check = time.monotonic() + _CHECK_EVERY_SECONDS
