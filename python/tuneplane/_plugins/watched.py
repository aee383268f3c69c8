from __future__ import annotations

from typing import Any, Callable

_BY_KEY = ("__getitem__", "get", "pop", "setdefault")
_WHOLE = ("__iter__", "items", "values", "copy", "__repr__", "__eq__")


def watched(mapping: dict[str, Any], label: str, reads: set[str]) -> dict[str, Any]:
    """A copy that notes which of its keys are read. To its reader it is a dict, also once pickled."""

    def noting(name: str) -> Callable[..., Any]:
        def method(self: dict[str, Any], *arguments: Any) -> Any:
            reads.add(f"{label}.{arguments[0] if name in _BY_KEY else '*'}")
            return getattr(dict, name)(self, *arguments)

        return method

    methods = {name: noting(name) for name in _BY_KEY + _WHOLE}
    methods["__reduce_ex__"] = lambda self, _protocol: (dict, (list(self.items()),))
    copy: dict[str, Any] = type("dict", (dict,), methods)(mapping)
    return copy
