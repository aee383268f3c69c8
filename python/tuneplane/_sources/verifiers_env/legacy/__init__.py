"""The API of verifiers up to 0.3: a module whose `load_environment` gives datasets, a loop and a rubric."""

from __future__ import annotations

import base64
import contextlib
import importlib
import itertools
import json
import pickle
from collections.abc import Iterator
from typing import Any

import datasets
import tqdm
from verifiers.legacy.types import flatten_task_input
from verifiers.legacy.utils.message_utils import normalize_messages

from tuneplane._sources.source import Json, Refused
from tuneplane._sources.verifiers_env import conversation
from tuneplane._sources.verifiers_env.environment import Ending, Environment, Policy, Row
from tuneplane._sources.verifiers_env.legacy import guards, hosting
from tuneplane._sources.verifiers_env.legacy.client import ParkingClient, chat_of

# A progress bar leaves a thread behind, and then every worker would have to load the environment again.
tqdm.tqdm.monitor_interval = 0
datasets.disable_progress_bars()
guards.install()

_NOT_FIELDS = ("prompt", "question", "example_id", "src_id", "id")


def load(module: str, source: Json, split: str) -> Environment:
    if "env" in source:
        raise Refused('"source.env" is for a task set. Give load_environment its arguments under "train" and "eval".')
    with hosting.explaining_failure():
        loader = getattr(importlib.import_module(module), "load_environment", None)
        if loader is None:
            raise Refused(f"The module {module} has no load_environment. Export that from its __init__.py.")
        hosting.check_arguments(loader, source[split], split)
        return LegacyEnvironment(loader(**source[split]), source, split)


class LegacyEnvironment(Environment):
    def __init__(self, env: Any, source: Json, split: str) -> None:
        self._env = env
        self._source = source
        self._split = split
        self._has_tools_in_rows = False
        self._warnings: list[str] = []

    async def play(self, packed: str, policy: Policy) -> Ending:
        output = await self._env.run_rollout(_unpack(packed), ParkingClient(policy), "policy", {})
        if output["error"] is not None:
            raise RuntimeError(f"The rollout failed: {output['error_chain']}")
        if output["stop_condition"] == "timeout_reached":
            raise RuntimeError("The rollout passed the environment's own timeout_seconds.")
        closing = chat_of(conversation.after_last_turn(output["completion"] or []))
        return Ending(float(output["reward"]), dict(output["metrics"]), output["stop_condition"], closing)

    def rows(self) -> Iterator[Row]:
        hosting.check(self._env)
        for row in itertools.islice(self._dataset(), self._source.get(f"{self._split}_tasks")):
            info = json.loads(row["info"]) if isinstance(row.get("info"), str) else row.get("info")
            self._has_tools_in_rows |= isinstance(info, dict) and bool(info.get("tool_defs"))
            prompt = chat_of(normalize_messages(flatten_task_input({**row, "info": info}).get("prompt") or []))
            yield Row(prompt, {key: value for key, value in row.items() if key not in _NOT_FIELDS}, _pack(row))

    def is_single_reply(self) -> bool:
        return not self._has_tools_in_rows and all(map(hosting.is_single_reply, hosting.members_of(self._env)))

    def is_dialogue(self) -> bool:
        return any(map(hosting.is_dialogue, hosting.members_of(self._env)))

    def executing_part(self) -> str | None:
        return next(filter(None, map(hosting.executing_part, hosting.members_of(self._env))), None)

    def warnings(self) -> list[str]:
        return self._warnings

    def _dataset(self) -> Any:
        """`get_eval_dataset` is never called, since it gives the training rows where there are no others."""
        if self._split == "eval" and (held_out := self._env.build_eval_dataset()) is not None:
            return held_out
        if self._split == "eval":
            arguments = self._source["eval"]
            if not arguments or self._source.get("train", arguments) == arguments:
                raise Refused(
                    "The environment has no eval_dataset, and verifiers would evaluate on its training tasks. Remove "
                    '"source.eval". If its arguments choose the split, give both "train" and "eval" their own.'
                )
            self._warnings.append(
                'The environment has no eval_dataset, so the eval split is the dataset that "source.eval" gives.'
            )
        dataset = self._env.build_dataset()
        if dataset is None:
            raise Refused(f'The environment has no dataset for training. Remove "source.{self._split}".')
        return dataset


def _pack(row: Json) -> str:
    """JSON where that loses nothing. A row may also hold dates, bytes or images."""
    with contextlib.suppress(TypeError):
        if json.loads(text := json.dumps(row, ensure_ascii=False)) == row:
            return text
    return base64.b64encode(pickle.dumps(row, protocol=4)).decode()


def _unpack(packed: str) -> Any:
    return json.loads(packed) if packed.startswith("{") else pickle.loads(base64.b64decode(packed))
