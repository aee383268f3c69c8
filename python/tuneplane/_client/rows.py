"""Turns the server's nested replies into flat rows. Nested names are joined with dots, as pandas joins them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, cast

from tuneplane._client.shapes import BreakdownRow, EpisodeRow, MetricRow, ReportRow, RunRow

Reply = Mapping[str, Any]
Detail = Literal["summary", "text", "full"]

_RANGES = ("interval", "bounds", "reward_range")
#: Where one of these is null, the row has these of its columns, and none for the object itself.
_NULLABLE_OBJECTS = {
    "validation": ("step", "metric", "value"),
    "contamination": ("tasks", "score_without"),
    **dict.fromkeys(["sampling", "components", "pass_at_k"], ()),
}
#: The server leaves these out when they are false or unset. Every row gets them, so a filter on one always works.
_EPISODE_DEFAULTS = {
    **dict.fromkeys(["train_step", "group", "attempt", "fault.source", "prompt", "text"]),
    **dict.fromkeys(["validation", "cut_off", "undecided", "unreadable", "truncated"], False),
}
_ROLLOUT_PARTS = ("prompt", "opening", "steps", "finish", "state", "details", "workspace")


def run_row(run: Reply) -> RunRow:
    environment = ", ".join(one["ref"] for one in run["environments"]) or None
    row = _flat({**run, "environment": environment}, without=("environments",))
    settings = {key: _setting_in(text) for key, text in row.items() if key.startswith("sweep.settings.")}
    return cast(RunRow, row | settings)


def metric_row(run_id: str, point: Reply) -> MetricRow:
    # JSON has no NaN or infinity, so those come as text.
    value = float(point["value"])
    return {"run_id": run_id, "key": point["key"], "step": point["step"], "value": value, "time": point["time"]}


def episode_origin(run: Reply) -> Reply:
    """An episode of a mix names its own environment. With the split, tp refuses to train on an evaluation's tasks."""
    environment = run["environment"] or {}
    return {"run_id": run["run_id"], "environment": environment.get("ref"), "split": environment.get("split")}


def episode_row(origin: Reply, episode: Reply, detail: Detail) -> EpisodeRow:
    row = {**origin, **_flat(episode, without=(*_ROLLOUT_PARTS, "prompt_preview"))}
    # Otherwise rewards of 0 and 1 would make a column of integers.
    row["reward"] = None if episode["reward"] is None else float(episode["reward"])
    if detail == "summary":
        row |= {"prompt": episode["prompt_preview"], "truncated": None}
    else:
        endings = [episode.get("finish"), *(step.get("turn") for step in episode["steps"])]
        row["cut_off"] = any(ending.get("finish_reason") == "length" for ending in endings if ending)
        row["tool_calls"] = sum(step["type"] == "call_tool" for step in episode["steps"])
        row["prompt"] = _question_in(episode.get("opening") or episode.get("prompt"))
    if detail == "full":
        row |= {part: episode.get(part) for part in _ROLLOUT_PARTS}
    return cast(EpisodeRow, row | {key: value for key, value in _EPISODE_DEFAULTS.items() if key not in row})


def report_row(run: Reply) -> ReportRow:
    lineage = run["lineage"]
    origin = {key: run[key] for key in ("run_id", "experiment", "state")}
    origin |= {"input_run_id": lineage["input_run_id"], "step": lineage.get("step")}
    return cast(ReportRow, origin | _flat(run["report"], without=("by_group",)))


def breakdown_rows(run: Reply) -> Iterator[BreakdownRow]:
    for kind, field, mean in (("component", "components", "mean"), ("group", "by_group", "score")):
        for name, part in (run["report"].get(field) or {}).items():
            measured = {"mean": part[mean], "interval": part["interval"], "tasks": part["tasks"]}
            yield cast(BreakdownRow, {"run_id": run["run_id"], "kind": kind, "name": name, **_flat(measured)})


def _flat(reply: Reply, prefix: str = "", without: tuple[str, ...] = ()) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in reply.items():
        if key in without:
            continue
        if key in _RANGES and (value is None or (isinstance(value, list) and len(value) == 2)):
            value = dict(zip(("low", "high"), value or (None, None)))
        if value is None and prefix + key in _NULLABLE_OBJECTS:
            value = dict.fromkeys(_NULLABLE_OBJECTS[prefix + key])
        if isinstance(value, dict):
            row |= _flat(value, f"{prefix}{key}.")
        else:
            row[prefix + key] = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
    return row


def _setting_in(text: str) -> object:
    """A sweep records each value as it was written. A collection stays text, as in any other column."""
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    if re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.inf)", text, re.IGNORECASE):
        return float(text.lower().replace(".inf", "inf"))
    try:
        return json.loads(text) if text in ("true", "false", "null") or text.startswith('"') else text
    except ValueError:
        return text


def _question_in(prompt: str | list[Reply] | None) -> str | None:
    if not isinstance(prompt, list):
        return prompt
    content = next((message.get("content") for message in reversed(prompt) if message["role"] == "user"), None)
    return content if content is None or isinstance(content, str) else json.dumps(content, ensure_ascii=False)
