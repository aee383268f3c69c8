from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

from tuneplane._plain import spell_non_finite


def flatten(metrics: Mapping[str, Any], prefix: str = "") -> dict[str, float | str]:
    flat: dict[str, float | str] = {}
    for key, value in metrics.items():
        name = f"{prefix.rstrip('/')}/{key}" if prefix else str(key)
        if isinstance(value, Mapping):
            flat.update(flatten(value, name))
        elif (number := _as_number(value)) is not None:
            flat[name] = number if math.isfinite(number) else spell_non_finite(number)
    return flat


def _as_number(value: Any) -> float | None:
    try:
        if isinstance(value, (list, tuple)):
            items = [number for item in value if (number := _as_number(item)) is not None]
            return sum(items) / len(items) if items and len(items) == len(value) else None
        if hasattr(value, "detach"):  # PyTorch has no mean of integers.
            return float(value.detach().float().mean()) if value.numel() else None
        if hasattr(value, "mean"):
            return float(value.mean()) if value.size else None
        return float(value) if isinstance(value, numbers.Number) else None  # type: ignore[arg-type]
    except Exception:
        return None
