"""Reads the platform's own curves, with a row for each step."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from tuneplane._client.api import Api, run_path
from tuneplane._client.shapes import RewardRow

_MOST_POINTS = 2000
#: Single rewards are mostly 0 or 1, and show no trend.
_EPISODES_PER_POINT = 8


def reward_rows(api: Api, run_id: str) -> Iterator[RewardRow]:
    scored = [one for one in api.get(run_path(run_id, "/series"), breakdowns=True) if one["kind"] != "metric"]
    has_steps = any(one["name"] == "step" for one in scored)
    for series in scored:
        by, environment, label = [*series["name"].split(":", 2), None, None][:3]
        if by != "episode":
            buckets = _every_step(api, run_id, series, series["from"], series["to"])
        else:
            buckets = [] if has_steps else _stretches(api, run_id, series)
        for bucket in buckets:
            yield {
                "run_id": run_id,
                "kind": series["kind"],
                "name": label,
                "environment": environment or None,
                "validation": by == "validation",
                "step": None if by == "episode" else bucket["from"],
                "seq": bucket["to"] if by == "episode" else None,
                "mean": bucket["mean"],
                "min": bucket["min"],
                "max": bucket["max"],
                "scored": bucket["count"],
                "faulted": bucket["gaps"],
            }


def _stretches(api: Api, run_id: str, series: dict[str, Any]) -> list[dict[str, Any]]:
    points = min(_MOST_POINTS, math.ceil((series["count"] + series["gaps"]) / _EPISODES_PER_POINT) or 1)
    return list(api.get(run_path(run_id, "/series/buckets"), kind=series["kind"], name=series["name"], points=points))


def _every_step(api: Api, run_id: str, series: dict[str, Any], first: int, last: int) -> list[dict[str, Any]]:
    """The server merges steps when a range has too many, so such a range is halved."""
    query = {"kind": series["kind"], "name": series["name"], "from": first, "to": last, "points": _MOST_POINTS}
    buckets: list[dict[str, Any]] = api.get(run_path(run_id, "/series/buckets"), **query)
    if first == last or all(bucket["from"] == bucket["to"] for bucket in buckets):
        return buckets
    middle = (first + last) // 2
    return _every_step(api, run_id, series, first, middle) + _every_step(api, run_id, series, middle + 1, last)
