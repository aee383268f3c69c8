"""Tells a broken environment from a model's bad move."""

from __future__ import annotations

import errno
import os
import traceback

from tuneplane._signals import Fault

# By name, since requests, httpx, aiohttp, redis and openai each have their own, and none can be imported here.
_CONNECTION_ERRORS = {
    "APIConnectionError",
    "ClientConnectionError",
    "ConnectionError",
    "NetworkError",
    "RemoteProtocolError",
    "gaierror",
}
_TIMEOUTS = {"TimeoutError", "timeout", "Timeout", "TimeoutException"}
_UNREACHABLE = {errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH}


def is_fault(error: BaseException, depth: int = 0) -> bool:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if isinstance(error, Fault) or kinds & _CONNECTION_ERRORS or getattr(error, "errno", None) in _UNREACHABLE:
        return True
    # What the plugin raises itself is its word to the model, even if it caught a connection error first.
    if _raised_by_plugin(error):
        return False
    if kinds & _TIMEOUTS:
        return True
    # Libraries wrap a connection error in their own: urllib in URLError, asyncio in a group.
    inner = [error.__cause__ or error.__context__, *getattr(error, "exceptions", ())]
    return depth < 10 and any(isinstance(cause, BaseException) and is_fault(cause, depth + 1) for cause in inner)


def _raised_by_plugin(error: BaseException) -> bool:
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or not frames[-1].filename.startswith(os.path.join(_ENVIRONMENT_DIR, "plugin", "")):
        return False
    # A socket's timeout is raised from C, so its last frame is the plugin's too; but that line is no `raise`.
    return "raise " in (frames[-1].line or "")


_ENVIRONMENT_DIR = os.getcwd()
