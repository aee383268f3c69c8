"""Remembers a failure that verifiers, or the environment's own code, is about to catch and turn into a number.

A worker plays one episode at a time, so one list will do.
"""

from __future__ import annotations

from tuneplane._sources.source import ScoringFailed

_noted: list[Exception] = []


def note(failure: Exception) -> Exception:
    _noted.append(failure)
    return failure


def note_scoring(problem: str, cause: BaseException | None = None) -> Exception:
    failure = ScoringFailed(problem)
    failure.__cause__ = cause
    return note(failure)


def forget() -> None:
    _noted.clear()


def raise_first() -> None:
    if _noted:
        raise _noted[0]
