from __future__ import annotations

import enum
import math
from collections import deque
from collections.abc import Mapping
from typing import Any

AS_THEY_ARE = frozenset({str, int, bool, type(None)})


def plain(value: Any, ancestors: tuple[int, ...] = ()) -> Any:
    """The value as JSON data. What has no such form becomes its text."""
    if type(value) in AS_THEY_ARE:
        return value
    if isinstance(value, enum.Enum):
        return plain(value.value, ancestors)
    if isinstance(value, float) and not math.isfinite(value):
        return spell_non_finite(value)
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if id(value) in ancestors:
        return "<cycle>"
    inside = (*ancestors, id(value))
    if isinstance(value, Mapping):
        return {_key(key): plain(item, inside) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted((plain(item, inside) for item in value), key=repr)
    if isinstance(value, (list, tuple, deque)):
        return [plain(item, inside) for item in value]
    if isinstance(value, type):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy and PyTorch values
        return plain(value.tolist(), inside)
    if hasattr(value, "model_dump"):  # Pydantic models
        return plain(_dump(value), inside)
    if hasattr(value, "__dataclass_fields__"):
        return public_state(value, ancestors)
    return str(value)


def as_argument(value: Any) -> Any:
    """The JSON that a model would send to give a tool this value, which is how a schema states a default."""
    if isinstance(value, (type, enum.Enum)):
        return plain(value)
    if hasattr(value, "model_dump"):
        return plain(_dump(value, by_alias=True, round_trip=True))
    if hasattr(value, "__dataclass_fields__"):
        import dataclasses  # Slow to import, and already loaded if there is such a value.

        return {one.name: as_argument(getattr(value, one.name)) for one in dataclasses.fields(value) if one.init}
    if isinstance(value, Mapping):
        return {_key(key): as_argument(item) for key, item in value.items()}
    return [as_argument(item) for item in value] if isinstance(value, (list, tuple)) else plain(value)


def spell_non_finite(value: float) -> str:
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def public_state(instance: Any, ancestors: tuple[int, ...] = ()) -> dict[str, Any]:
    """An object's public data attributes, those that it still shares with its class included."""
    state = {}
    for name in dir(instance):
        if name.startswith("_"):
            continue
        on_class = getattr(type(instance), name, None)
        if callable(on_class) or isinstance(on_class, property):
            continue
        state[name] = plain(getattr(instance, name, None), (*ancestors, id(instance)))
    return state


def _key(key: Any) -> str:
    return str(key.value if isinstance(key, enum.Enum) else key)


def _dump(model: Any, **options: bool) -> Any:
    try:
        return model.model_dump(**options)
    except TypeError:
        # A set of models would become a set of dicts, which cannot be hashed.
        return model.model_dump(mode="json", **options)
