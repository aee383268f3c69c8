"""What Axolotl's config names: the environment's reward function, and a plugin that brings the tasks."""

from __future__ import annotations

import functools
from typing import Any

from axolotl.common.datasets import TrainDatasetMeta
from axolotl.core.trainers.grpo.trainer import AxolotlGRPOTrainer
from axolotl.integrations.base import BasePlugin

from tuneplane._methods.reference import reference_arguments
from tuneplane._methods.training import SaveBeforeLeaving
from tuneplane._methods.trl_grpo import require_enough_tasks, warn_of_few_workers
from tuneplane.episodes import Environment
from tuneplane.integrations.huggingface import TrainerCallback
from tuneplane.integrations.trl import Scorer, task_dataset
from tuneplane.mixing import Mix


def environment(prompts: Any, completions: Any, **columns: Any) -> Any:
    return _scorer().environment(prompts, completions, **columns)


class EnvironmentPlugin(BasePlugin):  # type: ignore[misc]
    def load_datasets(self, cfg: Any, preprocess: bool = False) -> Any:
        served = Environment()
        mix = Mix(served)
        learnt, held_back = mix.hold_back(cfg.val_set_size or 0, cfg.seed)
        return TrainDatasetMeta(
            train_dataset=task_dataset(served, mix.draw(learnt, cfg.seed), False, True),
            eval_dataset=task_dataset(served, held_back, True, True) if held_back else None,
        )

    def get_training_args(self, cfg: Any) -> dict[str, Any]:
        """Axolotl accepts the last two, but does not hand them to its GRPO trainer."""
        given = cfg.to_dict()
        return {
            "disable_tqdm": True,
            "model_init_kwargs": reference_arguments({"revision": cfg.revision_of_model}),
            "chat_template_kwargs": given["trl"].get("chat_template_kwargs") or given.get("chat_template_kwargs"),
            "generation_kwargs": given["trl"].get("generation_kwargs"),
        }

    def post_trainer_create(self, cfg: Any, trainer: Any) -> None:
        # Admission refuses the keys that choose another trainer, but a plugin may choose one too.
        if type(trainer) is not AxolotlGRPOTrainer:
            raise SystemExit(f"error: {type(trainer).__name__} might count a fault as 0. Remove the plugin behind it.")
        require_enough_tasks(len(trainer.train_dataset), trainer.args, "micro_batch_size")
        warn_of_few_workers(Mix(), trainer.args)
        trainer.reward_funcs[1:] = map(_scorer().unless_faulted, trainer.reward_funcs[1:])
        for callback in (_scorer(), TrainerCallback(eval_prefix="validation"), SaveBeforeLeaving()):
            trainer.add_callback(callback)


@functools.cache
def _scorer() -> Scorer:
    return Scorer(Environment())
