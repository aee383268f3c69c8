from __future__ import annotations

import os
import sys

from .changes import Changes
from .exits import ExitWatch
from .imports import ImportGuard


def install(folder: str, installed: list[str]) -> None:
    changes = Changes(os.path.join(folder, "changes"))
    watch = ExitWatch(changes)
    sys.meta_path.insert(0, ImportGuard(changes, installed, watch.watch_outcomes))
    watch.install()
