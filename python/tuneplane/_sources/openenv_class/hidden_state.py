"""Reads what an instance holds after its reset, to tell apart tasks that open with the same words."""

from __future__ import annotations

import enum
import types
from collections.abc import Iterator, Mapping
from typing import Any

from tuneplane._plain import plain

_DEPTH = 5
#: A generator that was seeded is no task yet, and the MCP machinery is the same for every task.
_NOT_THE_TASK = {"random", "numpy", "fastmcp", "mcp", "logging", "asyncio", "threading"}
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType)


def hidden_state(environment: Any) -> dict[str, str]:
    """Its values, as text, by their paths."""
    return dict(_values(vars(environment), "", _DEPTH))


def _values(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if value is None or isinstance(value, (str, bytes, int, float, enum.Enum)) or hasattr(value, "tolist"):
        yield path, repr(plain(value))
    elif depth == 0 or isinstance(value, _CODE) or type(value).__module__.partition(".")[0] in _NOT_THE_TASK:
        return
    elif isinstance(value, (list, tuple, set, frozenset)):
        items = [repr(list(_values(item, "", depth - 1))) for item in value]
        yield path, repr(items if isinstance(value, (list, tuple)) else sorted(items))
    else:
        members = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
        for name, member in members.items():
            yield from _values(member, f"{path}.{name}", depth - 1)
