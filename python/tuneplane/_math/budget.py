from __future__ import annotations

import contextlib
import resource
import signal
import sys
from collections.abc import Iterator
from typing import NoReturn

_MEMORY_BYTES = 2 << 30
_REMINDER_S = 0.05


class BudgetSpent(BaseException):
    """It is no Exception, because SymPy and math-verify catch those and go on."""


@contextlib.contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """Counts CPU time. math-verify's own timeout goes by the clock, and so scores a right reply 0 on a busy machine."""
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, _REMINDER_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def limit_memory() -> None:
    """A number such as 2^(10^11) takes no time to ask for, and would take all of the machine's memory."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 < soft < _MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, hard))


def _interrupt(*_: object) -> NoReturn:
    raise BudgetSpent
