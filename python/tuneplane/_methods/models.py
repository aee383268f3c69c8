from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import torch
import transformers

from tuneplane._methods.checkpoints import TRAINER_LAYOUT, Layout, input_checkpoint
from tuneplane._methods.cuda import real_gpus, require_cuda


def model_source(settings: dict[str, Any], layout: Layout = TRAINER_LAYOUT) -> str:
    """Another run's checkpoint if one is mounted, or else ``model``, in which job variables are expanded."""
    checkpoint = input_checkpoint(layout)
    source = str(checkpoint[1]) if checkpoint else os.path.expandvars(settings["model"])
    if os.environ.get("RANK", "0") == "0":
        print(f"model: {source}" + (f" (step {checkpoint[0]})" if checkpoint else ""))
    return source


def load_tokenizer(source: str, settings: dict[str, Any]) -> Any:
    options = _hub_options(source, settings)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, padding_side="left", **options)
    except (OSError, ValueError) as error:
        advice = 'Check "model" in config.yaml. A gated model needs "tp secret set HF_TOKEN".'
        raise SystemExit(f"error: {source} cannot be loaded. {advice}\n{error}") from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    if settings.get("chat_template"):
        tokenizer.chat_template = _read_template(settings["chat_template"])
    return tokenizer


def load_model(source: str, settings: dict[str, Any], **options: Any) -> Any:
    """A LoRA checkpoint is merged into its base model."""
    options = {**options, **(settings.get("model_init_kwargs") or {}), **_hub_options(source, settings)}
    if not is_adapter(source):
        return transformers.AutoModelForCausalLM.from_pretrained(source, **options)
    import peft

    # An adapter that began from another run's weights keeps them beside it, as that run may be deleted.
    kept = Path(source).parent / "base"
    config = peft.PeftConfig.from_pretrained(source)
    base_source = str(kept) if kept.is_dir() else config.base_model_name_or_path
    if config.revision:
        options["revision"] = config.revision
    base = transformers.AutoModelForCausalLM.from_pretrained(base_source, **options)
    merged = peft.PeftModel.from_pretrained(base, source).merge_and_unload()
    return merged.requires_grad_(True)


def is_adapter(source: str) -> bool:
    return Path(source, "adapter_config.json").exists()


def has_gpu() -> bool:
    """A job that holds real GPUs never falls back on the CPU."""
    if real_gpus():
        require_cuda()
    return bool(torch.cuda.is_available())


def _hub_options(source: str, settings: dict[str, Any]) -> dict[str, Any]:
    revision = None if os.path.isdir(source) else (settings.get("model_init_kwargs") or {}).get("revision")
    return {
        "trust_remote_code": bool(settings.get("trust_remote_code")),
        **({"revision": revision} if revision else {}),
    }


def _read_template(name: str) -> str:
    if Path(name).is_file():
        return Path(name).read_text(encoding="utf-8")
    import trl

    shipped = Path(trl.__file__).parent / "chat_templates" / f"{name}.jinja"
    if not shipped.is_file():
        raise SystemExit(
            f'error: the chat_template "{name}" is neither a file of the experiment nor one of {shipped.parent}.'
        )
    return shipped.read_text(encoding="utf-8")
