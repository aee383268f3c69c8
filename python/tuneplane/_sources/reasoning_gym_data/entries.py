"""Generates a dataset's entries: the same ones every time, and none twice."""

from __future__ import annotations

import difflib
import itertools
import json
import random
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy
from reasoning_gym.composite import DatasetSpec
from reasoning_gym.factory import DATASETS, create_dataset

from tuneplane._sources.source import Json, Refused

# An entry comes from its dataset's seed plus its index, so two nearby seeds would give the same entries, shifted.
_FIRST_SEED = {"eval": 0, "train": 1 << 30}
_ENTRIES_A_SEED = 1000
_MISSES_BEFORE_GIVING_UP = 500
_EXAMPLE_ANSWERS = ("possible_answer", "example_answer", "example_correct_answer")


def create(settings: Json, seed: int) -> Any:
    name, config = settings["dataset"], dict(settings.get("config", {}))
    if name not in DATASETS:
        likely = difflib.get_close_matches(name, DATASETS, n=1)
        advice = f"Did you mean {likely[0]}?" if likely else f"It has {', '.join(sorted(DATASETS))}."
        raise Refused(f'reasoning-gym has no dataset "{name}". {advice}')
    try:
        if name == "composite":
            parts = config.get("datasets", [])
            config["datasets"] = [DatasetSpec(**{"weight": 1, "config": {}, **part}) for part in parts]
        return create_dataset(name, seed=seed, size=_ENTRIES_A_SEED, **config)
    except (TypeError, ValueError, AssertionError) as error:
        keys = ", ".join(key for key in DATASETS[name][1].__dataclass_fields__ if key not in ("seed", "size"))
        raise Refused(f'{name} refuses "source.config": {error}. Its keys are {keys}.') from error


def names_in(settings: Json) -> set[str]:
    """The dataset's name, and those of a composite's parts."""
    parts = settings.get("config", {}).get("datasets", []) if settings["dataset"] == "composite" else []
    return {settings["dataset"], *(part["name"] for part in parts)}


def reference_of(entry: Json) -> str | None:
    """A dataset whose tasks have many answers may give one of them as an example."""
    given = [entry["answer"], *(entry["metadata"].get(key) for key in _EXAMPLE_ANSWERS)]
    reference = next((one for one in given if one is not None), None)
    return reference if reference is None or isinstance(reference, str) else json.dumps(reference)


class Generator:
    def __init__(self, settings: Json) -> None:
        self._settings = settings
        self._seen: set[int] = set()

    def distinct(self, split: str) -> Iterator[Json]:
        """Entries that neither split has had. It ends when the dataset seems to have no more."""
        misses = 0
        for entry in self._entries(self._settings.get("seed", 0) + _FIRST_SEED[split]):
            # This ignores at least as much as a task's identity does, so the push finds no copy among them.
            key = hash("".join(unicodedata.normalize("NFKC", entry["question"]).lower().split()))
            misses = misses + 1 if key in self._seen else 0
            if misses == _MISSES_BEFORE_GIVING_UP:
                return
            if misses == 0:
                self._seen.add(key)
                yield entry

    def _entries(self, first_seed: int) -> Iterator[Json]:
        for seed in itertools.count(first_seed, _ENTRIES_A_SEED):
            dataset = create(self._settings, seed)
            for index in range(_ENTRIES_A_SEED):
                # A few generators draw from the global sources too.
                random.seed(seed + index)
                numpy.random.seed(seed + index)
                yield dataset[index]
