from __future__ import annotations

from typing import Any

import transformers

from tuneplane import report
from tuneplane._reporting.quietly import quietly


class TrainerCallback(transformers.TrainerCallback):  # type: ignore[misc]
    """Reports a Hugging Face ``Trainer``'s arguments and logs, from the first process only.

    ``Trainer(..., callbacks=[report.TrainerCallback()])``
    """

    def __init__(self, monitor_hardware: bool = True, prefix: str = "") -> None:
        self._prefix = prefix

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            with quietly():
                report.log_hparams(args.to_dict())

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if state.is_world_process_zero and logs:
            report.log(logs, step=state.global_step, prefix=self._prefix)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        report.finish()
