"""Writes a checkpoint as a plain Hugging Face model: safetensors, config and tokenizer, with any LoRA merged."""

from __future__ import annotations

import os
from pathlib import Path

from tuneplane._methods.models import load_model, load_tokenizer, model_source
from tuneplane._methods.settings import read_settings


def main() -> None:
    # As a --then step it has as many nodes as the training had.
    if os.environ.get("TUNEPLANE_CLUSTER_NODE_RANK", "0") != "0":
        return
    settings = read_settings()
    source = model_source(settings, settings["checkpoints"])
    into = os.environ.get("TUNEPLANE_DATASET_OUT_DIR") or Path(os.environ["TUNEPLANE_OUT_DIR"], "model")
    model = load_model(source, settings, dtype="auto")
    # Training turns the cache off, and generation is slow without it.
    model.config.use_cache = True
    model.save_pretrained(into)
    load_tokenizer(source, settings).save_pretrained(into)
    print(f"export: wrote {into}")


if __name__ == "__main__":
    main()
