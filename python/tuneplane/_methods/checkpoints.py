from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TypedDict


class Layout(TypedDict):
    """Step N's model is at ``<folder>/<prefix>N/<model>``, and is whole once ``<folder>/<prefix>N/<marker>`` exists."""

    folder: str
    prefix: str
    model: str
    marker: str


TRAINER_LAYOUT = Layout(folder=".", prefix="checkpoint-", model=".", marker="trainer_state.json")


def whole_checkpoints(output: str, layout: Layout) -> dict[int, Path]:
    """By step. One that a running or killed job has only begun is left out."""
    found = {}
    for path in Path(output, layout["folder"]).glob(f"{layout['prefix']}*"):
        step = path.name[len(layout["prefix"]) :]
        if re.fullmatch(r"[0-9]+", step) and any(_has_content(marker) for marker in path.glob(layout["marker"])):
            found[int(step)] = path / layout["model"]
    return found


def input_checkpoint(layout: Layout) -> tuple[int, Path] | None:
    """The checkpoint that ``--run-id`` or ``--init-from`` names, with ``--step`` or else the latest."""
    output = os.environ.get("TUNEPLANE_CHECKPOINT_DIR")
    if not output:
        return None
    found = whole_checkpoints(output, layout)
    if not found:
        raise SystemExit(f"error: {output} has no whole checkpoint of this method. Wait for one, or name another run.")
    step = int(os.environ.get("TUNEPLANE_CHECKPOINT_STEP", max(found)))
    if step not in found:
        raise SystemExit(f"error: step {step} is not saved whole. Choose among {sorted(found)} with --step.")
    return step, found[step]


def _has_content(path: Path) -> bool:
    return path.stat().st_size > 0
