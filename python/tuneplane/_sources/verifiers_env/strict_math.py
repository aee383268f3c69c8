"""math-verify answers its own errors and timeouts with "not equal", and verifiers' maths scorers catch the rest."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

import math_verify
from math_verify.errors import TimeoutException

from tuneplane._sources.verifiers_env import failures


def guard(*importers: ModuleType) -> None:
    """`importers` are modules that have imported the two functions already."""
    for name in ("parse", "verify"):
        strict = _strict(getattr(math_verify, name))
        for module in (math_verify, *importers):
            setattr(module, name, strict)


def _strict(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **{**options, "raise_on_error": True})
        except TimeoutException as timeout:
            # A timeout would be taken for an outage, and so never be blamed on the reply.
            cause = ValueError(str(timeout))
            raise failures.note_scoring("math-verify timed out", cause) from cause
        except Exception as error:
            # It compares several readings of each side, and one that it cannot compare does not undo a match.
            if function.__name__ == "verify" and function(*args, **options):
                return True
            raise failures.note_scoring("math-verify failed", error) from error

    return call
