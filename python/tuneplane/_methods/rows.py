"""Reads the rows that a method learns from."""

from __future__ import annotations

import functools
import gzip
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import pandas

from tuneplane._chat.tools import schemas
from tuneplane._methods.data_files import chosen_files
from tuneplane.episodes import hold_back

CHAT_COLUMNS = ("messages", "prompt", "completion", "chosen", "rejected")

_TASK_COLUMNS = ("environment", "task_id")


def load_rows(settings: dict[str, Any]) -> Any:
    """The files that ``data_files`` matches in each of the job's datasets, as one table."""
    roots = [Path(os.environ[variable]) for variable in settings["data_variables"]]
    reader, files = chosen_files(roots, settings.get("data_files"))
    print(f"data: {', '.join(map(str, files))}")
    if reader == "json":
        firsts = [_first_chat(path) for path in files]
        if all(firsts):
            return _load_chats(files, {name for first in firsts for name in first})
    return datasets.load_dataset(reader, data_files=list(map(str, files)), split="train")


def split_rows(rows: Any, validation: float, seed: int) -> tuple[Any, Any]:
    """The rows to learn from, and those to validate on. Rollouts of one task are much alike, so they stay together."""
    if not validation:
        return rows, None
    if len(rows) < 2:
        raise SystemExit('error: there is one row, and none to hold back. Set "validation: 0" in config.yaml.')
    has_tasks = set(_TASK_COLUMNS) <= set(rows.column_names)
    keys: list[Any] = list(map(str, zip(*(rows[name][:] for name in _TASK_COLUMNS)))) if has_tasks else []
    if len(set(keys)) < 2:
        keys = list(range(len(rows)))
    tasks = list(dict.fromkeys(keys))
    held = {tasks[index] for index in hold_back(len(tasks), validation, seed)[1]}
    learnt, held_back = ([row for row, key in enumerate(keys) if (key in held) == side] for side in (False, True))
    print(f"rows: {len(learnt)} to learn from, and {len(held_back)} for validation")
    return rows.select(learnt), rows.select(held_back)


def _first_chat(path: Path) -> dict[str, Any]:
    """The first row, if the file is JSON Lines of chats that are still to be tokenised, and have no pictures."""
    try:
        row = json.loads(next(_lines(path))[1])
        chats = [row[name] for name in CHAT_COLUMNS if name in row]
        is_chat = all(isinstance(chat, list) and isinstance(chat[0], dict) and "role" in chat[0] for chat in chats)
        return dict(row) if chats and is_chat and not {"input_ids", "image", "images"} & set(row) else {}
    except (StopIteration, ValueError, TypeError, LookupError, OSError):
        return {}


def _load_chats(files: list[Path], names: set[str]) -> Any:
    """Keeps each chat as its JSON text, so that the chat template is given exactly what the file has.

    ``load_dataset`` takes one schema from the first rows. Later tool calls then gain nulls or lose arguments, text that
    looks like a date becomes one, and floats are rounded.
    """
    # The Json feature is read and written with these two, which round floats and refuse long integers.
    pandas.io.json.ujson_loads, pandas.io.json.ujson_dumps = json.loads, json.dumps
    as_json = [*(name for name in (*CHAT_COLUMNS, *_TASK_COLUMNS) if name in names), "tools", "chat_template_kwargs"]
    features = {name: datasets.Json() for name in as_json}
    if "label" in names:
        features["label"] = datasets.Value("bool")
    # The arguments name the cached table, and in a container every dataset of one name has the same path.
    stamps = tuple((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files)
    arguments = {"stamps": stamps, "as_json": tuple(as_json), "has_label": "label" in names}
    return datasets.Dataset.from_generator(_chats, datasets.Features(features), gen_kwargs=arguments)


def _chats(
    stamps: tuple[tuple[str, int, int], ...], as_json: tuple[str, ...], has_label: bool
) -> Iterator[dict[str, Any]]:
    for path, *_ in stamps:
        for number, line in _lines(Path(path)):
            try:
                row = {**json.loads(line)}
            except (ValueError, TypeError) as error:
                raise SystemExit(f"error: {path}:{number} is no JSON object ({error}). Correct it.") from None
            missing = [name for name in CHAT_COLUMNS if name in as_json and not row.get(name)]
            if missing:
                raise SystemExit(f'error: {path}:{number} has no "{missing[0]}". Give every row the same columns.')
            row["chat_template_kwargs"] = row.get("chat_template_kwargs") or {}
            if row.get("tools") and all(name in row for name in _TASK_COLUMNS):
                row["tools"] = _as_in_episodes(json.dumps(row["tools"]))
            label = {"label": row["label"] if row.get("label") in (True, False) else None} if has_label else {}
            yield {**{name: json.dumps(row.get(name)) for name in as_json}, **label}


@functools.lru_cache(256)
def _as_in_episodes(tools: str) -> Any:
    """An environment's tools as GRPO and ``tp eval`` will show them, so that their prompt is the one learnt."""
    given = json.loads(tools)
    try:
        return schemas([{**tool["function"], "input_schema": tool["function"]["parameters"]} for tool in given])
    except (ValueError, TypeError, LookupError):
        # Those methods could not show such tools at all.
        return given


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())
