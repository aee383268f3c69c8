"""reasoning-gym's datasets. The push generates the entries, and a run only scores replies against them."""

from __future__ import annotations

import base64
import contextlib
import pickle
from collections.abc import Iterator

from reasoning_gym.utils import SYSTEM_PROMPTS

from tuneplane._sources.reasoning_gym_data import entries, replies
from tuneplane._sources.source import Facts, Json, Refused, ScoringFailed, Source

_FULL_MARKS = 1 - 1e-6
_NONSENSE = "zqxv wkjw"


class Adapter(Source):
    def __init__(self, settings: Json, split: str | None) -> None:
        super().__init__(settings, split)
        self._name: str = settings["dataset"]
        self._scorer = entries.create(settings, seed=0)
        self._generator = entries.Generator(settings)
        self._exported = 0
        self._unscorable = 0
        self._nonsense_rewards: list[float] = []
        self._checked: set[str] = set()
        replies.guard_scorers()

    def tasks(self, split: str) -> Iterator[Json]:
        wanted, found = self.settings[split], 0
        for entry in self._generator.distinct(split):
            # Some entries hold tuples and fractions, and are scored wrongly after a trip through JSON.
            packed = base64.b64encode(pickle.dumps(entry, protocol=4)).decode()
            task = {"prompt": entry["question"], "answer": entry["answer"], "entry": packed}
            solution = self._solution_of(_entry_of(task))
            if solution is None and entry["answer"] is not None:
                self._leave_out()
                continue
            self._try_nonsense(_entry_of(task))
            yield {**task, "solution": solution}
            self._exported += 1
            found += 1
            if found == wanted:
                return
        raise Refused(
            f'{self._name} gives only about {self._exported} different tasks with this config. Lower "source.train" '
            'and "source.eval" to add up to less, or widen the ranges in "source.config".'
        )

    def facts(self) -> Facts:
        return Facts(
            executes_policy_code=bool(entries.names_in(self.settings) & replies.EXECUTING),
            system=self.settings.get("system", SYSTEM_PROMPTS["default"]).strip() or None,
            warnings=list(self._warnings()),
        )

    def score(self, task: Json, rollout: Json) -> Json:
        # Many scorers answer any error with a low reward. Only a reference that still scores shows that one works.
        if task.get("solution") and task["id"] not in self._checked:
            if self._reward(task["solution"], _entry_of(task)) < _FULL_MARKS:
                raise ScoringFailed("it no longer gives full marks to the task's reference")
            self._checked.add(task["id"])
        return {"reward": self._reward(rollout["text"], _entry_of(task))}

    def _reward(self, reply: str, entry: Json) -> float:
        return float(self._scorer.score_answer(replies.answer_in(reply), entry))

    def _solution_of(self, entry: Json) -> str | None:
        reference = entries.reference_of(entry)
        reply = f"<answer>{reference}</answer>"
        with contextlib.suppress(Exception):
            if reference is not None and self._reward(reply, entry) >= _FULL_MARKS:
                return reply
        return None

    def _leave_out(self) -> None:
        self._unscorable += 1
        if self._unscorable > max(20, self._exported):
            raise Refused(f"{self._name} does not give full marks to most of its own answers, so it cannot be trusted.")

    def _try_nonsense(self, entry: Json) -> None:
        if len(self._nonsense_rewards) >= 20:
            return
        try:
            self._nonsense_rewards.append(self._reward(_NONSENSE, entry))
        except Exception:
            self._nonsense_rewards.append(0)

    def _warnings(self) -> Iterator[str]:
        if self._unscorable:
            yield f"{self._unscorable} tasks were replaced, as {self._name} does not give their own answers full marks."
        paid = sum(self._nonsense_rewards) / len(self._nonsense_rewards)
        if paid > 0.1:
            yield f"{self._name} pays nonsense {paid:.2f} on average, so a policy can earn that without solving a task."


def _entry_of(task: Json) -> Json:
    """A new copy each time, as a scorer may change it."""
    entry: Json = pickle.loads(base64.b64decode(task["entry"]))
    return entry
