from __future__ import annotations

import importlib
import os
from typing import Any

from axolotl.cli.config import load_cfg
from axolotl.integrations.base import PluginManager
from axolotl.train import train
from axolotl.utils.dict import DictDefault

from tuneplane._chat.tokens import require_chat_template
from tuneplane._methods.base_weights import base_weights
from tuneplane._methods.checkpoints import TRAINER_LAYOUT, whole_checkpoints
from tuneplane._methods.models import has_gpu, load_tokenizer, model_source
from tuneplane._methods.settings import read_settings
from tuneplane.mixing import Mix

_GLUE = "tuneplane._methods.axolotl_plugin"
_OWN_KEYS = ("model", "validation", "eval", "chat_template", "plugin_args")


def axolotl_config(settings: dict[str, Any], base_model: str, chat_template: str) -> dict[str, Any]:
    output = os.environ["TUNEPLANE_OUT_DIR"]
    saved = whole_checkpoints(output, TRAINER_LAYOUT)
    trl = {"num_generations": 8, "max_completion_length": 512, **(settings.get("trl") or {})}
    return {
        **_defaults(settings, trl["num_generations"]),
        **(settings.get("plugin_args") or {}),
        **{key: value for key, value in settings.items() if key not in _OWN_KEYS},
        "rl": "grpo",
        "base_model": base_model,
        "chat_template": "jinja",
        "chat_template_jinja": chat_template,
        # The plugin brings the tasks, but a config must name a dataset.
        "datasets": [{"path": "environment"}],
        "val_set_size": settings.get("validation") or 0,
        "plugins": [f"{_GLUE}.EnvironmentPlugin", *(settings.get("plugins") or [])],
        "output_dir": output,
        "resume_from_checkpoint": str(saved[max(saved)]) if saved else None,
        "trl": {
            **trl,
            "rollout_func": "tuneplane.integrations.trl.rollout_func",
            "reward_funcs": [f"{_GLUE}.environment", *(trl.get("reward_funcs") or [])],
        },
    }


def _defaults(settings: dict[str, Any], group: int) -> dict[str, Any]:
    defaults: dict[str, Any] = {"seed": 42, "learning_rate": 1e-6, "logging_steps": 1, "eval_batch_size": group}
    # The signal that stops a job would kill a loader's worker, and with it the trainer before it has saved.
    defaults["dataloader_num_workers"] = 0
    if not settings.keys() & {"micro_batch_size", "batch_size"}:
        defaults["micro_batch_size"] = group
    if not settings.keys() & {"save_strategy", "saves_per_epoch"}:
        defaults["save_steps"] = 50
    if settings.get("validation") and not settings.keys() & {"eval_strategy", "evals_per_epoch"}:
        defaults["eval_steps"] = settings.get("save_steps", 50)
    return defaults if has_gpu() else {**defaults, "bf16": False, "fp16": False}


def _require_function(name: str) -> None:
    """Axolotl would take a name that it cannot import for a reward model, and look for it on the Hub."""
    module, function = name.rsplit(".", 1)
    try:
        getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise SystemExit(f"error: trl.reward_funcs names {name}: {error}. Correct config.yaml.") from None


def main() -> None:
    settings = read_settings()
    for name in (settings.get("trl") or {}).get("reward_funcs") or []:
        _require_function(name)
    source = model_source(settings)
    revision = settings.get("revision_of_model") or settings.get("model_revision")
    loading = {**settings, "model_init_kwargs": {"revision": revision}}
    tokenizer = load_tokenizer(source, loading)
    require_chat_template(tokenizer, needs_tools=Mix().has_tools)
    base_model = base_weights(source, loading, trains_adapter=bool(settings.get("adapter")))
    try:
        cfg = load_cfg(DictDefault(axolotl_config(settings, base_model, tokenizer.get_chat_template())))
    except ValueError as error:
        raise SystemExit(f"error: Axolotl refuses config.yaml. {error}") from None
    train(cfg=cfg, dataset_meta=PluginManager.get_instance().load_datasets(cfg, preprocess=False))


if __name__ == "__main__":
    main()
