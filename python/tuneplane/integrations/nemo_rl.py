"""Sends what NeMo-RL logs to the run. In a script of your own, call ``report_metrics()`` before training starts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tuneplane import report


def report_metrics() -> None:
    """NeMo-RL's config has no place for another logger, so this wraps the one that feeds all of its own."""
    from nemo_rl.utils.logger import Logger

    log_metrics, log_hyperparams = Logger.log_metrics, Logger.log_hyperparams

    def log_metrics_too(
        logger: Any,
        metrics: Mapping[str, Any],
        step: int,
        prefix: str | None = "",
        step_metric: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        # What has a step_metric, such as GPU samples, counts in something other than training steps.
        if step_metric is None:
            report.log(metrics, step=step, prefix=prefix or "")
        return log_metrics(logger, metrics, step, prefix, step_metric, *args, **kwargs)

    def log_hyperparams_too(logger: Any, params: Mapping[str, Any]) -> Any:
        report.log_hparams(params)
        return log_hyperparams(logger, params)

    Logger.log_metrics, Logger.log_hyperparams = log_metrics_too, log_hyperparams_too
