import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from tuneplane._methods import ray_training

SETTINGS = {"model": "tiny", "validation": 0.25, "batch": {"size": 3, "key": "batch_size"}, "checkpoints": None}


@pytest.fixture(autouse=True)
def four_tasks(monkeypatch: pytest.MonkeyPatch) -> SimpleNamespace:
    tasks = [{"index": index} for index in range(4)]
    environment = SimpleNamespace(num_tasks=4, tasks=lambda: tasks, environments=(), tools=[])
    monkeypatch.setattr(ray_training, "Environment", lambda: environment)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return environment


def rows_with(**changes: Any) -> list[list[Any]]:
    with ray_training.prepared({**SETTINGS, **changes}, lambda task, _: task) as folder:
        files = [(folder / f"{name}.jsonl").read_text() for name in ("train", "validation")]
    return [[json.loads(line)["index"] for line in text.splitlines()] for text in files]


def test_no_task_is_both_learnt_from_and_validated_on() -> None:
    learnt, validated = rows_with()
    assert (sorted(learnt + validated), len(validated)) == ([0, 1, 2, 3], 1)


def test_the_rows_of_a_mix_follow_its_weights(four_tasks: SimpleNamespace) -> None:
    four_tasks.environments = [
        {"ref": "a", "start": 0, "stop": 2, "weight": 1, "has_tools": False},
        {"ref": "b", "start": 2, "stop": 4, "weight": 3, "has_tools": False},
    ]
    assert sorted(rows_with(validation=0)[0]) == [0, 1, 2, 2, 2, 3, 3, 3]


def test_a_batch_must_fit_the_tasks_that_are_left() -> None:
    with pytest.raises(SystemExit, match=r"draws 3 tasks, and there are 2\. Lower batch_size"):
        rows_with(validation=0.5)


def test_an_adapter_is_refused_as_the_model(tmp_path: Path) -> None:
    (tmp_path / "adapter_config.json").touch()
    with pytest.raises(SystemExit, match="is a LoRA adapter"):
        rows_with(model=str(tmp_path))
