"""Runs a script in a forked interpreter as `python3 script` would, from its start to its exit."""

from __future__ import annotations

import atexit
import builtins
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import NoReturn

from . import kernel, workspace

# What graders' wrappers commonly import, verl's among them.
_PRELOADED = (
    "bisect collections copy datetime functools heapq itertools json math operator random re statistics string "
    "traceback typing"
)
_FLUSH_FAILED = 120
_warm_modules: dict[str, ModuleType] = {}


def warm_up() -> None:
    for name in _PRELOADED.split():
        importlib.import_module(name)
    # The first compilation builds the syntax tree's types, which takes longer than a whole run.
    compile("pass", "", "exec")
    _warm_modules.update(sys.modules)
    for name in _warm_modules:
        if name.partition(".")[0] == __package__:
            del sys.modules[name]
    sys.path[0] = os.environ["PWD"] = workspace.DIRECTORY


def can_stand_in() -> bool:
    """Not if one of the run's files is named like a loaded module: a fresh interpreter would import that file."""
    return not any(name.partition(".")[0] in _warm_modules for name in os.listdir())


def run_script(name: str) -> NoReturn:
    path = f"{workspace.DIRECTORY}/{name}"
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__annotations__={}, __builtins__=builtins, __file__=path, __cached__=None)
    main.__loader__ = SourceFileLoader("__main__", path)
    sys.argv = [name]
    vars(sys)["orig_argv"] = ["python3", name]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    status = 0
    try:
        with open(path, "rb", buffering=0) as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(main))
    except BaseException as error:
        uncaught = [error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)]
    else:
        uncaught = []
    if uncaught:
        status = _report(uncaught.pop())
    del main
    _shut_down(status)


def _report(error: BaseException) -> int:
    """Prints what the interpreter would, and gives the exit status. A negative one is a signal to die of."""
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        with contextlib.suppress(Exception):
            print(error.code, file=sys.stderr or sys.__stderr__)
        return 1
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except SystemExit as request:
        return _report(request)
    except BaseException:
        sys.__excepthook__(type(error), error, error.__traceback__)
    return -signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1


def _shut_down(status: int) -> NoReturn:
    """The interpreter's own steps, but for freeing the preloaded modules, which would copy every page they lie on."""
    if "threading" in sys.modules:
        with contextlib.suppress(BaseException):
            sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    if not _flush(sys.stdout, sys.stderr):
        status = _FLUSH_FAILED
    # The collector may close a file before the buffer that wraps it.
    _flush(*[found for found in gc.get_objects() if issubclass(type(found), (io.TextIOWrapper, io.BufferedWriter))])
    for name in ["__main__", *(sys.modules.keys() - _warm_modules.keys())]:
        sys.modules.pop(name, None)
    gc.collect()
    _flush(sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)
    if status < 0:
        signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    kernel.flush_c_streams(None)
    os._exit(status)


def _flush(*streams: object) -> bool:
    flushed = True
    for stream in streams:
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()  # type: ignore[attr-defined]
        except Exception:
            flushed = False
    return flushed
