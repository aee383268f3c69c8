"""Tells a broken environment from a model's bad move."""

from __future__ import annotations

import errno
import os
import traceback

from tuneplane._signals import Fault

_PLUGIN_DIR = os.path.join(os.getcwd(), "plugin", "")
# By name, since requests, httpx, aiohttp, redis and openai each have their own, and none can be imported here.
_CONNECTION_ERRORS = {
    "APIConnectionError",
    "ChunkedEncodingError",
    "ClientConnectionError",
    "ConnectionError",
    "IncompleteRead",
    "NetworkError",
    "RemoteProtocolError",
    "gaierror",
}
_TIMEOUTS = {"TimeoutError", "timeout", "Timeout", "TimeoutException"}
_OUTSIDE_ERRORS = {"ImportError", "OperationalError", "DatabaseError", "InterfaceError", "APIError", "HTTPException"}
_BROKEN_MACHINE = {errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENOSPC, errno.EMFILE}
# What a proxy answers for a backend that it cannot connect to.
_BACKEND_DOWN = (502, 503, 504)


def is_fault(error: BaseException, depth: int = 0) -> bool:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if isinstance(error, Fault) or kinds & _CONNECTION_ERRORS or getattr(error, "errno", None) in _BROKEN_MACHINE:
        return True
    line = _plugin_line_that_raised(error)
    # What the plugin raises itself is its word to the model, even if it caught a connection error first.
    if line is not None and "raise " in line:
        return False
    if (
        kinds & _TIMEOUTS
        or _http_status(error) in _BACKEND_DOWN
        or (isinstance(error, ImportError) and line is not None)
    ):
        return True
    # Libraries wrap a connection error in their own: urllib in URLError, asyncio in a group.
    inner = [error.__cause__ or error.__context__, *getattr(error, "exceptions", ())]
    return depth < 10 and any(isinstance(cause, BaseException) and is_fault(cause, depth + 1) for cause in inner)


def is_outage(error: BaseException, depth: int = 0) -> bool:
    """Stricter than the rule for tools: any error of a file or a service counts, even if the plugin wrapped it."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    # A plugin that bounds its own work with an alarm raises this, and is_fault knows a library's timeout.
    is_of_the_system = isinstance(error, OSError) and not isinstance(error, TimeoutError)
    if is_fault(error) or is_of_the_system or kinds & _OUTSIDE_ERRORS or _http_status(error) is not None:
        return True
    inner = [error.__cause__ or error.__context__, *getattr(error, "exceptions", ())]
    return depth < 10 and any(isinstance(cause, BaseException) and is_outage(cause, depth + 1) for cause in inner)


def _plugin_line_that_raised(error: BaseException) -> str | None:
    frames = traceback.extract_tb(error.__traceback__)
    return frames[-1].line if frames and frames[-1].filename.startswith(_PLUGIN_DIR) else None


def _http_status(error: BaseException) -> object:
    return getattr(getattr(error, "response", None), "status_code", None) or getattr(error, "status", None)
