"""One step of a run, compiling or running, as its supervisor sees it. Nothing here believes what the code says."""

from __future__ import annotations

import contextlib
import os
import resource
import select
import signal
import time
from typing import Any, NoReturn

from . import interpreter, kernel, memory, workspace

_CHECK_EVERY_SECONDS = 0.05
_LAST_DESCRIPTOR = 32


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
        text = self._kept.decode(errors="replace")
        if self._total > self._max_bytes:
            text += f"\n[sandbox: output cut after {self._max_bytes} of {self._total} bytes]\n"
        return text


def run_step(step: dict[str, Any], limits: dict[str, int]) -> dict[str, Any]:
    stdin = workspace.open_input(step["stdin"])
    # The supervisor holds both ends throughout, so a stream that the code closes or reopens needs no special care.
    stdout, stderr = _Output(limits["outputBytes"]), _Output(limits["outputBytes"])
    setup_errors, setup_errors_writer = os.pipe()
    started = time.monotonic()
    pid = os.fork()
    if pid == 0:
        _become_the_code(step, limits, (stdin, stdout.writer, stderr.writer), setup_errors_writer)
    os.close(setup_errors_writer)

    return_code, note = _watch(pid, [stdout, stderr], started + step["seconds"], step["memoryBytes"])
    seconds = time.monotonic() - started
    _end_every_process()
    if problem := os.read(setup_errors, 4096):
        raise RuntimeError(f"the code could not be confined: {problem.decode(errors='replace')}")
    return {
        "status": "TimeLimitExceeded" if return_code is None else "Finished",
        "execution_time": seconds,
        "return_code": return_code,
        "stdout": stdout.finish(),
        "stderr": stderr.finish() + note,
    }


def _become_the_code(step: dict[str, Any], limits: dict[str, int], streams: tuple[int, ...], errors: int) -> NoReturn:
    try:
        os.setsid()
        for number, fd in enumerate(streams):
            os.dup2(fd, number)
        kernel.drop_capabilities()
        kernel.set_inspectable(True)
        kernel.write_setting("/proc/self/oom_score_adj", b"1000")
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_NPROC, limits["processes"] + 1)  # The supervisor counts.
        _limit(resource.RLIMIT_NOFILE, limits["openFiles"])
        # Not RLIMIT_AS: Node and glibc's threads reserve far more addresses than they use.
        _limit(resource.RLIMIT_DATA, step["memoryBytes"])
    except BaseException as error:
        os.write(errors, repr(error).encode())
        os._exit(1)
    # With `errors` closed, whatever goes wrong is the code's own failure.
    try:
        os.closerange(3, _LAST_DESCRIPTOR)
        program, *arguments = step["command"]
        if program == "python3" and interpreter.can_stand_in():
            interpreter.run_script(*arguments)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(program, step["command"])
    except BaseException as error:
        os.write(2, f"{error!r}\n".encode())
    finally:
        os._exit(1)


def _limit(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _watch(pid: int, outputs: list[_Output], deadline: float, memory_bytes: int) -> tuple[int | None, str]:
    """The return code, which is None when time ran out, and a note for standard error."""
    by_descriptor = {output.reader: output for output in outputs}
    watched = [kernel.open_process(pid), *by_descriptor]
    next_check = time.monotonic() + _CHECK_EVERY_SECONDS
    while True:
        for fd in select.select(watched, [], [], max(0, min(deadline, next_check) - time.monotonic()))[0]:
            if fd in by_descriptor:
                by_descriptor[fd].read()
        return_code = _reap(pid)
        now = time.monotonic()
        if return_code is not None or now >= deadline:
            return return_code, ""
        if now >= next_check:
            if memory.exceeds(memory_bytes):
                return -int(signal.SIGKILL), f"\n[sandbox: killed for using over {memory_bytes >> 20} MB of memory]\n"
            next_check = time.monotonic() + _CHECK_EVERY_SECONDS


def _reap(wanted: int) -> int | None:
    """Collects orphans too, but few enough that a stream of them cannot keep the supervisor from its clock."""
    for _ in range(256):
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            break
        # Code that asks to be traced by its parent reports its stops here as well.
        if pid == wanted and not os.WIFSTOPPED(status):
            return os.waitstatus_to_exitcode(status)
    return None


def _end_every_process() -> None:
    # From process 1 of a pid namespace, -1 means that namespace's other processes and no more.
    if os.getpid() != 1:
        raise RuntimeError("the run has no pid namespace of its own")
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
