"""What the two APIs of verifiers have in common. Messages and tools are in the form of OpenAI's chat API."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass, field
from typing import Callable, Optional

from tuneplane._sources.source import Json

#: Takes the conversation and the tools. It gives the policy's turn, or None if the policy has no turns left.
#: A turn is {text, tool_calls: [{id, name, arguments}], finish_reason, usage}, and its arguments are JSON text.
Policy = Callable[[list[Json], list[Json]], Awaitable[Optional[Json]]]


@dataclass
class Row:
    #: Empty if the environment opens the conversation itself.
    prompt: list[Json]
    #: What the row holds besides its prompt and its position.
    fields: Json
    #: All that `Environment.play` needs.
    packed: str


@dataclass
class Ending:
    reward: float
    #: The named rewards first, and then the metrics.
    parts: dict[str, float]
    stop_condition: str | None
    #: What the environment said after the policy's last turn.
    messages: list[Json] = field(default_factory=list)


class Environment(ABC):
    """One split of an environment. Only `play` is used in a run, and the rest at the push."""

    @abstractmethod
    async def play(self, packed: str, policy: Policy) -> Ending:
        """Runs one rollout with verifiers' own loop, and raises if any part of it failed."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Raises `Refused` if the environment cannot be hosted."""

    @abstractmethod
    def is_single_reply(self) -> bool:
        """Whether every rollout is one reply to its row's prompt, with no tools. It is asked after `rows`."""

    @abstractmethod
    def is_dialogue(self) -> bool:
        """Whether it may answer a turn that has no tool calls."""

    @abstractmethod
    def executing_part(self) -> str | None:
        """Names a part of verifiers that it uses, and that executes what the policy writes."""

    def warnings(self) -> list[str]:
        return []
