"""Builds a v1 environment from the manifest, with none of the defaults that leave the machine."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError
from verifiers.v1.configs.agent import AgentConfig
from verifiers.v1.utils import loaders

from tuneplane._sources.source import Json, Refused

_HELD_OUT = ("test", "validation", "val", "dev", "eval")


def build(module: str, source: Json, split: str) -> Any:
    loaders.import_taskset(module)
    try:
        taskset_config = loaders.taskset_config_type(module)
    except (AttributeError, TypeError, ValueError) as error:
        raise Refused(f"The package is not a task set of verifiers 0.4: {error}") from error
    given = dict(source.get("env", {}))
    fields = loaders.env_config_type(module, given.get("id", "")).model_fields
    seats = {name: field.default for name, field in fields.items() if isinstance(field.default, AgentConfig)}
    if len(seats) > 1:
        raise Refused(f"The environment has several players ({', '.join(seats)}), and an episode here has one policy.")
    for name, default in seats.items():
        given[name] = _local_seat(module, default, given.get(name, {}))
    try:
        config = loaders.resolve_env_config({**given, "taskset": {**source[split], "id": module}})
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        keys = ", ".join(key for key in taskset_config.model_fields if key != "id")
        raise Refused(
            f'verifiers refuses "source.{split}" or "source.env": {problems}. The task set\'s settings are {keys}.'
        ) from error
    return loaders.load_environment(config)


def refuse_default_split(taskset: Any, source: Json, split: str) -> None:
    """Many task sets give their test split by default, and some their train split. It needs both splits' settings."""
    if split == "eval" and source.get("train") == source["eval"]:
        return
    for key in ("split", "dataset_split"):
        default = None if key in source[split] else getattr(taskset, key, None)
        if default in (_HELD_OUT if split == "train" else ("train",)):
            raise Refused(
                f'The task set\'s "{key}" is "{default}" by default, which is the wrong one for "source.{split}". '
                f'Name the split there, as in "{split}: {{{key}: {"train" if split == "train" else "test"}}}".'
            )


def _local_seat(module: str, default: Any, given: Json) -> Json:
    """By default a seat runs in Prime's cloud, as a coding agent with a shell. What its author chose is kept."""
    seat = dict(given)
    if "runtime" not in default.model_fields_set:
        seat.setdefault("runtime", {"type": "subprocess"})
    if default.harness is None and loaders.default_harness_id(module) != module:
        seat.setdefault("harness", {"id": "null"})
    return seat
