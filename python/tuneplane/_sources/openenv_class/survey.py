"""Tries a class's resets at the push, to learn whether their arguments choose the task."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from dataclasses import dataclass

from tuneplane._openenv.controls import Controls
from tuneplane._openenv.game import Rules
from tuneplane._sources.openenv_class.discovery import HostedClass
from tuneplane._sources.openenv_class.hidden_state import hidden_state
from tuneplane._sources.openenv_class.instance import Instance
from tuneplane._sources.source import Json

_AN_ID = re.compile(r"[._](uu)?id$")


@dataclass
class Opening:
    observation: Json
    prompt: str
    state: dict[str, str]
    controls: Controls | None

    @property
    def wording(self) -> str:
        """This ignores at least as much as a task's identity does, so the push finds no copy that we have missed."""
        folded = unicodedata.normalize("NFKC", self.prompt).lower()
        return "".join(one for one in folded if not one.isspace() and unicodedata.category(one) != "Cf")


def try_reset(hosted: HostedClass, rules: Rules, reset: Json, *, with_state: bool, with_tools: bool = False) -> Opening:
    with contextlib.closing(Instance(hosted)) as instance:
        result = instance.reset(reset)
        prompt = rules.prompt_of(result)[-1]["content"]
        state = hidden_state(instance.environment) if with_state else {}
        return Opening(result["observation"], prompt, state, instance.controls() if with_tools else None)


class Survey:
    """Each reset is tried in two rounds, so that what depends on the clock or on chance shows as a difference."""

    def __init__(self, hosted: HostedClass, rules: Rules, resets: list[Json]) -> None:
        self._hosted, self._rules, self._resets = hosted, rules, resets
        self.openings = [try_reset(hosted, rules, one, with_state=True, with_tools=True) for one in resets]
        # In the same order, a class that deals its tasks out in a cycle could look repeatable.
        again = [try_reset(hosted, rules, one, with_state=True) for one in reversed(resets)]
        pairs = list(zip(self.openings, reversed(again)))
        #: The fields that the policy would see, and that differ between two resets with the same arguments.
        self.unsteady_fields = sorted(
            {
                path
                for first, second in pairs
                if first.prompt != second.prompt
                for path in _differing(rules.view.shown(first.observation), rules.view.shown(second.observation))
            }
        )
        self.is_repeatable = all(first.prompt == second.prompt for first, second in pairs)
        prompts = len({one.wording for one in self.openings})
        shares_prompts = 2 * prompts <= len(self.openings)
        unsteady = {path for first, second in pairs for path in _differing(first.state, second.state)}
        varying = {path for one in self.openings for path in _differing(one.state, self.openings[0].state)}
        #: Where most tasks share their prompt, the parts of an instance that tell them apart.
        self.telling_paths = [
            path
            for path in sorted(varying - unsteady)
            if shares_prompts and not (_AN_ID.search(path) or self._is_echo(path))
        ]
        self.has_one_task = prompts == 1 and not self.telling_paths

    def variant_of(self, opening: Opening) -> str:
        return repr([opening.state.get(path) for path in self.telling_paths])

    def key_of(self, opening: Opening) -> str:
        """The same for two openings exactly when they are the same task."""
        return opening.wording + self.variant_of(opening)

    def is_same_in(self, split: str, other: str) -> bool:
        """Whether that split's resets give the same tasks when only the split's name is changed."""
        compared = []
        for reset, opening in zip(self._resets, self.openings):
            # The other split may be shorter, or a class may refuse to serve it.
            with contextlib.suppress(Exception):
                if reset["split"] == split:
                    changed = try_reset(self._hosted, self._rules, {**reset, "split": other}, with_state=True)
                    compared.append(self.key_of(changed) == self.key_of(opening))
        return bool(compared) and all(compared)

    def _is_echo(self, path: str) -> bool:
        """A class that keeps an argument has not shown that it uses it."""
        return any(
            all(
                name in reset and str(reset[name]) in one.state.get(path, "")
                for one, reset in zip(self.openings, self._resets)
            )
            for name in ("seed", "split", "index")
        )


def _differing(first: Json, second: Json) -> set[str]:
    return {path for path in {*first, *second} if first.get(path) != second.get(path)}
