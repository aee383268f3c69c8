"""Reads the platform's own curves, with a row for each step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tuneplane._client.api import Api, run_path
from tuneplane._client.shapes import RewardRow

_MOST_POINTS = 2000


def reward_rows(api: Api, run_id: str) -> Iterator[RewardRow]:
    for series in api.get(run_path(run_id, "/series"), breakdowns=True):
        by, environment, label = [*series["name"].split(":", 2), None, None][:3]
        if series["kind"] == "metric" or by == "episode":
            continue
        for bucket in _every_step(api, run_id, series, series["from"], series["to"]):
            yield {
                "run_id": run_id,
                "kind": series["kind"],
                "name": label,
                "environment": environment or None,
                "validation": by == "validation",
                "step": bucket["from"],
                "mean": bucket["mean"],
                "min": bucket["min"],
                "max": bucket["max"],
                "scored": bucket["count"],
                "faulted": bucket["gaps"],
            }


def _every_step(api: Api, run_id: str, series: dict[str, Any], first: int, last: int) -> list[dict[str, Any]]:
    """The server merges steps when a range has too many, so such a range is halved."""
    query = {"kind": series["kind"], "name": series["name"], "from": first, "to": last, "points": _MOST_POINTS}
    buckets: list[dict[str, Any]] = api.get(run_path(run_id, "/series/buckets"), **query)
    if first == last or all(bucket["from"] == bucket["to"] for bucket in buckets):
        return buckets
    middle = (first + last) // 2
    return _every_step(api, run_id, series, first, middle) + _every_step(api, run_id, series, middle + 1, last)
