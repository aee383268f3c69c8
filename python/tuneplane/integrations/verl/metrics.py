"""verl takes no logger from outside, so its ``file`` logger is followed."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tuneplane import report

_POLL_S = 1.0


@contextmanager
def forwarding_metrics(path: Path) -> Iterator[None]:
    """Reports what a verl that is started inside logs to ``path``."""
    os.environ["VERL_FILE_LOGGER_PATH"] = str(path)
    path.touch()
    has_ended = threading.Event()
    follower = threading.Thread(target=_follow, args=(path, has_ended))
    follower.start()
    try:
        yield
    finally:
        has_ended.set()
        follower.join()


def _follow(path: Path, has_ended: threading.Event) -> None:
    unfinished, is_last = b"", False
    with path.open("rb") as file:
        while not is_last:
            is_last = has_ended.wait(_POLL_S)
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            for entry in map(json.loads, lines):
                report.log(_with_common_names(entry["data"]), step=entry["step"])


def _with_common_names(metrics: dict[str, Any]) -> dict[str, Any]:
    # The file spells NaN and infinity as null.
    named = {key: float("nan") if value is None else value for key, value in metrics.items()}
    if "critic/score/mean" in named:
        named["reward"] = named["critic/score/mean"]
    # "mean@N" is over the tasks with N scored rollouts, and faults can leave some with fewer.
    means = {int(key.split("@")[1]): value for key, value in named.items() if "/environment/reward/mean@" in key}
    if means:
        named["validation/reward"] = means[max(means)]
    return named
