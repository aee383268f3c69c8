"""What an adapter implements. The manifest's side of it is in src/environments/sources/framework.ts.

An adapter's module imports its framework at the top, which happens once for all workers. Its working directory has
the environment's files. Any exception in an episode is a fault, so an adapter returns the policy's mistakes as results,
and raises wherever its framework would hide a failure behind a number.
"""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


class Refused(Exception):
    """The source cannot be hosted as it is declared. The author is shown the message, and no traceback."""


class ScoringFailed(Exception):
    """Blames the verifier for a fault that comes to light during a turn. The message is ours, and reaches the policy.

    What the source's own code said goes in the exception's cause, which only the environment's owner sees.
    """


@dataclass
class Facts:
    """What the push learns of a source. Admission reads it, and runs store it, so it says nothing of any task."""

    #: Whether an episode has tools, several turns or an opening of its own. Otherwise it is one reply to the prompt.
    interactive: bool = False
    #: Whether a turn without tool calls may be answered, and so need not end the episode.
    dialogue: bool = False
    #: The tools that every task has, each as {name, description, input_schema}.
    tools: list[Json] = field(default_factory=list)
    #: Whether the source executes what the policy writes. Each episode then gets a fresh worker in the sandbox.
    executes_policy_code: bool = False
    #: Whether an episode has a reward even if the policy never calls a tool.
    scores_plain_reply: bool = True
    #: The columns that tell tasks with the same prompt apart.
    inputs: list[str] = field(default_factory=list)
    #: A system message for every task. Unlike one in a prompt, it is no part of a task's identity.
    system: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    """What one turn came to."""

    #: One for each call that ran, in order: {"value", "display"} or {"error": {"error_type", "message"}}.
    results: list[Json] = field(default_factory=list)
    #: What the environment says next, besides those results.
    messages: list[Json] = field(default_factory=list)
    done: bool = False


class Episode(ABC):
    #: What the policy is first shown, where that is not the task's prompt.
    messages: list[Json] | None = None
    #: What the policy may call in its next turn. It is read after the opening and after each turn.
    tools: list[Json]

    @abstractmethod
    def turn(self, turn: Json) -> Outcome:
        """Takes {text, tool_calls: [{id, name, arguments}], finish_reason}. Arguments that were not JSON stay text."""

    @abstractmethod
    def score(self) -> Json:
        """Gives {reward, components, details}. It may come before `done`, when the policy has run out of turns."""

    def state(self) -> Json | None:
        """What the record keeps of the finished episode. It is called before `score`."""
        return None

    def close(self) -> None:  # noqa: B027
        """Frees what the episode holds, however it ended. Unless it is sandboxed, its worker serves another next."""


class Source(ABC):
    #: The folder whose files an episode finds in its working directory, if that is not the whole environment.
    working_dir: str | None = None

    def __init__(self, settings: Json, split: str | None) -> None:
        """`settings` is the manifest's `source`. In a run, `split` is set, and the other split's key is left out.

        It runs before workers are forked. If it leaves a thread or an open file, every worker has to run it again.
        """
        self.settings = settings
        self.split = split

    @abstractmethod
    def tasks(self, split: str) -> Iterator[Json]:
        """At the push: the same tasks every time, as {prompt, id?, answer?, solution?} and any further columns.

        The eval split is asked for first. `answer` and `solution` are replies that score, as in our own task files.
        """

    @abstractmethod
    def facts(self) -> Facts:
        """At the push, after the tasks."""

    def open(self, task: Json) -> Episode:
        """For an interactive source."""
        raise NotImplementedError

    def score(self, task: Json, rollout: Json) -> Json:
        """For a source that is not interactive. The reply is rollout["text"]."""
        raise NotImplementedError


def import_adapter(name: str) -> type[Source]:
    adapter: type[Source] = importlib.import_module(f"{__package__}.{name}").Adapter
    return adapter
