"""One instance of the class, called as OpenEnv's own server calls it for a session."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import os
from typing import Any

from pydantic import ValidationError

from tuneplane._openenv.controls import Controls, Mistake, action_controls, controls_of, describe_errors
from tuneplane._plain import plain
from tuneplane._signals import Fault
from tuneplane._sources.openenv_class import swallowed
from tuneplane._sources.openenv_class.core import (
    Action,
    CallToolAction,
    Environment,
    ListToolsAction,
    MCPEnvironment,
    deserialize_action,
    serialize_observation,
)
from tuneplane._sources.openenv_class.discovery import HostedClass
from tuneplane._sources.source import Json, ScoringFailed


class Instance:
    def __init__(self, hosted: HostedClass) -> None:
        self._action = hosted.action
        self._session: contextlib.AsyncExitStack | None = None
        self.environment = hosted.create()
        self._reset, self._step = self._method("reset"), self._method("step")

    def takes(self, argument: str) -> bool:
        """Whether ``reset`` would be given it. OpenEnv's server drops the others without a word."""
        names = _parameters_of(getattr(self._reset, "__func__", self._reset))
        return names is None or argument in names

    def reset(self, options: Json) -> Json:
        try:
            return _observe(self._reset, **{name: value for name, value in options.items() if self.takes(name)})
        except ScoringFailed as failure:
            raise Fault(f"In its reset, {failure}.") from failure.__cause__

    def step(self, action: Json) -> Json:
        try:
            built = deserialize_action(action, self._action)
        except ValidationError as error:
            raise Mistake(describe_errors(error.errors())) from None
        return self._take(built)

    def controls(self) -> Controls:
        is_mcp = isinstance(self.environment, MCPEnvironment) or issubclass(self._action, CallToolAction)
        if is_mcp or self._action is Action:
            return controls_of(_schema_of(self._action), lambda _listing: self._take(ListToolsAction()))
        return _action_controls(self._action)

    def ask(self, method: str, *arguments: Any) -> Any:
        """None if the class does not offer this optional method."""
        try:
            return _settle(getattr(self.environment, method)(*arguments)) if hasattr(self.environment, method) else None
        except NotImplementedError:
            return None

    def close(self) -> None:
        try:
            if self._session:
                _settle(self._session.aclose())
        finally:
            self.ask("close")

    def _take(self, action: Any) -> Json:
        # Without a session that stays open, an MCP server would start anew for every call, and lose its state.
        if self._session is None and hasattr(self.environment, "mcp_session"):
            self._session = contextlib.AsyncExitStack()
            _settle(self._session.enter_async_context(self.environment.mcp_session()))
        return _observe(self._step, action)

    def _method(self, name: str) -> Any:
        waiting = getattr(self.environment, f"{name}_async", None)
        is_own = waiting and getattr(waiting, "__func__", waiting) is not getattr(Environment, f"{name}_async")
        return waiting if is_own else getattr(self.environment, name)


def _observe(method: Any, /, *arguments: Any, **options: Any) -> Json:
    swallowed.forget()
    observation = _settle(method(*arguments, **options))
    swallowed.raise_if_any()
    result: Json = plain(serialize_observation(observation))
    return result


def _settle(value: Any) -> Any:
    return _loop_of(os.getpid()).run_until_complete(value) if inspect.isawaitable(value) else value


@functools.cache
def _loop_of(_pid: int) -> asyncio.AbstractEventLoop:
    """A loop does not survive a fork."""
    return asyncio.new_event_loop()


@functools.lru_cache(maxsize=8)
def _parameters_of(function: Any) -> frozenset[str] | None:
    """None if it takes any keyword."""
    parameters = inspect.signature(function).parameters
    return None if any(one.kind is one.VAR_KEYWORD for one in parameters.values()) else frozenset(parameters)


@functools.cache
def _schema_of(action: Any) -> Json:
    schema: Json = action.model_json_schema()
    return schema


@functools.cache
def _action_controls(action: Any) -> Controls:
    return action_controls(_schema_of(action))
