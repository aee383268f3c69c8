"""Lets a job of several processes exit."""

from __future__ import annotations

import atexit
import gc

from torch import distributed


def outlive_the_model() -> None:
    """Keeps the default process group until exit, and until after the model is freed.

    Freeing the group waits for Gloo's threads, which may need the GIL. Python's own reference gives the GIL up
    meanwhile. DistributedDataParallel's does not, so the process can hang if that reference is the last.
    """
    if not distributed.is_initialized():
        return
    held = [distributed.group.WORLD]

    def release() -> None:
        gc.collect()
        held.clear()

    atexit.register(release)
