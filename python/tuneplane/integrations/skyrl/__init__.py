"""The run's environment as a ``skyrl-gym`` text environment. Importing this registers it::

    env = skyrl_gym.make("trainplane", extras={"task_index": 0})

By itself it raises on a fault, which stops SkyRL. With ``generator.Generator``, the rollout is left out instead.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import skyrl_gym
from skyrl_gym.envs.base_text_env import BaseTextEnv

from tuneplane import Fault
from tuneplane._chat.play import take_turn
from tuneplane.episodes import Environment, Episode, Message

#: Reads what the model wrote as the assistant's turn, with its ``tool_calls`` if it made any.
ReadTurn = Callable[[str], Message]


class TextEnvironment(BaseTextEnv):  # type: ignore[misc]
    """``extras`` has the ``task_index``, and a ``read_turn`` if there are tools.

    Whoever passes an ``episode`` there instead takes the reward from it, and the steps are all worth 0.
    """

    def __init__(self, env_config: Any = None, extras: dict[str, Any] | None = None) -> None:
        super().__init__()
        self._extras = extras or {}
        self._read_turn: ReadTurn = self._extras.get("read_turn") or _as_reply
        self._is_lent = "episode" in self._extras

    def init(self, prompt: list[Message]) -> tuple[list[Message], dict[str, Any]]:
        self._episode: Episode = self._extras["episode"] if self._is_lent else self._start()
        return list(self._episode.messages), {"task_id": self._episode.task_id}

    def step(self, action: str) -> dict[str, Any]:
        self.turns += 1
        episode = self._episode
        observations = take_turn(episode, self._read_turn(action), **self._extras.get("generation", {}))
        if episode.fault is not None and not self._is_lent:
            raise Fault(f"The task {episode.task_id} cannot be scored: {episode.fault}")
        reward = 0.0 if self._is_lent or episode.reward is None else episode.reward
        return {
            "observations": [] if episode.done else observations,
            "reward": reward,
            "done": episode.done,
            "metadata": {},
        }

    def close(self) -> None:
        if not self._is_lent and hasattr(self, "_episode"):
            self._episode.close()

    def _start(self) -> Episode:
        environment = Environment()
        if environment.tools and "read_turn" not in self._extras:
            raise ValueError('This environment has tools. Use our Generator, or pass "read_turn" in the extras.')
        return environment.start(int(self._extras["task_index"]))


def _as_reply(text: str) -> Message:
    return {"role": "assistant", "content": text}


skyrl_gym.register(id="trainplane", entry_point=f"{__name__}:TextEnvironment")
