"""Puts a NeMo-RL checkpoint's Hugging Face weights and its tokenizer into one folder."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path

from tuneplane._methods.checkpoints import input_checkpoint


def tokenizer_beside(weights: Path) -> Path:
    """Of ``policy/weights/model/consolidated``, it is ``policy/tokenizer``."""
    return weights.parents[2] / "tokenizer"


def main() -> None:
    checkpoint = input_checkpoint(json.loads(sys.argv[1])["checkpoints"])
    if checkpoint is None:
        raise SystemExit("error: name the run to export with --run-id.")
    step, weights = checkpoint
    into = os.environ.get("TUNEPLANE_DATASET_OUT_DIR") or Path(os.environ["TUNEPLANE_OUT_DIR"], "model")
    for part in (tokenizer_beside(weights), weights):
        shutil.copytree(part, into, dirs_exist_ok=True)
    print(f"export: wrote step {step} to {into}")


if __name__ == "__main__":
    main()
