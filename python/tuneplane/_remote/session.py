"""One connection to a stock OpenEnv service, which owns one instance of its environment."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from tuneplane._openenv.controls import Mistake, describe_errors
from tuneplane._openenv.view import Json
from tuneplane._remote.websocket import WebSocket
from tuneplane._signals import Fault


class Full(Exception):
    """The service has no room for another session."""

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.capacity = capacity


class Session:
    """Each episode gets a new one, since an instance may remember its earlier episodes."""

    def __init__(self, url: str, timeout_s: float) -> None:
        try:
            self._socket = WebSocket(url, timeout_s)
        except OSError as error:
            raise Fault("The service cannot be reached.") from error
        self._is_broken = False

    def reset(self, options: Json) -> Json:
        return self._ask("reset", options)

    def step(self, action: Json) -> Json:
        return self._ask("step", action)

    def answer_pings(self) -> None:
        self._socket.answer_pings()

    def close(self) -> None:
        self._socket.close(None if self._is_broken else '{"type":"close"}')

    def _ask(self, kind: str, data: Json) -> Json:
        try:
            frame = json.loads(self._socket.ask(json.dumps({"type": kind, "data": data})))
            is_error, reply = frame["type"] == "error", dict(frame["data"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            # A late reply must never be read as the answer to another request.
            self._is_broken = True
            raise Fault("The connection to the service failed.") from error
        if not is_error:
            if not isinstance(reply.get("observation"), dict):
                raise Fault("The service's reply has no observation.")
            return reply
        code, errors = reply.get("code"), reply.get("errors")
        if code == "CAPACITY_REACHED" and kind == "reset":
            raise Full(reply.get("max_sessions") or 1)
        if code == "VALIDATION_ERROR" and kind == "step" and errors and all(_is_about(one, data) for one in errors):
            raise Mistake(describe_errors(errors))
        detail = describe_errors(errors) if errors else reply.get("message")
        raise Fault(f"The service answered a {kind} with {code}.") from RuntimeError(detail)


def _is_about(error: Json, action: Json) -> bool:
    """The server gives the same code when the environment builds a bad observation, which is no fault of the policy."""
    place = error.get("loc")
    blamed = _parts_of(action[place[0]]) if place and place[0] in action else [action]
    return error.get("input") in blamed


def _parts_of(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts_of(item)
