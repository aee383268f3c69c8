"""What the methods that build on the Hugging Face ``Trainer`` share."""

from __future__ import annotations

import dataclasses
import os
import signal
from pathlib import Path
from typing import Any

import torch
import transformers

from tuneplane._methods.checkpoints import TRAINER_LAYOUT, whole_checkpoints
from tuneplane._methods.models import has_gpu, load_model
from tuneplane._methods.process_group import outlive_the_model


def trainer_config(config_class: Any, settings: dict[str, Any], **defaults: Any) -> Any:
    """Admission has checked the keys. Those that the framework does not have are the method's own."""
    fields = {field.name for field in dataclasses.fields(config_class)} - {"model_init_kwargs"}
    defaults |= {"logging_steps": 1, "save_steps": 50, "report_to": "none", "disable_tqdm": True}
    if not has_gpu():
        recomputing = "activation_checkpointing" if "activation_checkpointing" in fields else "gradient_checkpointing"
        defaults |= {"use_cpu": True, "bf16": False, recomputing: False}
    elif settings.get("fp16") or not torch.cuda.is_bf16_supported(including_emulation=False):
        defaults |= {"bf16": False}
    if settings.get("validation"):
        defaults |= {"eval_strategy": "steps", "eval_steps": settings.get("save_steps", 50)}
    chosen = {key: value for key, value in settings.items() if key in fields}
    try:
        return config_class(**{**defaults, **chosen, "output_dir": os.environ["TUNEPLANE_OUT_DIR"]})
    except (TypeError, ValueError) as error:
        raise SystemExit(f"error: {error} Correct config.yaml.") from None


def trainable(source: str, settings: dict[str, Any], config: Any) -> dict[str, Any]:
    """A trainer's ``model`` and ``peft_config``."""
    # Updates as small as a usual learning rate's vanish in 16-bit weights, unless those are frozen.
    model = load_model(source, settings, dtype="auto" if settings.get("lora") and has_gpu() else torch.float32)
    if not settings.get("lora"):
        return {"model": model}
    import peft

    if "TUNEPLANE_CHECKPOINT_DIR" in os.environ and config.should_save:
        model.save_pretrained(Path(config.output_dir, "base"))
    # The adapter records its base's revision, since a run that goes on from it may not name one.
    revision = (settings.get("model_init_kwargs") or {}).get("revision")
    lora = {"task_type": "CAUSAL_LM", "target_modules": "all-linear", "revision": revision, **settings["lora"]}
    return {"model": model, "peft_config": peft.LoraConfig(**lora)}


def train(trainer: Any) -> None:
    """Goes on from the latest whole checkpoint in the output, which a resumed run has."""
    saved = whole_checkpoints(trainer.args.output_dir, TRAINER_LAYOUT)
    trainer.add_callback(SaveBeforeLeaving())
    trainer.train(resume_from_checkpoint=str(saved[max(saved)]) if saved else None)
    trainer.accelerator.end_training()


class SaveBeforeLeaving(transformers.TrainerCallback):  # type: ignore[misc]
    """Saves after the last step, and after the step in which the job is told to stop."""

    def __init__(self) -> None:
        self._is_stopping = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_stopping", True))
        # Axolotl ends the process group by itself, and this callback is all that it shares with TRL's methods.
        outlive_the_model()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        from accelerate.utils import gather_object

        # The signal reaches the processes at different moments, and they must all save the same step.
        if any(gather_object([self._is_stopping])):
            control.should_training_stop, control.should_evaluate = True, False
        if control.should_training_stop:
            control.should_save = True
