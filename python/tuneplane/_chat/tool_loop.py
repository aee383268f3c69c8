"""Makes batches of what TRL's own tool loop asks for one rollout at a time."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tuneplane._batch import take_steps, turn_action
from tuneplane._chat.play import move_of
from tuneplane._chat.tools import show_in_full
from tuneplane.episodes import _ENDED, Batch, Episode, Message


@dataclass(eq=False)
class _Rollout:
    task_index: int
    is_validation: bool
    episode: Episode | None = None
    #: The calls of the turn that is about to be sent.
    calls: list[Message] = field(default_factory=list)
    answers: list[Message] | Exception = field(default_factory=list)
    #: TRL's own list of the rollout's messages. While it calls tools, the last is the turn that called them.
    completion: list[Message] = field(default_factory=list)
    calls_taken: int = 0

    def turn(self) -> Message:
        said = move_of(self.completion[-1]) if self.completion else {}
        return {**said, "tool_calls": self.calls, "finish_reason": self.omission()}

    def omission(self) -> str | None:
        """TRL answers a call of an unknown tool itself, and drops those past ``max_tool_calling_iterations``."""
        made = sum(len(message.get("tool_calls") or []) for message in self.completion)
        return "unsent_calls" if made > self.calls_taken else None


def watch_completions(trainer_class: Any) -> None:
    """TRL gives a tool only its arguments, and an episode may end with that call. This shows it the whole turn."""
    loop = getattr(trainer_class, "_tool_call_loop", None)
    if loop is None or hasattr(loop, "is_watched"):
        return

    @functools.wraps(loop)
    def watched(trainer: Any, *arguments: Any, **options: Any) -> Any:
        completions = inspect.signature(loop).bind(trainer, *arguments, **options).arguments.get("completions", [])
        for instance, completion in zip(getattr(trainer, "environments", None) or [], completions):
            if isinstance(getattr(instance, "_rollout", None), _Rollout):
                instance._rollout.completion = completion
        return loop(trainer, *arguments, **options)

    watched.is_watched = True  # type: ignore[attr-defined]
    trainer_class._tool_call_loop = watched


def interruption_of(instance: Any, completion: list[Message]) -> str | None:
    """The ``finish_reason`` of a rollout that is not simply its episode's turns and then a reply."""
    # TRL takes back results that would pass max_completion_length, and leaves the rollout with its calls unanswered.
    return instance._rollout.omission() or ("length" if completion[-1].get("tool_calls") else None)


class ToolLoop:
    """TRL resets a step's rollouts in a row, and then starts all the calls of a round before it waits for any.

    The earlier release that Unsloth pins waits for each rollout's calls, so there each gets a request of its own.
    """

    def __init__(self, start_many: Callable[[list[int], bool], Batch]) -> None:
        self._start_many = start_many
        self._unstarted: list[_Rollout] = []
        self._calling: list[_Rollout] = []
        self._failure: Exception | None = None

    def tools_class(self, tools: list[dict[str, Any]]) -> type:
        """TRL takes every public method for a tool, by its ``__name__``."""

        def reset(instance: Any, task_index: int, is_validation: bool, **columns: Any) -> None:
            instance._rollout = _Rollout(task_index, is_validation)
            self._unstarted.append(instance._rollout)

        def method_for(tool: dict[str, Any]) -> Callable[..., Any]:
            async def call(instance: Any, /, **arguments: Any) -> Any:
                return await self._call(instance._rollout, {"name": tool["name"], "arguments": arguments})

            return show_in_full(call, tool)

        methods = {f"tool_{position:05}": method_for(tool) for position, tool in enumerate(tools)}
        return type("EnvironmentTools", (), {"reset": reset, **methods})

    def batch_of(self, instances: Sequence[Any]) -> Batch:
        """The episodes to score. TRL shows a tool's exception to the model, so a failed start is raised again here."""
        self._start()
        return Batch([instance._rollout.episode for instance in instances])

    async def _call(self, rollout: _Rollout, call: Message) -> str:
        position = len(rollout.calls)
        rollout.calls.append(call)
        rollout.calls_taken += 1
        if position == 0:
            self._calling.append(rollout)
        # This lets the round's other calls join. The first to wake sends them all.
        await asyncio.sleep(0)
        if rollout.calls:
            self._send_calls()
        if isinstance(rollout.answers, Exception):
            raise rollout.answers
        results = [message["content"] for message in rollout.answers if message["role"] == "tool"]
        return str(results[position]) if position < len(results) else _ENDED

    def _send_calls(self) -> None:
        calling, self._calling = self._calling, []
        lines = [{"action": turn_action(rollout.turn())} for rollout in calling]
        answers: Sequence[list[Message] | Exception]
        try:
            self._start()
            answers = take_steps(_episodes_of(calling), lines)
        except Exception as error:
            # The model is shown this error in place of its results, so these rollouts must not be scored.
            with contextlib.suppress(Exception):
                Batch(_episodes_of(calling)).close()
            answers = [error] * len(calling)
        for rollout, answer in zip(calling, answers):
            rollout.calls, rollout.answers = [], answer

    def _start(self) -> None:
        if self._failure:
            raise self._failure
        starting, self._unstarted = self._unstarted, []
        if not starting:
            return
        try:
            batch = self._start_many([rollout.task_index for rollout in starting], starting[0].is_validation)
        except Exception as error:
            self._failure = error
            print(f"error: {error}", file=sys.stderr, flush=True)
            raise
        for rollout, episode in zip(starting, batch.episodes):
            rollout.episode = episode


def _episodes_of(rollouts: list[_Rollout]) -> list[Episode]:
    return [rollout.episode for rollout in rollouts if rollout.episode]
