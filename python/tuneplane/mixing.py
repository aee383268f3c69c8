"""Draws the tasks of a run that has several environments. A run with one is a mix of one::

from tuneplane.mixing import Mix

mix = Mix()
learnt, held_back = mix.hold_back(validation=0.05)
epoch = mix.draw(learnt)  # task indexes, in which each environment has its share
"""

from __future__ import annotations

import bisect
import itertools
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tuneplane.episodes import Environment, hold_back

__all__ = ["Member", "Mix"]

#: An epoch has at most this many draws, or as many as there are tasks if that is more.
_LONGEST_EPOCH = 1_000_000


@dataclass(frozen=True)
class Member:
    """One environment of the run."""

    #: As owner/name@version.
    ref: str
    indexes: range
    weight: float = 1
    #: Whether the policy may be given tools.
    has_tools: bool = False
    #: How many of its episodes a batch may hold, if each needs a worker.
    max_workers: int | None = None


class Mix:
    def __init__(self, environment: Environment | None = None) -> None:
        environment = environment or Environment()
        #: In the order of their indexes.
        self.members = [
            Member(
                one["ref"], range(one["start"], one["stop"]), one["weight"], one["has_tools"], one.get("max_workers")
            )
            for one in environment.environments
        ] or [Member("", range(environment.num_tasks), has_tools=bool(environment.tools))]
        self._starts = [member.indexes.start for member in self.members]

    @property
    def has_tools(self) -> bool:
        return any(member.has_tools for member in self.members)

    def member_of(self, index: int) -> Member:
        member = self.members[bisect.bisect(self._starts, index) - 1]
        if int(index) not in member.indexes:
            raise IndexError(f"There is no task {index}. The indexes run from 0 to {self.members[-1].indexes[-1]}.")
        return member

    def hold_back(self, validation: float, seed: int = 0) -> tuple[list[int], list[int]]:
        """The indexes to learn from, and those to validate on. Each environment holds back what it would alone."""
        learnt: list[int] = []
        held: list[int] = []
        for member in self.members:
            own_learnt, own_held = hold_back(len(member.indexes), validation, seed)
            learnt += [member.indexes[at] for at in own_learnt]
            held += [member.indexes[at] for at in own_held]
        return learnt, held

    def draw(self, indexes: Iterable[int] | None = None, seed: int = 0) -> list[int]:
        """One epoch over these tasks, by default all, in which each environment has the share of its weight.

        It is just long enough for every task to come once. Environments that run out sooner repeat their tasks evenly.
        """
        indexes = list(range(self.members[-1].indexes.stop) if indexes is None else indexes)
        if len(self.members) == 1 or not indexes:
            return indexes
        pools: dict[Member, list[int]] = {}
        for index in indexes:
            pools.setdefault(self.member_of(index), []).append(index)
        total = sum(member.weight for member in pools)
        whole = max(len(pool) * total / member.weight for member, pool in pools.items())
        length = min(whole, max(_LONGEST_EPOCH, len(indexes)))
        shuffler = random.Random(seed)
        epoch: list[int] = []
        for member, pool in pools.items():
            count = max(1, round(length * member.weight / total))
            if count < len(pool):
                print(
                    f"mix: at its weight, only {count} of the {len(pool)} tasks of {member.ref} are drawn", flush=True
                )
            epoch += itertools.islice(_rounds(pool, shuffler), count)
        shuffler.shuffle(epoch)
        return epoch


def _rounds(pool: list[int], shuffler: random.Random) -> Iterator[int]:
    while True:
        yield from shuffler.sample(pool, len(pool))
