"""What the launchers of verl and SkyRL share. They take the method's settings as JSON, then the framework's."""

from __future__ import annotations

import itertools
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tuneplane._methods.checkpoints import TRAINER_LAYOUT, input_checkpoint, whole_checkpoints
from tuneplane._methods.ray_cluster import run_on_own_cluster
from tuneplane.episodes import Environment
from tuneplane.mixing import Mix

#: The dataset row of a task, and of whether it is held back for validation.
RowOf = Callable[[dict[str, Any], bool], dict[str, Any]]


@contextmanager
def prepared(settings: dict[str, Any], row_of: RowOf) -> Iterator[Path]:
    """Sets the variables that the framework's arguments refer to, and gives the scratch folder that has the rows."""
    with tempfile.TemporaryDirectory(prefix="rows-") as folder:
        _write_rows(Path(folder), settings, row_of)
        os.environ.update(TRAINPLANE_ROWS_DIR=folder, TRAINPLANE_MODEL=_model(settings))
        yield Path(folder)


def run_module(module: str, arguments: list[str]) -> int:
    gpus = int(os.environ["TUNEPLANE_CLUSTER_NUM_NODES"]) * int(os.environ["TUNEPLANE_CLUSTER_GPUS_PER_NODE"])
    # verl reserves three CPUs for each GPU, and one for each of some thirty actors that mostly wait.
    cpus = max(os.cpu_count() or 1, 32 + 4 * gpus)
    return run_on_own_cluster([sys.executable, "-m", module, *arguments], cpus)


def _write_rows(folder: Path, settings: dict[str, Any], row_of: RowOf) -> None:
    environment, validation, batch = Environment(), settings.get("validation") or 0, settings["batch"]
    mix = Mix(environment)
    to_learn, held_back = mix.hold_back(validation)
    if validation and not held_back:
        raise SystemExit('error: the train split has one task, so none can be held back. Set "validation" to 0.')
    epoch = mix.draw(to_learn)
    if len(epoch) < batch["size"]:
        raise SystemExit(
            f"error: a step draws {batch['size']} tasks, and there are {len(epoch)}. Lower {batch['key']}."
        )
    held = set(held_back)
    # A large split would not fit in memory.
    with tempfile.TemporaryFile(dir=folder) as rows:
        lines = (json.dumps(row_of(task, task["index"] in held)) + "\n" for task in environment.tasks())
        starts = [0, *itertools.accumulate(rows.write(line.encode()) for line in lines)]
        for name, indexes in (("train.jsonl", epoch), ("validation.jsonl", held_back)):
            with (folder / name).open("wb") as file:
                for index in indexes:
                    rows.seek(starts[index])
                    file.write(rows.readline())
    print(f"tasks: {len(to_learn)} to learn from, {len(held_back)} to validate on", flush=True)


def _model(settings: dict[str, Any]) -> str:
    """``--init-from`` may name a run of this method, or one that saved as transformers' ``Trainer`` does."""
    output = os.environ.get("TUNEPLANE_CHECKPOINT_DIR")
    is_trainers = output and whole_checkpoints(output, TRAINER_LAYOUT)
    checkpoint = input_checkpoint(TRAINER_LAYOUT if is_trainers else settings["checkpoints"])
    source = str(checkpoint[1]) if checkpoint else os.path.expandvars(settings["model"])
    if Path(source, "adapter_config.json").exists():
        raise SystemExit(f'error: {source} is a LoRA adapter. Merge it with "tp export", and start from that model.')
    print(f"model: {source}", flush=True)
    return source
