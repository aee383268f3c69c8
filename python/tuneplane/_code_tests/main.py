"""The tests' process. It reads the task from stdin, and reports on stdout in lines that start with the task's nonce."""

from __future__ import annotations

import ctypes
import io
import json
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

from . import candidate
from .link import Link
from .suite import BrokenTests, Suite

_PR_SET_DUMPABLE = 4
_KEPT_CHARACTERS = 2000


def main() -> NoReturn:
    # The reply's code can write to the working directory, so nothing more may be imported from there.
    here = {os.getcwd(), os.path.dirname(os.path.dirname(os.path.abspath(__file__)))}
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) not in here]
    # This closes our memory and our descriptors to the other processes of our user.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_long(0))
    # The task is read only after the fork, so the reply's process never holds a copy of it.
    reader, writer = candidate.start()
    # A KeyboardInterrupt that the reply's code sent could be taken for an error that a test expects.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _Trial(json.loads(sys.stdin.buffer.read()), reader, writer).run()


class _Trial:
    def __init__(self, task: dict[str, Any], reader: int, writer: int) -> None:
        self._task = task
        self._reports = os.dup(1)
        # An answer of the sandbox that is too large is a fault, so the reply's code must not be able to fill it.
        candidate.close_streams()
        self._output = sys.stdout = sys.stderr = _Tail()
        self._link = Link(reader, writer, on_loss=lambda why: self._end("failed", f"The reply's code {why}."))
        self._has_started = False

    def run(self) -> NoReturn:
        try:
            if self._link.ask("can_inspect", os.getpid()):
                raise BrokenTests("This sandbox lets the reply's code read the memory of the tests' process.")
            self._suite = Suite(self._task, self._from_reply)
            self._link.codec.namespace = self._suite.shared
            self._link.codec.on_unusable = self._refuse
            self._suite.run()
        except BrokenTests as error:
            self._end("broken", str(error))
        except BaseException as error:
            self._end("failed" if self._has_started else "broken", _described(error))
        if not self._has_started:
            self._end("broken", "The tests never use the reply's code, so every reply would pass.")
        self._end("passed")

    def _from_reply(self, name: str) -> Any:
        """The reply's code first runs when the tests need it. Until then, no failure can be its doing."""
        if not self._has_started:
            self._has_started = True
            self._report("started")
            try:
                self._link.ask("load", self._task["reply"], self._suite.prefix, sorted(self._suite.wanted))
            except Exception as error:
                self._end("failed", f"The reply's code cannot be loaded. {type(error).__name__}: {error}")
        try:
            return self._link.ask("get", name)
        except Exception:
            self._end("failed", f"The reply does not define {name}.")

    def _refuse(self, value: object) -> None:
        problem = f"The tests give the reply's code a {type(value).__name__}, which cannot pass between processes."
        self._end("broken", f"{problem} Give it plain data, or run the tests in a workspace.")

    def _report(self, event: str, message: str = "") -> None:
        line = json.dumps({"event": event, "message": message[-_KEPT_CHARACTERS:], "output": self._output.text})
        os.write(self._reports, f"\n{self._task['nonce']}{line}\n".encode())

    def _end(self, event: str, message: str = "") -> NoReturn:
        """It exits and does not raise, so that no `except` in the tests can turn a failure into a pass."""
        try:
            self._report(event, message)
        finally:
            os._exit(0 if event == "passed" else 1)


class _Tail(io.TextIOBase):
    text = ""

    def write(self, more: str) -> int:
        self.text = (self.text + more)[-_KEPT_CHARACTERS:]
        return len(more)


def _described(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in ("tests", "prefix")]
    return "".join([*traceback.format_list(frames), *traceback.format_exception_only(type(error), error)]).rstrip()
