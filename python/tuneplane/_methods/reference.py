"""Without an adapter to turn off, TRL loads its reference model anew, by the name that the policy came from."""

from __future__ import annotations

import logging
from typing import Any

from tuneplane._methods.base_weights import base_weights


def nameable_source(source: str, settings: dict[str, Any], config: Any) -> str:
    """A merged adapter keeps the name of its base model, so for the reference it is saved as whole weights."""
    needs_reference = config.beta and not settings.get("lora")
    return base_weights(source, settings, trains_adapter=False) if needs_reference else source


def reference_arguments(options: dict[str, Any], trainer: str = "grpo") -> dict[str, Any] | None:
    """TRL's ``model_init_kwargs``, for a policy that was loaded with these options, such as a ``revision``."""
    # TRL warns that it ignores them for a policy that is already loaded, but it does use them for the reference.
    logger = logging.getLogger(f"trl.trainer.{trainer}_trainer")
    logger.addFilter(lambda record: "`model_init_kwargs`" not in str(record.msg))
    return {key: value for key, value in options.items() if value is not None} or None
