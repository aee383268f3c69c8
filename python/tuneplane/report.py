"""Reports metrics, hyperparameters and samples to the run that this process belongs to.

Nothing here raises or waits for the network during training, and without a job token nothing here does anything::

    from tuneplane import report

    report.init(hparams={"lr": 1e-5})
    report.log({"loss": loss, "reward": {"mean": 0.4}}, step=step)
    report.finish()
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

from tuneplane._plain import plain
from tuneplane._reporting.metrics import flatten
from tuneplane._reporting.quietly import quietly
from tuneplane._reporting.sender import current_sender, flush_sender

_next_step = 0.0


def enabled() -> bool:
    """Whether reports go anywhere."""
    variables = os.environ
    is_bound = bool(variables.get("TUNEPLANE_JOB_TOKEN") and variables.get("TUNEPLANE_JOB_ENDPOINT"))
    return is_bound and variables.get("TUNEPLANE_JOB_ENABLED") != "0"


def init(*, hparams: Any = None, monitor_hardware: bool = True, monitor_interval: float | None = None) -> bool:
    """Records ``hparams``, and returns ``enabled()``. The other functions work without it.

    The two ``monitor`` arguments are accepted for scripts that pass them. Hardware is sampled from outside the job.
    """
    if hparams is not None:
        log_hparams(hparams)
    return enabled()


def log(metrics: Mapping[str, Any], step: Any = None, prefix: str = "") -> None:
    """Nested keys are joined with "/", arrays are averaged, and what is no number is left out.

    NaN and infinity are kept. Without ``step``, it is one more than the last.
    """
    global _next_step
    if not enabled():
        return
    with quietly():
        at = _next_step if step is None else _as_step(step)
        _next_step = at + 1
        values = flatten(metrics, prefix)
        if values:
            current_sender().append({"type": "metrics", "step": at, "time": time.time(), "values": values})


def log_hparams(params: Any) -> None:
    """Takes a mapping, a dataclass or an ``argparse.Namespace``. Later values replace earlier ones."""
    if not enabled():
        return
    with quietly():
        values = plain(params)
        current_sender().append(
            {"type": "hparams", "values": values if isinstance(values, dict) else plain(vars(params))}
        )


def log_samples(samples: Iterable[Any] | Mapping[str, Any], step: Any = None) -> None:
    """Records examples to read later, such as ``{"prompt": ..., "response": ..., "reward": ...}``."""
    if not enabled():
        return
    with quietly():
        at = None if step is None else _as_step(step)
        for sample in [samples] if isinstance(samples, (Mapping, str)) else samples:
            current_sender().append({"type": "sample", "step": at, "sample": plain(sample)})


def finish() -> None:
    """Waits a few seconds for delivery. It is called at exit, and in a job nothing is lost without it."""
    with quietly():
        flush_sender()


def _as_step(step: Any) -> float:
    if not abs(float(step)) < 2**53:
        raise ValueError("a step must be a number below 2**53")
    return float(step)


def __getattr__(name: str) -> Any:
    """``report.TrainerCallback`` needs transformers, so it is imported only when asked for."""
    if name != "TrainerCallback":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tuneplane.integrations.huggingface import TrainerCallback

    return TrainerCallback
