"""Scores verl's rollouts with the run's environment::

    reward.custom_reward_function.path=pkg://tuneplane.integrations.verl

A fault raises, and verl's V1 trainer then leaves that rollout out. ``trainer.py`` has the advantage to go with that.
"""

from __future__ import annotations

import functools
from typing import Any

from tuneplane import Fault, report
from tuneplane._gathering import GatheringEnvironment
from tuneplane.episodes import Environment

_SAMPLED_STEPS: set[tuple[int | None, bool]] = set()


def dataset_row(task: dict[str, Any], is_validation: bool = False) -> dict[str, Any]:
    """One of ``Environment.tasks()`` as verl reads it. The answer stays with the environment."""
    return {
        "data_source": "environment",
        "prompt": task["messages"],
        "reward_model": {"ground_truth": ""},
        "extra_info": {"index": task["index"], "validation": is_validation},
    }


def compute_score(solution_str: str, extra_info: dict[str, Any], **unused: Any) -> dict[str, float]:
    step, is_validation = extra_info.get("train_step"), bool(extra_info["validation"])
    episode = _environment().start(int(extra_info["index"]), train_step=step, validation=is_validation)
    reward = episode.finish(solution_str, **extra_info.get("generation", {}))
    if reward is None:
        raise Fault(f"A rollout of the task {episode.task_id} is left out: {episode.fault}")
    if (step, is_validation) not in _SAMPLED_STEPS:
        _SAMPLED_STEPS.add((step, is_validation))
        sample = {"prompt": episode.messages, "completion": solution_str, "reward": reward}
        report.log_samples({**sample, "validation": is_validation}, step=step)
    # verl would call a bare number "acc", and in validation it counts a missing "acc" as 0.
    return {"score": reward}


@functools.cache
def _environment() -> Environment:
    environment = GatheringEnvironment()
    if environment.tools or environment.is_dialogue or environment.is_dynamic:
        raise RuntimeError("This environment has tools or a dialogue, and a reward function sees only a single reply.")
    return environment
