"""Fixes a class's tasks at the push. A task is the arguments of a reset: a seed, or a place in a split of its own."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
from collections.abc import Iterator

from tuneplane._openenv.game import Rules
from tuneplane._openenv.splits import FIRST_SEED, own_split
from tuneplane._sources.openenv_class.discovery import HostedClass
from tuneplane._sources.openenv_class.instance import Instance
from tuneplane._sources.openenv_class.survey import Survey, try_reset
from tuneplane._sources.source import Json, Refused

#: The column that tells tasks with the same prompt apart.
VARIANT = "variant"

_SURVEYED = 8
_MISSES_BEFORE_GIVING_UP = 500
_PLAYER_COUNTS = ("num_players", "n_players", "num_agents", "n_agents")
_DRAWN_LATER = "The environment draws this task when an episode starts."


class TaskList:
    def __init__(self, hosted: HostedClass, rules: Rules, settings: Json) -> None:
        self._hosted, self._rules, self._settings = hosted, rules, settings
        self._seen: set[str] = set()
        with contextlib.closing(Instance(hosted)) as instance:
            _require_hostable(instance, settings)
            listed = _listed_splits(instance)
            #: For each of our splits that the class lists, its name and its size.
            self._own = _own_splits(instance, listed, settings)
            self.environment_type = type(instance.environment)
            takes_seed = instance.takes("seed")
        samples = {split: list(itertools.islice(self._resets(split), _SURVEYED)) for split in self._own or FIRST_SEED}
        self._survey = survey = Survey(hosted, rules, [reset for resets in samples.values() for reset in resets])
        self._require_known_fields()
        self.warnings = [rules.view.describe(survey.openings[0].observation)]
        if self._own:
            self._require_own_splits_work([one["name"] for one in listed])
        self._is_seed_ignored = not self._own and (survey.has_one_task or not survey.is_repeatable or not takes_seed)
        if self._is_seed_ignored:
            self._say_seed_is_ignored(takes_seed)

        controls = [one.controls for one in survey.openings if one.controls]
        #: Those that every surveyed task has.
        self.tools = [tool for tool in controls[0].tools if all(tool in one.tools for one in controls)]
        self.takes_text = controls[0].text_field is not None
        self.has_variants = self._is_seed_ignored or bool(survey.telling_paths)
        if survey.telling_paths and not self._is_seed_ignored:
            paths = ", ".join(path.removeprefix(".") for path in survey.telling_paths)
            self.warnings.append(
                f"Most tasks share their prompt with others, so these attributes tell them apart: {paths}."
            )

    def tasks(self, split: str) -> Iterator[Json]:
        if self._is_seed_ignored:
            tasks = self._draws(split)
        else:
            tasks = self._listed(split) if self._own else self._seeded(split)
        return itertools.islice(tasks, self._settings[split])

    def _resets(self, split: str) -> Iterator[Json]:
        name, size = self._own.get(split, (None, 0))
        for index in range(size) if name else itertools.count():
            place = {"split": name, "index": index} if name else {}
            yield {**self._settings.get("reset", {}), "seed": FIRST_SEED[split] + index, **place}

    def _seeded(self, split: str) -> Iterator[Json]:
        misses = 0
        for key, task in self._tried(split):
            misses = misses + 1 if key in self._seen else 0
            if misses == _MISSES_BEFORE_GIVING_UP:
                raise Refused(
                    f"The class's seeds give only about {len(self._seen)} different tasks. "
                    'Lower "source.train" and "source.eval" to add up to no more than that.'
                )
            if misses == 0:
                self._seen.add(key)
                yield task

    def _listed(self, split: str) -> Iterator[Json]:
        """A task that both of its splits have is left for the push to refuse, or to drop if the manifest says so."""
        (name, size), wanted = self._own[split], self._settings[split]
        self.warnings.append(f'Its split "{name}" lists {size} tasks, and "source.{split}" takes at most {wanted}.')
        seen: set[str] = set()
        for key, task in self._tried(split):
            if key not in seen:
                seen.add(key)
                yield task
            elif (repeats := f'Tasks that repeat another are left out of "{name}".') not in self.warnings:
                self.warnings.append(repeats)

    def _draws(self, split: str) -> Iterator[Json]:
        """Trainers fill their batches with rows, so there are as many as were asked for."""
        is_constant = self._survey.is_repeatable and len({one.prompt for one in self._survey.openings}) == 1
        prompt = self._survey.openings[0].prompt if is_constant else _DRAWN_LATER
        for number, reset in enumerate(self._resets(split)):
            yield {"prompt": prompt, "reset": reset, "opening": None, VARIANT: f"draw {number}"}

    def _tried(self, split: str) -> Iterator[tuple[str, Json]]:
        survey = self._survey
        for reset in self._resets(split):
            opening = try_reset(self._hosted, self._rules, reset, with_state=self.has_variants)
            variant = {VARIANT: digest_of(survey.variant_of(opening))} if self.has_variants else {}
            task = {"prompt": opening.prompt, "reset": reset, "opening": digest_of(opening.prompt), **variant}
            yield digest_of(survey.key_of(opening)), task

    def _require_known_fields(self) -> None:
        known = {name for opening in self._survey.openings for name in opening.observation}
        # A step may answer with another class of observation than the reset does.
        later = getattr(self._hosted.observation, "model_fields", {})
        if unknown := self._rules.view.unknown_fields([*known, *later]):
            names = ", ".join(sorted({*known, *later} - {"reward", "done"}))
            raise Refused(f'Its observations have no field "{unknown[0]}", only: {names}. Correct "source.fields".')

    def _require_own_splits_work(self, names: list[str]) -> None:
        """A reset that ignores the split may give held-out tasks to training, so not even that is allowed."""
        survey = self._survey
        if not survey.is_repeatable:
            raise Refused(f"The class lists splits, but they cannot be told apart, as {self._unsteadiness()}")
        pairs = [(own, other) for own, _size in self._own.values() for other in names if other != own]
        if (survey.has_one_task and len(survey.openings) > 1) or any(survey.is_same_in(*pair) for pair in pairs):
            raise Refused(
                "The class lists splits, but its reset gives the same tasks whichever is asked for, so training "
                'could get held-out tasks. Make reset choose the task by its arguments "split" and "index".'
            )

    def _say_seed_is_ignored(self, takes_seed: bool) -> None:
        if not takes_seed:
            reason = 'its reset takes no "seed".'
        elif self._survey.is_repeatable:
            reason = "its reset gives the same task for every seed."
        else:
            reason = self._unsteadiness()
        verdict = f"The class ignores its seed, so there can be no held-out split: {reason}"
        if "eval" in self._settings:
            raise Refused(f'{verdict} To train on it as it is, remove "source.eval" from environment.yaml.')
        groups = "" if self._survey.is_repeatable else ", so the rollouts of a group may get different tasks"
        self.warnings.append(f"{verdict} Each training task is only another reset{groups}.")

    def _unsteadiness(self) -> str:
        fields = ", ".join(self._survey.unsteady_fields)
        return (
            f"two resets with the same arguments differ in {fields}. "
            'If that is no part of the task, list the other fields under "source.fields".'
        )


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _require_hostable(instance: Instance, settings: Json) -> None:
    for name in _PLAYER_COUNTS:
        players = getattr(instance.environment, name, None)
        if isinstance(players, int) and players > 1:
            raise Refused(
                f"The class has {players} players ({name}), and an episode here has one policy and one reward. "
                "Host a class that plays the other seats itself."
            )
    for name in settings.get("reset", {}):
        if not instance.takes(name):
            raise Refused(f'The class\'s reset takes no "{name}", and would ignore it. Correct "source.reset".')


def _listed_splits(instance: Instance) -> list[Json]:
    listed = [one.model_dump() if hasattr(one, "model_dump") else one for one in instance.ask("list_splits") or []]
    return [one if isinstance(one, dict) else {"name": str(one)} for one in listed]


def _own_splits(instance: Instance, listed: list[Json], settings: Json) -> dict[str, tuple[str, int]]:
    if not listed:
        return {}
    own = {}
    for split in FIRST_SEED:
        name = own_split(listed, split)
        size = name and instance.ask("num_tasks", name)
        if name and size is None:
            size = len(instance.ask("list_tasks", name) or [])
        if name and size:
            own[split] = (name, int(size))
        elif split in settings:
            names = ", ".join(str(one["name"]) for one in listed)
            raise Refused(f'None of the class\'s splits ({names}) has tasks for {split}. Remove "source.{split}".')
    if len(listed) > 1 and not instance.takes("split"):
        raise Refused(
            'The class lists splits, but its reset takes no "split", so training could get held-out tasks. '
            'Make reset choose the task by its arguments "split" and "index".'
        )
    return own
