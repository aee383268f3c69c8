from __future__ import annotations

from typing import Any

# Unsloth rewrites TRL's trainers as it is imported, so it must come first.
import unsloth

# isort: split
import trl

from tuneplane._methods.base_weights import base_weights
from tuneplane._methods.models import load_tokenizer, model_source
from tuneplane._methods.reference import reference_arguments
from tuneplane._methods.settings import read_settings
from tuneplane._methods.training import train
from tuneplane._methods.trl_grpo import prepare


def load(source: str, settings: dict[str, Any], seed: int) -> Any:
    lora = settings.get("lora")
    options = {
        "load_in_4bit": False,
        # Unsloth would swap in a copy of its own, and the adapter would name that as its base.
        "use_exact_model_name": True,
        "trust_remote_code": bool(settings.get("trust_remote_code")),
        **({"fast_inference": True, "max_lora_rank": (lora or {}).get("r", 16)} if settings.get("use_vllm") else {}),
        **(settings.get("model_init_kwargs") or {}),
        **(settings.get("unsloth") or {}),
    }
    weights = base_weights(source, settings, trains_adapter=bool(lora))
    model, _ = unsloth.FastLanguageModel.from_pretrained(weights, full_finetuning=not lora, **options)
    return unsloth.FastLanguageModel.get_peft_model(model, **{"random_state": seed, **lora}) if lora else model


def main() -> None:
    settings = read_settings()
    source = model_source(settings)
    # Unsloth's tokenizer may have another template than the one that an evaluation loads.
    arguments = prepare(settings, load_tokenizer(source, settings))
    loading = {**(settings.get("model_init_kwargs") or {}), **(settings.get("unsloth") or {})}
    arguments["args"].model_init_kwargs = reference_arguments({"revision": loading.get("revision")})
    train(trl.GRPOTrainer(model=load(source, settings, arguments["args"].seed), **arguments))


if __name__ == "__main__":
    main()
