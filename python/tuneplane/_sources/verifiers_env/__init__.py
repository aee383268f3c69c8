"""Environments of the verifiers library. The lock has one release, and that decides which of its APIs is used."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from importlib.metadata import version

from tuneplane._sources.source import Episode, Facts, Json, Source
from tuneplane._sources.verifiers_env import package
from tuneplane._sources.verifiers_env.environment import Environment
from tuneplane._sources.verifiers_env.parked import ParkedEpisode, score_reply
from tuneplane._sources.verifiers_env.survey import Survey

if version("verifiers").startswith("0.3."):
    from tuneplane._sources.verifiers_env.legacy import load
else:
    from tuneplane._sources.verifiers_env.v1 import load


class Adapter(Source):
    def __init__(self, settings: Json, split: str | None) -> None:
        super().__init__(settings, split)
        self._package = package.locate(settings["package"])
        if split:
            self._environment = self._load(split)

    def tasks(self, split: str) -> Iterator[Json]:
        return self._survey.tasks(split)

    def facts(self) -> Facts:
        return self._survey.facts

    def open(self, task: Json) -> Episode:
        episode = ParkedEpisode(self._environment, task["row"])
        if episode.messages == task["prompt"]:
            episode.messages = None
        return episode

    def score(self, task: Json, rollout: Json) -> Json:
        of_last_turn = rollout["steps"][-1].get("turn", {}) if rollout["steps"] else {}
        return score_reply(self._environment, task["row"], {**of_last_turn, "text": rollout["text"]})

    @functools.cached_property
    def _survey(self) -> Survey:
        environments: dict[str, Environment] = {
            split: self._load(split) for split in ("eval", "train") if split in self.settings
        }
        return Survey(environments, self._package, self.settings)

    def _load(self, split: str) -> Environment:
        return load(self._package.module, self.settings, split)
