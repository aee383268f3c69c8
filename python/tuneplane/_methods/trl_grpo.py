from __future__ import annotations

import importlib
from typing import Any

import trl

from tuneplane._chat.tokens import require_chat_template
from tuneplane._methods.models import load_tokenizer, model_source
from tuneplane._methods.reference import nameable_source, reference_arguments
from tuneplane._methods.settings import read_settings
from tuneplane._methods.training import train, trainable, trainer_config
from tuneplane.episodes import Environment
from tuneplane.integrations.trl import grpo_arguments
from tuneplane.mixing import Mix


def prepare(settings: dict[str, Any], tokenizer: Any) -> dict[str, Any]:
    """All of a ``GRPOTrainer``'s arguments but the model."""
    environment = Environment()
    mix = Mix(environment)
    require_chat_template(tokenizer, needs_tools=mix.has_tools)
    group = settings.get("num_generations_eval") or settings.get("num_generations", 8)
    config = trainer_config(trl.GRPOConfig, settings, per_device_eval_batch_size=group)
    rewards = [_import(entry) for entry in settings.get("reward_funcs") or []]
    glue = grpo_arguments(
        environment, validation=settings.get("validation") or 0, seed=config.seed, reward_funcs=rewards
    )
    require_enough_tasks(len(glue["train_dataset"]), config, "per_device_train_batch_size")
    warn_of_few_workers(mix, config)
    return {"args": config, "processing_class": tokenizer, **glue}


def require_enough_tasks(tasks: int, config: Any, batch_key: str) -> None:
    per_step = config.generation_batch_size // config.num_generations
    if tasks < per_step:
        raise SystemExit(
            f"error: a step draws {per_step} tasks, and there are {tasks} to learn from. "
            f"Lower {batch_key} or gradient_accumulation_steps, or raise num_generations."
        )


def warn_of_few_workers(mix: Mix, config: Any) -> None:
    """In a mix, whether a step fits depends on what it draws, so the refusal may come late."""
    for member in mix.members if len(mix.members) > 1 else []:
        if member.max_workers and member.max_workers < config.generation_batch_size and config.process_index == 0:
            print(
                f"warning: a step has {config.generation_batch_size} rollouts, and the run fails if more than "
                f"{member.max_workers} are of {member.ref}. Push it with a higher max_workers.",
                flush=True,
            )


def _import(entry: str) -> Any:
    module, name = entry.split(":")
    return getattr(importlib.import_module(module), name)


def main() -> None:
    settings = read_settings()
    source = model_source(settings)
    arguments = prepare(settings, load_tokenizer(source, settings))
    config = arguments["args"]
    config.model_init_kwargs = reference_arguments(settings.get("model_init_kwargs") or {})
    train(trl.GRPOTrainer(**trainable(nameable_source(source, settings, config), settings, config), **arguments))


if __name__ == "__main__":
    main()
