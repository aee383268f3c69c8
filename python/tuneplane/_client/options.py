"""The keyword arguments that stand for ``tp``'s flags, and for the filters of the server's routes."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Union

from tuneplane._plain import plain

#: A run's id, or anything with a ``run_id``, such as what ``submit`` and ``runs`` give.
RunLike = Union[str, Mapping[str, Any]]
OneOrMore = Union[str, Sequence[str]]
#: Task ids, rows with a ``task_id``, or the path of a file of either.
Tasks = Union[Iterable[Union[str, int, Mapping[str, Any]]], str, "os.PathLike[str]"]

#: A word, a quoted text or a collection, which stays one item of a YAML list without further quotes.
_ONE_ITEM = re.compile(r"""-?[\w./+~][\w./+~-]*|"[^"\\]*"|'[^']*'|\[[^][]*\]|\[\[.*\]\]|\{[^{}]*\}|\{.*\}\}""")


class JobOptions(TypedDict, total=False):
    profile: OneOrMore | None
    image: str | None
    #: Seconds, or a text such as "2h".
    time_limit: str | int | None
    priority: int | None
    retries: int | None
    #: A text is read as it is after ``--set key=``.
    set: Mapping[str, object] | None
    env_var: Mapping[str, object] | None
    secret: OneOrMore | None
    model: str | None


class ExperimentOptions(JobOptions, total=False):
    dataset: OneOrMore | None
    volume: OneOrMore | None
    step: int | Literal["best"] | None


class SubmitOptions(ExperimentOptions, total=False):
    #: A mapping gives the weights of a mix.
    environment: OneOrMore | Mapping[str, float] | None
    tasks: Tasks | None
    init_from: RunLike | None
    output_dataset: str | None
    then: Literal["eval", "export"] | Sequence[Literal["eval", "export"]] | None
    samples: int | None


class EndpointOptions(TypedDict, total=False):
    environment: str | None
    model_url: str | None
    samples: int | None
    limit: int | None
    concurrency: int | None
    temperature: float | None
    max_tokens: int | None
    system_prompt: str | None
    fail_long_prompts: bool


class EvaluateOptions(ExperimentOptions, EndpointOptions, total=False):
    run_id: RunLike | None


class RolloutOptions(JobOptions, EndpointOptions, total=False):
    tasks: Tasks | None


class ExportOptions(ExperimentOptions, total=False):
    run_id: RunLike | None
    output_dataset: str | None


class StepFilters(TypedDict, total=False):
    environment: str | None
    validation: bool | None
    train_step: int | None
    min_step: int | None
    max_step: int | None


class EpisodeFilters(StepFilters, total=False):
    status: Literal["scored", "faulted", "abandoned"] | None
    fault: str | None
    undecided: bool | None
    unreadable: bool | None
    cut_off: bool | None
    task_id: str | None
    task_index: int | None
    group: int | None
    min_reward: float | None
    max_reward: float | None


class TaskFilters(StepFilters, total=False):
    solved: bool
    unsolved: bool
    mixed: bool
    min_scored: int


def require_known(given: Mapping[str, object], known: type) -> None:
    """The server ignores a filter that it does not know, so a misspelt one would give every row."""
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f'There is no argument "{name}". Choose from: {", ".join(known.__annotations__)}.')


def id_of(run: RunLike) -> str:
    run_id = run if isinstance(run, str) else run["run_id"] if hasattr(run, "keys") and "run_id" in run else None
    if not run_id or not isinstance(run_id, str):
        raise TypeError(f"Give a run's id, or something with a run_id, and not {run!r:.100}.")
    return run_id


def as_flags(options: Mapping[str, Any]) -> tuple[list[str], str]:
    """The flags, and the text for stdin. Each value is joined to its flag, so none can be read as another flag."""
    flags: list[str] = []
    stdin = ""
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is None:
            continue
        if name == "fail_long_prompts":
            flags += [flag] if value else []
        elif name == "tasks" and isinstance(value, (str, os.PathLike)):
            flags.append(f"{flag}={os.path.abspath(value)}")
        elif name == "tasks":
            flags.append(f"{flag}=-")
            stdin = json.dumps(_task_entries(value))
        else:
            flags += [f"{flag}={text}" for text in _texts_of(name, value)]
    return flags, stdin


def grid_flags(grid: Mapping[str, Iterable[object]]) -> list[str]:
    """``tp`` splits the values as a YAML list, so a text gets quotes, but only if it needs them."""
    flags = []
    for key, values in grid.items():
        if isinstance(values, (str, Mapping)) or not isinstance(values, Iterable):
            raise TypeError(f'Give a list of the values to try for "{key}", and not {values!r}.')
        items = (one if isinstance(one, str) and _ONE_ITEM.fullmatch(one) else _as_yaml(one) for one in values)
        flags.append(f"--set-grid={key}={','.join(items)}")
    return flags


def _texts_of(name: str, value: Any) -> list[str]:
    if name in ("init_from", "run_id"):
        return [id_of(value)]
    if name == "time_limit" and not isinstance(value, str):
        return [f"{value}s"]
    if name == "set" and isinstance(value, Mapping):
        return [f"{key}={_as_setting(one)}" for key, one in value.items()]
    value = plain(value)
    if isinstance(value, dict):
        return [f"{key}={_as_text(one)}" for key, one in value.items() if one is not None or name != "env_var"]
    # pandas turns a column of integers into floats once it has a gap.
    if isinstance(value, float) and value.is_integer():
        return [str(int(value))]
    return [_as_text(one) for one in (value if isinstance(value, list) else [value])]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_setting(value: object) -> str:
    spelt = _as_yaml(value)
    return str(plain(value)) if spelt.startswith('"') else spelt


def _as_yaml(value: Any) -> str:
    """It is JSON, except that YAML has words for the numbers that JSON lacks."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float) and not math.isfinite(value):
        return re.sub(r"(?=inf|nan)", ".", str(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_as_yaml(str(plain(key)))}: {_as_yaml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_as_yaml, value))}]"
    return json.dumps(plain(value), ensure_ascii=False)


def _task_entries(tasks: Any) -> list[Any]:
    # Iterating over a DataFrame would give the names of its columns.
    rows = tasks.to_dict("records") if hasattr(tasks, "columns") else tasks
    kept = ("task_id", "environment", "split")
    return [plain({key: row[key] for key in kept if key in row} if isinstance(row, Mapping) else row) for row in rows]
