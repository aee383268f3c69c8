from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuneplane._client.shapes import Run


class TrainplaneError(Exception):
    """The base of the client's errors. ``code`` and ``message`` are those that ``tp --json`` prints."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


class Refused(TrainplaneError):
    """The request changed nothing, and asking again will not help."""


class NotFound(Refused):
    """There is no such thing, or you may not see it."""


class AccessDenied(Refused):
    """The token is missing or not valid, or its user may not do this."""


class ServerUnreachable(TrainplaneError):
    """The server did not answer. Jobs are not affected."""


class ProgramNotFound(TrainplaneError):
    """This needs the ``tp`` program, which was not found or does not start."""


class WaitTimeout(TrainplaneError):
    """The run had not ended in time. It goes on."""


class RunFailed(TrainplaneError):
    """A run, or one of its ``then`` steps, failed or was stopped. ``run`` is that one."""

    run: Run


class TrainplaneWarning(UserWarning):
    """What ``tp`` prints after "warning:"."""


_BY_CODE: dict[str, type[TrainplaneError]] = {
    "not_found": NotFound,
    "unauthenticated": AccessDenied,
    "forbidden": AccessDenied,
    "server_unreachable": ServerUnreachable,
}


def error_in(reply: object, is_refusal: bool) -> TrainplaneError | None:
    """The error in a reply of the server or of ``tp``, or None if the reply is something else's."""
    error = reply.get("error") if isinstance(reply, dict) else None
    if not isinstance(error, dict) or not error.get("code") or not error.get("message"):
        return None
    code = str(error["code"])
    # Gateways have errors of the same shape, with a number or a capitalised word as their code.
    if not re.fullmatch(r"[a-z_]+", code):
        return None
    return _BY_CODE.get(code, Refused if is_refusal else TrainplaneError)(code, str(error["message"]))
