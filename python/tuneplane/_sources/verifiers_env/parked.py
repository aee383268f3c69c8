"""verifiers owns the loop of a rollout, and so do we. Its rollout runs as a task whose model parks each request.

The parked request is what the policy sees next, and the policy's turn answers it. The event loop runs only while the
worker is answering, and in the main thread, where math-verify's alarms work.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tuneplane._sources.source import Episode, Json, Outcome, Refused, ScoringFailed
from tuneplane._sources.verifiers_env import conversation, failures
from tuneplane._sources.verifiers_env.environment import Ending, Environment

# These are the limits of src/contract/limits.ts.
_MAX_COMPONENTS, _MAX_COMPONENT_NAME = 64, 100


@dataclass
class _Request:
    messages: list[Json]
    tools: list[Json]
    answer: asyncio.Future[Json | None]


class ParkedEpisode(Episode):
    def __init__(self, environment: Environment, packed: str) -> None:
        failures.forget()
        self._request: _Request | None = None
        self._has_turns_left = True
        self._calls = 0
        self._parked: asyncio.Future[None] = _loop().create_future()
        self._rollout = _loop().create_task(environment.play(packed, self._park))
        with self._closed_on_failure():
            request = self._advance()
            if not request:
                raise RuntimeError("The rollout ended before the policy was asked anything.")
        self.messages = self._history = request.messages
        self.tools = request.tools

    def turn(self, turn: Json) -> Outcome:
        turn = self._with_own_ids(turn)
        request = self._answer(turn)
        if not request:
            return conversation.outcome_of(turn, self._rollout.result().messages, done=True)
        added = conversation.added_to([*self._history, conversation.said_in(turn)], request.messages)
        self._history, self.tools = request.messages, request.tools
        return conversation.outcome_of(turn, added, done=False)

    def score(self) -> Json:
        if self._request:
            self._has_turns_left = False
            self._answer(None)
        return _score_of(self._rollout.result())

    def close(self) -> None:
        self._rollout.cancel()
        _loop().run_until_complete(asyncio.gather(self._rollout, return_exceptions=True))

    async def _park(self, messages: list[Json], tools: list[Json]) -> Json | None:
        if not self._has_turns_left:
            return None
        if self._request:
            raise failures.note(Refused("The environment asks the policy for several replies at once."))
        self._request = _Request(messages, tools, _loop().create_future())
        self._parked.set_result(None)
        return await self._request.answer

    def _answer(self, turn: Json | None) -> _Request | None:
        assert self._request
        request, self._request, self._parked = self._request, None, _loop().create_future()
        request.answer.set_result(turn)
        return self._advance()

    def _advance(self) -> _Request | None:
        """Runs the rollout up to its next request, or else to its end."""
        either: list[asyncio.Future[Any]] = [self._rollout, self._parked]
        _loop().run_until_complete(asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED))
        error = self._rollout.exception() if self._rollout.done() else None
        failures.raise_first()
        if error:
            raise error
        return None if self._rollout.done() else self._request

    def _with_own_ids(self, turn: Json) -> Json:
        """Results are matched to calls by id, and a policy may repeat one or give none."""
        calls = []
        for call in turn.get("tool_calls", []):
            self._calls += 1
            given = call["arguments"]
            arguments = given if isinstance(given, str) else json.dumps(given)
            calls.append({"id": f"call_{self._calls}", "name": call["name"], "arguments": arguments})
        reason = "length" if turn.get("finish_reason") == "length" else "tool_calls" if calls else "stop"
        return {"text": turn["text"], "tool_calls": calls, "finish_reason": reason, "usage": _usage_of(turn)}

    @contextlib.contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def score_reply(environment: Environment, packed: str, turn: Json) -> Json:
    with contextlib.closing(ParkedEpisode(environment, packed)) as episode:
        if not episode.turn(turn).done:
            raise RuntimeError("The environment asked for a second turn, although it is one of single replies.")
        return episode.score()


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """It is made at its first use, which is after the fork."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _usage_of(turn: Json) -> Json | None:
    counts = {key: (turn.get("usage") or {}).get(key) for key in ("prompt_tokens", "completion_tokens")}
    known = [count for count in counts.values() if isinstance(count, int)]
    return {**counts, "total_tokens": sum(known)} if len(known) == len(counts) else None


def _score_of(ending: Ending) -> Json:
    if not math.isfinite(ending.reward):
        raise ScoringFailed("its reward is not a finite number") from ValueError(f"The parts are {ending.parts}.")
    names = [name for name, value in ending.parts.items() if math.isfinite(value) and len(name) <= _MAX_COMPONENT_NAME]
    components = {name: ending.parts[name] for name in names[:_MAX_COMPONENTS]}
    others = {name: value for name, value in ending.parts.items() if name not in components}
    return {
        "reward": ending.reward,
        "components": components,
        "details": {"stop_condition": ending.stop_condition, **({"metrics": others} if others else {})},
    }
