from __future__ import annotations

import contextlib
import resource
import signal
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import sympy

_MEMORY_BYTES = 2 << 30
_MAX_DIGITS = 5_000_000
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


def is_too_large(expression: object) -> bool:
    """Whether it holds a power or factorial of millions of digits, which would use up any budget.

    Saying so at once keeps a batch of such replies from waiting for the cores until their episodes fault.
    """
    if not isinstance(expression, sympy.Basic):
        return False
    # The innermost come first, so that nothing is evaluated before its parts are known to be small.
    return any(_digits_of(part) > _MAX_DIGITS for part in sympy.postorder_traversal(expression))


def _digits_of(part: Any) -> Any:
    """Roughly, and 0 for what is no power or factorial of constants."""
    if not isinstance(part, (sympy.Pow, sympy.factorial, sympy.exp)) or not part.is_number:
        return 0
    try:
        sizes = [abs(argument.evalf(15)) for argument in part.args]
        digits = sizes[1] * abs(sympy.log(sizes[0], 10).evalf()) if part.is_Pow else sizes[0]
    except (ArithmeticError, TypeError, ValueError):
        return 0
    return digits if digits.is_Float else 0


def limit_memory() -> None:
    """A number such as 2^(10^11) takes no time to ask for, and would take all of the machine's memory."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 < soft < _MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, hard))


def _interrupt(*_: object) -> NoReturn:
    raise BudgetSpent
