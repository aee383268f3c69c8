"""The fallback with no sandbox. It limits time and output, and isolates nothing from its caller."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from tuneplane._signals import outage

_MAX_OUTPUT_BYTES = 1024 * 1024
_TOOLCHAINS = {
    "python": ("python3", "_program.py", "exec python3 _program.py"),
    "bash": ("bash", "_program.sh", "exec bash _program.sh"),
    "nodejs": ("node", "_program.js", "exec node _program.js"),
    "cpp": ("g++", "_program.cpp", "g++ -std=c++17 -O2 -pthread -o _program _program.cpp && exec ./_program"),
}


class RunResult(NamedTuple):
    """``ok`` means that it compiled, and exited with 0 in time. If it did not compile, the output is the compiler's."""

    ok: bool
    timed_out: bool
    exit_code: int | None
    stdout: str
    stderr: str
    files: dict[str, bytes]


def run_in_subprocess(
    code: str, language: str, stdin: str, files: Mapping[str, bytes], fetch_files: Sequence[str], timeout: float
) -> RunResult:
    if language not in _TOOLCHAINS:
        raise ValueError(f"{language!r} is not one of {', '.join(_TOOLCHAINS)}.")
    program, source, command = _TOOLCHAINS[language]
    if not shutil.which(program):
        raise outage("sandbox", f"there is nothing here to run {language} with")
    with contextlib.ExitStack() as stack:
        cwd = Path(tempfile.mkdtemp()).resolve()
        stack.callback(shutil.rmtree, cwd, ignore_errors=True)
        _write_files(cwd, {**files, source: code.encode(errors="replace")})
        given, out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(cwd), "TMPDIR": str(cwd), "LANG": "C.UTF-8"}
        # `ulimit -f` counts blocks of 512 bytes, and bounds what a program that prints for ever can put on the disk.
        # The sleeper ends it should this process be killed first.
        argv = ["/bin/sh", "-c", f"ulimit -f 262144; (sleep {timeout + 5}; kill -9 0) & {command}"]
        try:
            child = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=given, stdout=out, stderr=err, start_new_session=True
            )
        except OSError as error:
            raise outage("sandbox", f"no process could be started: {error}") from None
        exit_code = _wait(child, timeout)
        fetched = _fetch_files(cwd, fetch_files)
        return RunResult(exit_code == 0, exit_code is None, exit_code, _read_output(out), _read_output(err), fetched)


def _write_files(cwd: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _fetch_files(cwd: Path, paths: Sequence[str]) -> dict[str, bytes]:
    """A file that the code made unreadable is left out. An error here would turn a wrong answer into a fault."""
    fetched = {}
    for path in paths:
        with contextlib.suppress(OSError):
            # Path.resolve raises RuntimeError for a loop of links.
            real = Path(os.path.realpath(cwd / path))
            if cwd in real.parents and real.is_file():
                fetched[path] = real.read_bytes()
    return fetched


def _wait(child: subprocess.Popen[bytes], timeout: float) -> int | None:
    try:
        return child.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _read_output(file: IO[bytes]) -> str:
    file.seek(0)
    content = file.read(_MAX_OUTPUT_BYTES + 1)
    note = "\n[output cut]" if len(content) > _MAX_OUTPUT_BYTES else ""
    return content[:_MAX_OUTPUT_BYTES].decode(errors="replace") + note
