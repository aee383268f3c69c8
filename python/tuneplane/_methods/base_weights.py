from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

import filelock
import torch.distributed as distributed

from tuneplane._methods.models import is_adapter, load_model, load_tokenizer


def base_weights(source: str, settings: dict[str, Any], trains_adapter: bool) -> str:
    """Whole weights to start from, for a framework that loads them itself.

    Another run's adapter is merged first. A new adapter keeps its base in the output, as that run may be deleted.
    """
    if not is_adapter(source) and not (trains_adapter and "TUNEPLANE_CHECKPOINT_DIR" in os.environ):
        return source
    kept = Path(os.environ["TUNEPLANE_OUT_DIR"], "base")
    # Once the processes have joined, transformers saves weights only from the first.
    has_joined = distributed.is_initialized()
    with filelock.FileLock(Path(tempfile.gettempdir(), f"base-{os.environ['NRL_RUN_ID']}.lock")):
        if not kept.is_dir() and not (has_joined and distributed.get_rank() > 0):
            partial = kept.with_suffix(".partial")
            load_model(source, settings, dtype="auto").save_pretrained(partial)
            load_tokenizer(source, settings).save_pretrained(partial)
            partial.rename(kept)
    if has_joined:
        distributed.barrier()
    return str(kept)
