"""Finds out, once, what a stock OpenEnv service offers."""

from __future__ import annotations

import http.client
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from tuneplane._connection import RequestRefused, ask_server
from tuneplane._openenv.splits import FIRST_SEED, own_split
from tuneplane._openenv.view import Json
from tuneplane._signals import Fault

DEFAULT_TASKS = {"train": 1000, "eval": 100}
_TASKS_TRIED = 4


@dataclass
class Tasks:
    count: int
    first_seed: int
    #: The service's name for the split, if it lists its tasks.
    own_split: str | None
    options: Json
    #: Another split that the service lists.
    other_split: str | None = None

    def reset_of(self, index: int) -> Json:
        listed = {"split": self.own_split, "index": index} if self.own_split else {}
        return {**self.options, "seed": self.first_seed + index, **listed}

    def id_of(self, index: int) -> str:
        return f"{self.own_split}-{index}" if self.own_split else f"seed-{self.first_seed + index}"


def schemas_of(url: str) -> Json:
    schemas = _if_offered(url, "schema")
    if not isinstance(schemas, dict) or not isinstance(schemas.get("action"), dict):
        raise RuntimeError('The service has no "/schema", as an OpenEnv server would. Check the environment\'s "url".')
    return schemas


def tasks_of(url: str, settings: Json) -> Tasks:
    split, options = settings["split"], settings.get("reset", {})
    names = _if_offered(url, "list_environments")
    listed = names and _if_offered(url, f"{quote(names[0])}/splits")
    if not listed:
        return Tasks(settings.get("seeds", DEFAULT_TASKS[split]), FIRST_SEED[split], None, options)
    own = own_split(listed, split)
    if own is None:
        found = ", ".join(one["name"] for one in listed)
        raise RuntimeError(f"The service has no split for {split}, only: {found}. Give the URL of one that has.")
    count = ask_server(url, f"{quote(names[0])}/num_tasks", {"split": own})["num_tasks"]
    other = next((one["name"] for one in listed if one["name"] != own), None)
    return Tasks(min(count, settings.get("seeds", count)), FIRST_SEED[split], own, options, other)


def doubt_about(tasks: Tasks, prompt_at: Callable[[Json], object], is_repeatable: bool) -> str | None:
    """A stock server drops the arguments that a class's reset lacks, so only trying shows whether they count."""
    resets = [tasks.reset_of(index) for index in range(min(_TASKS_TRIED, tasks.count))]
    prompts = [prompt_at(reset) for reset in resets]

    def is_same_in(split: str) -> bool:
        return all(prompt_at({**reset, "split": split}) == prompt for reset, prompt in zip(resets, prompts))

    # The other split's tasks are asked for only if a made-up split has left the question open.
    if tasks.other_split and (not is_repeatable or (is_same_in("no-such-split") and is_same_in(tasks.other_split))):
        raise Fault(
            'It lists splits, but its prompts show no sign that "split" and "index" pick the task, so nothing may be '
            "held out. Give that reset both arguments, or serve each split alone at a URL of its own."
        )
    if not is_repeatable:
        return "The service ignores the seed, so no split is held out, and a group's rollouts may get different tasks."
    if len(prompts) > 1 and all(prompt == prompts[0] for prompt in prompts):
        return "Different seeds give the same prompt. If the service ignores the seed, no split is held out."
    return None


def _if_offered(url: str, route: str) -> Any:
    """Any other failure raises. Taking it for a service without splits could put held-out tasks into training."""
    try:
        return ask_server(url, route)
    except RequestRefused as refusal:
        if refusal.code in ("404", "405", "501"):
            return None
        raise
    except http.client.HTTPException as error:
        if "HTTP 404" in str(error):
            return None
        raise
