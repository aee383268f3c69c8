"""SkyRL's experiment on the run's environment: ``Experiment(config).run()``."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from skyrl.backends.skyrl_train.inference_servers.utils import resolve_policy_model_name
from skyrl.train.entrypoints.main_base import BasePPOExp
from skyrl.train.utils.callbacks import TrainingCallback

from tuneplane import report
from tuneplane.integrations.skyrl.generator import Generator

_COMMON_NAMES = {"environment/mean_reward": "reward", "environment/mean_faults": "faulted_ratio"}


class Experiment(BasePPOExp):  # type: ignore[misc]
    def get_generator(self, cfg: Any, tokenizer: Any, inference_engine_client: Any) -> Generator:
        return Generator(cfg, tokenizer, inference_engine_client, resolve_policy_model_name(cfg))

    def get_trainer(self, *args: Any, **kwargs: Any) -> Any:
        trainer = super().get_trainer(*args, **kwargs)
        trainer.add_callback(ReportCallback())
        return trainer


class ReportCallback(TrainingCallback):  # type: ignore[misc]
    """What SkyRL calls "eval" is a slice of the train split, and is reported as validation."""

    def on_train_start(self, trainer: Any, callback_input: Any, control: Any) -> None:
        report.log_hparams(dataclasses.asdict(trainer.cfg))

    def on_log(self, trainer: Any, callback_input: Any, control: Any) -> None:
        metrics = {_name_of(key): value for key, value in callback_input.logs.items()}
        report.log(metrics, step=callback_input.global_step)

    def on_train_end(self, trainer: Any, callback_input: Any, control: Any) -> None:
        report.finish()


def _name_of(key: str) -> str:
    name = re.sub("^eval/(all/)?", "", key)
    return ("" if name == key else "validation/") + _COMMON_NAMES.get(name, name)
