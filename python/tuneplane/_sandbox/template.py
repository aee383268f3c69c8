"""The warm interpreter that all code is forked from. It is told commands and limits, and never sees a plan's data."""

from __future__ import annotations

import gc
import marshal
import os
import resource
import signal
from typing import NamedTuple, NoReturn

from . import interpreter, kernel, workspace

_RUN_NAMESPACES = kernel.NEW_MOUNTS | kernel.NEW_NETWORK | kernel.NEW_IPC | kernel.NEW_HOST_NAME
# The supervisor, its parent, the template and the run's process 1 count towards the limit on processes.
_OWN_PROCESSES = 4
_ANY_KIND_OF_CHILD = 0x40000000
_MESSAGE_BYTES = 4096
_LAST_DESCRIPTOR = 32
_SIGKILL = int(signal.SIGKILL)


class Launch(NamedTuple):
    command: list[str]
    streams: tuple[int, int, int]
    """The supervisor's descriptors for standard input, output and error."""
    memory_bytes: int
    processes: int
    open_files: int


class Template:
    """The supervisor's handle on the template process."""

    def __init__(self) -> None:
        # O_DIRECT makes each write one message.
        launches, self._launches = os.pipe2(os.O_DIRECT)
        self.reports, reports = os.pipe2(os.O_DIRECT)
        self.pid = os.fork()
        if self.pid == 0:
            _serve_launches(launches, reports)
        os.close(launches)
        os.close(reports)

    def start(self, launch: Launch) -> int:
        """Gives the pid of the run's process 1, whose death ends the run."""
        os.write(self._launches, marshal.dumps(tuple(launch)))
        return self._next_report()

    def wait(self) -> int:
        """Gives the return code, once every process of the run has gone."""
        return os.waitstatus_to_exitcode(self._next_report())

    def _next_report(self) -> int:
        report = os.read(self.reports, _MESSAGE_BYTES)
        if not report.isdigit():
            raise RuntimeError(report.decode(errors="replace") or "the template process has ended")
        return int(report)


def _serve_launches(launches: int, reports: int) -> NoReturn:
    interpreter.warm_up()
    own_pid = os.getpid()
    # Process 1 inherits this, and the kernel keeps from it every signal that it has no handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.collect()
    gc.freeze()
    while True:
        launch = marshal.loads(os.read(launches, _MESSAGE_BYTES))
        kernel.set_inspectable(True)
        kernel.put_children_beside(own_pid)
        init = kernel.start_idle_init()
        kernel.put_children_beside(init)
        # Process 1 shares our memory and this flag with it, which closes its files in /proc to the code.
        kernel.set_inspectable(False)
        code = os.fork()
        if code == 0:
            _become_the_code(Launch(*launch), reports)
        os.write(reports, b"%d" % init)
        os.write(reports, b"%d" % _wait_for_all(code, init))


def _wait_for_all(code: int, init: int) -> int:
    """Process 1 is the last to go. Code can make further children ours, and it waits for those to be collected."""
    code_status = _SIGKILL
    while True:
        pid, status = os.waitpid(-1, _ANY_KIND_OF_CHILD)
        if pid == init:
            return code_status
        if pid == code:
            code, code_status = 0, status
            os.kill(init, _SIGKILL)


def _become_the_code(launch: Launch, reports: int) -> NoReturn:
    try:
        _confine(launch)
    except BaseException as error:
        os.write(reports, f"the code could not be confined: {error}".encode())
        os._exit(1)
    # With `reports` closed, whatever goes wrong is the code's own failure.
    try:
        os.closerange(3, _LAST_DESCRIPTOR)
        # Not RLIMIT_AS: Node and glibc's threads reserve far more addresses than they use.
        kernel.limit(resource.RLIMIT_DATA, launch.memory_bytes)
        program = launch.command[0]
        if program == "python3" and interpreter.can_stand_in():
            interpreter.run_script(launch.command[1])
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(program, launch.command)
    except BaseException as error:
        os.write(2, f"{error!r}\n".encode())
    finally:
        os._exit(1)


def _confine(launch: Launch) -> None:
    os.setsid()
    for number, fd in enumerate(launch.streams):
        os.dup2(os.open(f"/proc/1/fd/{fd}", os.O_WRONLY if number else os.O_RDONLY), number)
    kernel.unshare(_RUN_NAMESPACES)
    kernel.mount(b"proc", b"/proc")
    os.chdir(workspace.DIRECTORY)
    kernel.drop_capabilities()
    kernel.set_inspectable(True)
    kernel.write_setting("/proc/self/oom_score_adj", b"1000")
    kernel.limit(resource.RLIMIT_CORE, 0)
    kernel.limit(resource.RLIMIT_NPROC, launch.processes + _OWN_PROCESSES)
    kernel.limit(resource.RLIMIT_NOFILE, launch.open_files)
