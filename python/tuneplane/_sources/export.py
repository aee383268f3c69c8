"""Writes out a source's tasks, and what admission must know of it."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import time
from pathlib import Path

from tuneplane._plain import plain
from tuneplane._sources.source import Json, Refused, Source, import_adapter

_FIELDS = {"id": None, "prompt": None, "answer": None, "solution": None}
_PROGRESS_EVERY_SECONDS = 1


def main(order_json: str, out_dir: str) -> None:
    order = json.loads(order_json)
    try:
        source = import_adapter(order["adapter"])(order["settings"], None)
        columns: set[str] = set()
        # With the eval split first, an adapter can keep its tasks out of the train split.
        for split in sorted(order["splits"]):
            columns |= _write_tasks(source, split, Path(out_dir, f"{split}.jsonl"))
        result: Json = {**dataclasses.asdict(source.facts()), "columns": sorted(columns - set(_FIELDS))}
    except Refused as refusal:
        result = {"refused": str(refusal)}
    Path(out_dir, "result.json").write_text(json.dumps(plain(result)))


def _write_tasks(source: Source, split: str, path: Path) -> set[str]:
    """Gives the names of their columns."""
    columns: set[str] = set()
    reported_at = 0.0
    with path.open("w") as file:
        for count, task in enumerate(source.tasks(split), start=1):
            columns.update(task)
            print(json.dumps({**_FIELDS, **plain(task)}), file=file)
            if time.monotonic() > reported_at + _PROGRESS_EVERY_SECONDS:
                reported_at = time.monotonic()
                print(f"tuneplane-progress: {count} of the {split} split")
    if not columns:
        raise Refused(f'The source has no {split} tasks. Correct "source.{split}" in environment.yaml, or remove it.')
    return columns


if __name__ == "__main__":
    main(*sys.argv[1:])
    # A thread that the source started must not keep the push waiting.
    sys.stdout.flush()
    os._exit(0)
