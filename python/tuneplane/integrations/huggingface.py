from __future__ import annotations

import re
from typing import Any

import transformers

from tuneplane import report
from tuneplane._reporting.quietly import quietly


class TrainerCallback(transformers.TrainerCallback):  # type: ignore[misc]
    """Reports a Hugging Face ``Trainer``'s arguments and logs, from the first process only.

    ``Trainer(..., callbacks=[report.TrainerCallback()])``
    """

    def __init__(self, monitor_hardware: bool = True, prefix: str = "", eval_prefix: str | None = None) -> None:
        """With ``eval_prefix="validation"``, ``eval_loss`` is reported as ``validation/loss``."""
        self._prefix = prefix
        self._eval_prefix = eval_prefix

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            with quietly():
                report.log_hparams(args.to_dict())

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if state.is_world_process_zero and logs:
            if self._eval_prefix:
                logs = {re.sub("^eval_", f"{self._eval_prefix}/", key): value for key, value in logs.items()}
            report.log(logs, step=state.global_step, prefix=self._prefix)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        report.finish()
