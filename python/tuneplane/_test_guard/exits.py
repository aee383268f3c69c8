"""Lets a test program end with status 0 only if it came to its own end.

The program runs in a child process, which tells its parent once it has. `os._exit(0)` never gets that far, and a
`SystemExit` that passed through the policy's code does not count.
"""

from __future__ import annotations

import os
import signal
import sys

from .changes import Changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, ModuleType, TracebackType
    from typing import Any, NoReturn

_STARTS = ("cpython.run_file", "cpython.run_module", "cpython.run_command", "cpython.run_stdin")
_RUNNERS = ("pytest", "py.test", "unittest")
_IS_NESTED = "TUNEPLANE_UNDER_TEST"


class ExitWatch:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._has_started = False
        self._is_cut_short = False

    def install(self) -> None:
        # Python announces the program just before it runs it, and ends as usual if the hook raises SystemExit.
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if not self._has_started and event in _STARTS:
                self._has_started = True
                self._start(event, arguments[0] if arguments else "")

        # Without this, a debugger or coverage.py would see nothing of what the hook runs.
        vars(hook)["__cantrace__"] = True
        sys.addaudithook(hook)

    def watch_outcomes(self, runner: ModuleType) -> None:
        """A test that the policy's code skips would not count as failed."""
        for name in ("SkipTest", "Skipped", "XFailed", "Exit"):
            if hasattr(runner, name):
                self._watch_outcome(getattr(runner, name), may_be_a_test=name != "Exit")

    def _watch_outcome(self, outcome: Any, may_be_a_test: bool) -> None:
        initialize = outcome.__init__

        def noting(*positional: Any, **named: Any) -> None:
            files = _files_below(sys._getframe())
            # The policy may have added tests of its own, and those may skip themselves.
            suspects = [file for file in files if not (may_be_a_test and os.path.basename(file).startswith("test_"))]
            self._is_cut_short = self._is_cut_short or any(map(self._changes.has, suspects))
            initialize(*positional, **named)

        outcome.__init__ = noting

    def _start(self, event: str, program: str) -> None:
        is_nested = _IS_NESTED in os.environ
        os.environ[_IS_NESTED] = "1"
        # What the tests start, and the policy's own program, may exit however they like.
        if os.path.basename(program) not in _RUNNERS and (is_nested or self._is_the_policys(event, program)):
            return
        reader, writer = os.pipe()
        child = os.fork()
        if child:
            _supervise(child, reader)
        os.close(reader)
        own_pid = os.getpid()
        try:
            _run(event, program)
            raise SystemExit
        except SystemExit as request:
            is_sound = not self._is_cut_short and not any(map(self._changes.has, _files_in(request.__traceback__)))
            if is_sound and not request.code and os.getpid() == own_pid:
                os.write(writer, b"0")
            raise
        except Exception as error:
            # Our own two frames would only distract whoever reads the output.
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals is globals():
                frames = frames.tb_next
            sys.excepthook(type(error), error.with_traceback(frames), frames)
            raise SystemExit(1) from None

    def _is_the_policys(self, event: str, program: str) -> bool:
        if event == "cpython.run_module":
            path = program.replace(".", "/")
            return program == "__main__" or self._changes.has(f"{path}.py") or self._changes.has(f"{path}/__main__.py")
        return event == "cpython.run_file" and (self._changes.has(program) or not os.path.isfile(program))


def _run(event: str, program: str) -> None:
    if event == "cpython.run_module":
        vars(__import__("runpy"))["_run_module_as_main"](program)
        return
    namespace = vars(sys.modules["__main__"])
    if event == "cpython.run_file":
        namespace.update(__file__=program, __cached__=None)
        with open(program, "rb") as file:
            code = compile(file.read(), program, "exec", dont_inherit=True)
    elif event == "cpython.run_command":
        code = compile(program, "<string>", "exec", dont_inherit=True)
    else:
        code = compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True)
    exec(code, namespace)


def _supervise(child: int, reader: int) -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: os.kill(child, received))
    _, status = os.waitpid(child, 0)
    code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
    os.set_blocking(reader, False)
    try:
        if code == 0:
            os.read(reader, 1)
    except BlockingIOError:
        os.write(2, b"builtin:tests: the code under test skipped the tests, or exited before they had passed.\n")
        code = 1
    os._exit(code)


def _files_in(traceback: TracebackType | None) -> list[str]:
    files = []
    while traceback:
        files.append(traceback.tb_frame.f_code.co_filename)
        traceback = traceback.tb_next
    return files


def _files_below(frame: FrameType | None) -> list[str]:
    files = []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    return files
