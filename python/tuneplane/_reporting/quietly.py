from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

_MAX_COMPLAINTS = 5
_complaints: set[str] = set()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Reporting must never end a training run, so an error becomes one line on stderr."""
    try:
        yield
    except Exception as error:
        with contextlib.suppress(Exception):
            complain(f"{type(error).__name__}: {error}")


def complain(problem: str) -> None:
    if problem not in _complaints and len(_complaints) < _MAX_COMPLAINTS:
        _complaints.add(problem)
        print(f"tuneplane.report: something was not reported ({problem})", file=sys.stderr)
