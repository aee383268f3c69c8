import json
from pathlib import Path

import pytest
from tuneplane import Client
from tuneplane._client.options import as_flags, grid_flags


def test_options_become_flags() -> None:
    flags, stdin = as_flags(
        {
            "environment": {"a": 1, "b": 0.5},
            "profile": ["train=h200:8", "cpu"],
            "set": {"train": "python3 a.py", "lora.r": 16, "bf16": False, "report_to": ["wandb"], "seed": None},
            "init_from": {"run_id": "run-a"},
            "step": "best",
            "image": None,
            "temperature": 0,
            "fail_long_prompts": False,
            "tasks": Path("/lists/mixed.json"),
        }
    )
    assert stdin == ""
    assert flags == [
        *["--environment=a=1", "--environment=b=0.5", "--profile=train=h200:8", "--profile=cpu"],
        *["--set=train=python3 a.py", "--set=lora.r=16", "--set=bf16=false", '--set=report_to=["wandb"]'],
        *["--set=seed=null", "--init-from=run-a", "--step=best", "--temperature=0", "--tasks=/lists/mixed.json"],
    ]


def test_tasks_go_as_ids_or_as_rows_without_their_statistics() -> None:
    row = {"task_id": "b", "environment": "alice/sums@1", "split": "train"}
    flags, stdin = as_flags({"tasks": iter(["a", {**row, "mean": float("nan")}])})
    assert (flags, json.loads(stdin)) == (["--tasks=-"], ["a", row])


def test_a_value_of_a_grid_may_hold_commas() -> None:
    assert grid_flags({"lr": [1e-5, 0.1], "note": ("a,b", [1, 2])}) == [
        "--set-grid=lr=1e-05,0.1",
        '--set-grid=note="a,b",[1, 2]',
    ]
    with pytest.raises(TypeError, match="a list of the values"):
        grid_flags({"lr": "1,2"})


def test_a_misspelt_argument_is_not_ignored() -> None:
    with pytest.raises(TypeError, match="min_reward"):
        Client().episodes("run-a", min_rewards=1)
    with pytest.raises(TypeError, match="environment"):
        Client().submit("agent", env="sums")
