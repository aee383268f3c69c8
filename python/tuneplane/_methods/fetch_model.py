"""Downloads a model's weights and tokenizer into the Hugging Face cache, without running any of it."""

from __future__ import annotations

import os
import sys

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "*.py"]


def main(model: str) -> None:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        return
    if os.path.exists(model):
        return
    try:
        # Folders hold the same weights in other formats.
        folder = snapshot_download(model, allow_patterns=[*_SMALL_FILES, "*.safetensors"], ignore_patterns=["*/*"])
        if not any(name.endswith(".safetensors") for name in os.listdir(folder)):
            snapshot_download(model, allow_patterns=["pytorch_model*.bin"])
        print(f"cache: {model} is in your cache")
    except Exception as error:
        print(f"cache: {model} could not be fetched beforehand ({type(error).__name__}), so that is left to the job")


if __name__ == "__main__":
    main(sys.argv[1])
