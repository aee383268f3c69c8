"""Plays episodes of the run's environment. All the trainer glue shares this client, and it needs no other package::

    from tuneplane.episodes import Environment

    episode = Environment().start(index)
    observation = episode.call_tool("add", {"a": 1, "b": 2})
    reward = episode.finish("It is 3.")  # None if the environment failed: leave the rollout out

Both classes can be pickled and used from any thread; one episode takes one step at a time.
"""

from __future__ import annotations

import contextlib
import http.client
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tuneplane._connection import RequestRefused, request
from tuneplane._plain import plain

Message = dict[str, Any]

_PAGE = 1000
_REPLY_TIMEOUT_S = 1800
_SCORE_ATTEMPTS = 3
_ENDED = "The episode has ended."


class Environment:
    """The one split that this job is served."""

    def __init__(self, url: str | None = None) -> None:
        self.url = url or os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_URL", "")
        if not self.url:
            raise RuntimeError('This job is served no environment. Submit it with "--environment <name>".')
        state = request(self.url, "state")
        self.split: str = state["split"]
        self.num_tasks: int = state["num_tasks"]
        #: Whether a reply may be answered with another turn, and so need not end the episode.
        self.is_dialogue: bool = state["dialogue"]
        #: Each has a ``name``, a ``description`` and an ``input_schema``.
        self.tools: list[dict[str, Any]] = request(self.url, "step", {"action": {"type": "list_tools"}})["observation"][
            "tools"
        ]
        self._name: str = request(self.url, "list_environments")[0]

    def task(self, index: int) -> dict[str, Any]:
        """Its ``index``, ``task_id``, ``prompt`` and ``messages``."""
        task: dict[str, Any] = request(self.url, f"{self._name}/task", {"index": index})["task"]
        return task

    def tasks(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self.num_tasks, _PAGE):
            yield from request(self.url, f"{self._name}/task_range", {"start": start, "stop": start + _PAGE})["tasks"]

    def attempts(self) -> list[int]:
        """A task's index for each attempt that this evaluation is to play. Every process gets the same list."""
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
        terms = {"reply_timeout_s": _REPLY_TIMEOUT_S, "score_attempts": _SCORE_ATTEMPTS}
        options = {"index": index, "train_step": train_step, "validation": validation, **terms}
        # A reset may wait a whole reply timeout for room, and then replay the steps of an interrupted attempt.
        try:
            started = request(self.url, "reset", options, work_s=2 * _REPLY_TIMEOUT_S)
        except RequestRefused as refusal:
            if refusal.code != "EPISODE_FAULTED":
                raise
            # The trainer still gets a prompt, so that its batch keeps its shape.
            episode = Episode(self.url, "", self.task(index))
            episode.done, episode.fault = True, refusal.message
            return episode
        return Episode(self.url, started["session_id"], started["observation"])


class Episode:
    """One attempt at one task. A fault never raises here: it ends the episode, with ``fault`` set and no reward.

    A lost connection or a timeout ends it in the same way, and does raise.
    """

    def __init__(self, url: str, session_id: str, observation: dict[str, Any]) -> None:
        self.task_id: str = observation["task_id"]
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

    def turn(
        self,
        text: str | None,
        tool_calls: Sequence[Mapping[str, Any]] | None = None,
        *,
        finish_reason: str | None = None,
        usage: Mapping[str, Any] | None = None,
    ) -> list[Message]:
        """Takes a whole assistant turn, and gives the messages that answer it.

        Each call has a ``name``, ``arguments`` and optionally an ``id``. A turn without calls is a ``reply``.
        """
        action = {
            "type": "turn",
            "text": text,
            "tool_calls": tool_calls,
            "finish_reason": finish_reason,
            "usage": usage,
        }
        observation = self._step(plain(action))
        if observation is None:
            return []
        self.tools = observation["tools"]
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

    def finish(self, text: str | None = None) -> float | None:
        """The reward of a rollout that goes no further, or None after a fault.

        An episode that is still open takes ``text`` as its last reply, and is then scored as it stands.
        """
        if text is not None:
            self.reply(text)
        self._step({"type": "finish"})
        return self.reward

    def close(self) -> None:
        """Abandons the episode if it is open."""
        if not self.done:
            self._end()

    def _step(self, action: dict[str, Any]) -> dict[str, Any] | None:
        if self.done:
            return None
        try:
            body = {"session_id": self._session_id, "action": action}
            result = request(self._url, "step", body, work_s=_REPLY_TIMEOUT_S)
        except RequestRefused as refusal:
            if refusal.code != "EPISODE_FAULTED":
                raise
            self.fault = refusal.message
            self._end()
            return None
        except (OSError, http.client.HTTPException) as error:
            # Trainers show a tool's exception to the model and go on, and would then have the rollout scored.
            self.fault = f"The connection to the episode server failed: {error!r}"
            with contextlib.suppress(Exception):
                self._end()
            raise
        if result["done"]:
            self.reward = float(result["reward"])
            self._end()
        observation: dict[str, Any] = result["observation"]
        return observation

    def _end(self) -> None:
        self.done = True
        request(self._url, "close", {"session_id": self._session_id})


def hold_back(count: int, validation: float, seed: int = 0) -> tuple[list[int], list[int]]:
    """Splits ``range(count)``. A share above 0 holds back at least one, and always leaves one to learn from."""
    if not 0 <= validation < 1:
        raise ValueError(f"validation is a share from 0 to below 1, and not {validation}.")
    size = min(max(round(count * validation), 1), count - 1) if validation else 0
    held = set(random.Random(seed).sample(range(count), size))
    return [index for index in range(count) if index not in held], sorted(held)
