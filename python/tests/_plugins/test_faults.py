import errno
import io
from email.message import Message
from urllib.error import HTTPError

import pytest
from tuneplane import Fault
from tuneplane._plugins.faults import is_fault, is_outage


def wrapped(cause: BaseException) -> Exception:
    error = RuntimeError()
    error.__cause__ = cause
    return error


def circular() -> Exception:
    error = RuntimeError()
    error.__cause__ = wrapped(error)
    return error


@pytest.mark.parametrize(
    ("error", "breaks_a_tool", "breaks_a_verifier"),
    [
        (Fault(), True, True),
        (wrapped(ConnectionRefusedError()), True, True),
        (OSError(errno.ENOSPC, "full"), True, True),
        (TimeoutError(), True, True),
        (HTTPError("", 503, "", Message(), io.BytesIO()), True, True),
        (HTTPError("", 404, "", Message(), io.BytesIO()), False, True),
        (wrapped(FileNotFoundError()), False, True),
        (ZeroDivisionError(), False, False),
        (circular(), False, False),
    ],
    ids=repr,
)
def test_a_broken_environment_is_told_from_a_bad_move(
    error: Exception, breaks_a_tool: bool, breaks_a_verifier: bool
) -> None:
    assert (is_fault(error), is_outage(error)) == (breaks_a_tool, breaks_a_verifier)
