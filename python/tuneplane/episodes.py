"""Plays episodes of the run's environment. All the trainer glue shares this client, and it needs no other package::

    from tuneplane.episodes import Environment

    batch = Environment().start_many(indexes)
    answers = batch.turn([{"tool_calls": [{"name": "add", "arguments": {"a": 1, "b": 2}}]} for _ in indexes])
    rewards = batch.finish(replies)  # None where the environment failed: leave that rollout out

``Environment.start`` gives one episode. All three classes can be pickled and used from any thread, but an episode takes
one step at a time.
"""

from __future__ import annotations

import contextlib
import http.client
import os
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tuneplane._batch import Batch, abandon, exchange, turn_action
from tuneplane._connection import RequestRefused, request, stand_ins
from tuneplane._plain import plain
from tuneplane._remote.connect import connect, remote_settings, translate

__all__ = ["Batch", "Environment", "Episode", "RequestRefused", "hold_back"]

Message = dict[str, Any]

_PAGE = 1000
_REPLY_TIMEOUT_S = 1800
_SCORE_ATTEMPTS = 3
_ENDED = "The episode has ended."


class Episode:
    """One attempt at one task. A fault never raises here: it ends the episode, with ``fault`` set and no reward.

    A lost connection or a timeout ends it in the same way, and does raise.
    """

    def __init__(self, url: str, session_id: str, observation: dict[str, Any]) -> None:
        self.task_id: str = observation["task_id"]
        #: In a mix, the environment that it is of, as owner/name@version.
        self.environment: str | None = observation.get("environment")
        #: The task's prompt, and the turns so far of an attempt that an earlier evaluation left unfinished.
        self.messages: list[Message] = observation["messages"]
        #: What the policy may call next. They may differ by task, and ``turn`` keeps them up to date.
        self.tools: list[dict[str, Any]] = observation.get("tools", [])
        self.done = False
        #: A number exactly when the episode was scored.
        self.reward: float | None = None
        self.fault: str | None = None
        self._url = url
        self._session_id = session_id
        self._work_s = _REPLY_TIMEOUT_S
        #: A batch's answers leave out the tools while they are these.
        self._common_tools = self.tools

    def turn(
        self,
        text: str | None,
        tool_calls: Sequence[Mapping[str, Any]] | None = None,
        *,
        reasoning_content: str | None = None,
        finish_reason: str | None = None,
        usage: Mapping[str, Any] | None = None,
    ) -> list[Message]:
        """Takes a whole assistant turn, and gives the messages that answer it.

        Each call has a ``name``, ``arguments`` and optionally an ``id``. A turn without calls is a ``reply``.
        """
        turn = {"text": text, "tool_calls": tool_calls, "finish_reason": finish_reason, "usage": usage}
        observation = self._step(turn_action({**turn, "reasoning_content": reasoning_content}))
        if observation is None:
            return []
        self.tools = observation.get("tools", self._common_tools)
        return list(observation["messages"])

    def call_tool(self, name: str, arguments: Any) -> str:
        """What the model should read next, be it the result or its own mistake."""
        observation = self._step({"type": "call_tool", "tool_name": str(name), "arguments": plain(arguments)})
        if observation is None:
            return _ENDED
        if observation["error"]:
            return f"Error: {observation['error']['message']}"
        return "".join(part["text"] for part in observation["result"]["content"])

    def reply(self, text: str) -> list[Message]:
        """Ends and scores the episode, unless a dialogue goes on with the messages that are returned."""
        observation = self._step({"text": text})
        return [] if observation is None or self.done else list(observation["messages"])

    def finish(
        self, text: str | None = None, *, finish_reason: str | None = None, usage: Mapping[str, Any] | None = None
    ) -> float | None:
        """The reward of a rollout that goes no further, or None after a fault.

        An episode that is still open takes ``text`` as its last reply, and is then scored as it stands.
        """
        said = {name: value for name, value in (("finish_reason", finish_reason), ("usage", usage)) if value}
        if text is not None:
            self._step(turn_action({"text": text, **said}) if said else {"text": text})
        self._step({"type": "finish", **(plain(said) if text is None else {})})
        return self.reward

    def close(self) -> None:
        """Abandons the episode if it is open."""
        if not self.done:
            self._close_session()

    def _step(self, action: dict[str, Any]) -> dict[str, Any] | None:
        if self.done:
            return None
        try:
            result = self._send(action)
        except RequestRefused as refusal:
            if refusal.code != "EPISODE_FAULTED":
                raise
            self.fault = refusal.message
            self._end()
            return None
        except (OSError, http.client.HTTPException) as error:
            self._lose(error)
            with contextlib.suppress(Exception):
                self._close_session()
            raise
        if result["done"]:
            self.reward = float(result["reward"])
            self._end()
        observation: dict[str, Any] = result["observation"]
        return observation

    def _send(self, action: dict[str, Any]) -> dict[str, Any]:
        body = {"session_id": self._session_id, "action": action}
        result: dict[str, Any] = request(self._url, "step", body, work_s=self._work_s)
        return result

    def _lose(self, error: Exception) -> None:
        """Trainers show a tool's exception to the model and go on, and would then have the rollout scored."""
        self.fault = f"The connection to the episode server failed: {error!r}"

    def _end(self) -> None:
        self._close_session()

    def _close_session(self) -> None:
        self.done = True
        request(self._url, "close", {"session_id": self._session_id})


class Environment:
    """The one split that this job is served, by our episode server or by a stock OpenEnv service."""

    _episode_class = Episode
    #: Whether an episode's first messages or its tools may be known only once it is started.
    is_dynamic = False
    #: ``tuneplane.mixing`` reads these.
    environments: Sequence[Mapping[str, Any]] = ()

    def __init__(self, url: str | None = None) -> None:
        self.url = url or os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_URL", "")
        if not self.url:
            raise RuntimeError('This job is served no environment. Submit it with "--environment <name>".')
        self._remote = remote_settings(self.url)
        state = connect(self.url, self._remote)
        self._is_stock = self.url in stand_ins
        self.split: str = state["split"]
        self.num_tasks: int = state["num_tasks"]
        #: Whether a reply may be answered with another turn, and so need not end the episode.
        self.is_dialogue: bool = state["dialogue"]
        self.is_dynamic, self.environments = state.get("dynamic", False), state.get("environments", ())
        #: Each has a ``name``, a ``description`` and an ``input_schema``.
        self.tools: list[dict[str, Any]] = request(self.url, "step", {"action": {"type": "list_tools"}})["observation"][
            "tools"
        ]
        self._name: str = request(self.url, "list_environments")[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._is_stock:
            translate(self.url, self._remote)

    @property
    def is_remote(self) -> bool:
        """Whether the rewards are a remote service's own. The platform then records none of the episodes."""
        return self._remote is not None or self._is_stock

    def task(self, index: int) -> dict[str, Any]:
        """Its ``index``, ``task_id``, ``prompt`` and ``messages``."""
        task: dict[str, Any] = request(self.url, f"{self._name}/task", {"index": index})["task"]
        return task

    def tasks(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self.num_tasks, _PAGE):
            yield from request(self.url, f"{self._name}/task_range", {"start": start, "stop": start + _PAGE})["tasks"]

    def attempts(self) -> list[int]:
        """A task's index for each attempt that this evaluation is to play. Every process gets the same list."""
        if self.is_remote:
            return list(range(self.num_tasks)) * int((self._remote or {}).get("samples", 1))
        return list(request(self.url, "attempts")["indexes"])

    def function_tools(self) -> list[dict[str, Any]]:
        """The tools as chat templates and OpenAI's API take them."""
        return [
            {
                "type": "function",
                "function": {
                    "name": tool["name"],
                    "description": tool["description"],
                    "parameters": tool["input_schema"],
                },
            }
            for tool in self.tools
        ]

    def hold_back(self, validation: float, seed: int = 0) -> tuple[list[int], list[int]]:
        """The indexes to learn from, and a seeded share of them to validate on instead."""
        return hold_back(self.num_tasks, validation, seed)

    def start(self, index: int, *, train_step: int | None = None, validation: bool = False) -> Episode:
        """The two labels are stored with the episode, for charts and filters."""
        try:
            started = self._reset(_reset_options(index, train_step, validation), _reset_work_s())
        except RequestRefused as refusal:
            if refusal.code != "EPISODE_FAULTED":
                raise
            return self._faulted(index, refusal.message)
        return self._opened(started)

    def start_many(self, indexes: Iterable[int], *, train_step: int | None = None, validation: bool = False) -> Batch:
        """An episode for each index, all in one request. An index comes once for each rollout of its task.

        It raises at once, and opens none, if they cannot all be open together.
        """
        lines = [{"reset": _reset_options(index, train_step, validation)} for index in indexes]
        episodes: dict[int, Episode] = {}
        failures: dict[int, dict[str, Any]] = {}
        try:
            for reply in exchange(self.url, lines, together=len(lines), work_s=_reset_work_s()):
                if "code" in reply:
                    failures[reply["at"]] = reply
                else:
                    episodes[reply["at"]] = self._opened(reply)
            for at, failure in sorted(failures.items()):
                if failure["code"] != "EPISODE_FAULTED":
                    raise RequestRefused(failure["code"], f"Entry {at} of the batch was refused. {failure['detail']}")
                episodes[at] = self._faulted(lines[at]["reset"]["index"], failure["detail"])
        except BaseException:
            with contextlib.suppress(Exception):
                abandon(list(episodes.values()))
            raise
        return Batch([episodes[at] for at in range(len(lines))])

    def _reset(self, options: dict[str, Any], work_s: float) -> dict[str, Any]:
        started: dict[str, Any] = request(self.url, "reset", options, work_s=work_s)
        return started

    def _opened(self, started: dict[str, Any]) -> Episode:
        observation = {"tools": self.tools, **started["observation"]}
        episode = self._episode_class(self.url, started["session_id"], observation)
        episode._common_tools = self.tools
        return episode

    def _faulted(self, index: int, fault: str) -> Episode:
        """The trainer still gets a prompt, so that its batch keeps its shape."""
        episode = Episode(self.url, "", self.task(index))
        episode.done, episode.fault = True, fault
        return episode


def _reset_options(index: int, train_step: int | None, validation: bool) -> dict[str, Any]:
    # A trainer's numbers are often NumPy's or PyTorch's.
    labels = {"train_step": plain(train_step), "validation": plain(validation)}
    return {"index": plain(index), **labels, "reply_timeout_s": _REPLY_TIMEOUT_S, "score_attempts": _SCORE_ATTEMPTS}


def _reset_work_s() -> float:
    """A reset may wait a whole reply timeout for room, and then replay the steps of an interrupted attempt."""
    return 2 * _REPLY_TIMEOUT_S


def hold_back(count: int, validation: float, seed: int = 0) -> tuple[list[int], list[int]]:
    """Splits ``range(count)``. A share above 0 holds back at least one, and always leaves one to learn from."""
    if not 0 <= validation < 1:
        raise ValueError(f"validation is a share from 0 to below 1, and not {validation}.")
    size = min(max(round(count * validation), 1), count - 1) if validation else 0
    held = set(random.Random(seed).sample(range(count), size))
    return [index for index in range(count) if index not in held], sorted(held)
