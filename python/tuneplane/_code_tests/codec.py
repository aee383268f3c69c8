"""Turns values into JSON and back. Whatever it is given to decode, it builds only values that compare honestly.

Pickle would not do, even with a list of allowed classes, because a pickle can set attributes on those classes.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import enum
import importlib
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, Callable

_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, collections.deque)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (collections.Counter, collections.OrderedDict, dict)}
_TYPES = {kind.__name__: kind for kind in (bool, int, float, complex, str, bytes, list, tuple, set, frozenset, dict)}
_DAY = ("year", "month", "day")
_TIME = ("hour", "minute", "second", "microsecond", "tzinfo")
# Each of these is rebuilt by calling its class with the parts. A subclass comes before its base.
_PARTS: dict[str, Callable[[Any], list[Any]]] = {
    "builtins.bytes": lambda value: [list(value)],
    "builtins.bytearray": lambda value: [list(value)],
    "builtins.complex": lambda value: [value.real, value.imag],
    "builtins.range": lambda value: [value.start, value.stop, value.step],
    "builtins.slice": lambda value: [value.start, value.stop, value.step],
    "decimal.Decimal": lambda value: [str(value)],
    "fractions.Fraction": lambda value: [value.numerator, value.denominator],
    "datetime.datetime": lambda value: [getattr(value, part) for part in _DAY + _TIME],
    "datetime.date": lambda value: [getattr(value, part) for part in _DAY],
    "datetime.time": lambda value: [getattr(value, part) for part in _TIME],
    "datetime.timedelta": lambda value: [value.days, value.seconds, value.microseconds],
    "pathlib.Path": lambda value: [str(value)],
    "datetime.timezone": lambda value: [value.utcoffset(None)],
}
# Python refuses to read an integer of thousands of decimal digits.
_MOST_DECIMAL_BITS = 2000
_KEYS: type = type({}.keys())
# The tests and the prefix run as this module. The reply's own classes belong to another, and stay in its process.
SHARED_MODULE = "__main__"


class Codec:
    def __init__(self, remote: Callable[[int], Any], number_of: Callable[[object], int | None]) -> None:
        #: Where the classes that the prefix defines are found.
        self.namespace: dict[str, Any] = {}
        #: Told of an object that the other process could do nothing with.
        self.on_unusable: Callable[[object], None] = lambda _value: None
        self._remote = remote
        self._number_of = number_of
        self._lent: dict[int, Any] = {}
        self._borrowed: dict[int, Any] = {}
        self._error_classes: dict[str, type[Exception]] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, str, float):
            return value
        if kind.__module__ == SHARED_MODULE and issubclass(kind, enum.Enum):
            return ["member", kind.__name__, value.name, self.encode(value.value)]
        if kind.__module__ == SHARED_MODULE and issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return ["named tuple", kind.__name__, *map(self.encode, value)]
        if kind is collections.defaultdict and value.default_factory in _TYPES.values():
            return ["defaultdict", self.encode(value.default_factory), self.encode(dict(value))]
        if issubclass(kind, int):
            return int.__int__(value) if int.bit_length(value) < _MOST_DECIMAL_BITS else ["int", hex(value)]
        if issubclass(kind, (str, float)):
            return str.__str__(value) if issubclass(kind, str) else float.__float__(value)
        for name, base in _COLLECTIONS.items():
            if issubclass(kind, base):
                return [name, *map(self.encode, value)]
        for name, base in _MAPPINGS.items():
            if issubclass(kind, base):
                return [name, *([self.encode(key), self.encode(item)] for key, item in value.items())]
        return self._encode_other(value)

    def decode(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        tag, *parts = data
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](map(self.decode, parts))
        if tag in _MAPPINGS:
            return _MAPPINGS[tag]({self.decode(key): self.decode(item) for key, item in parts})
        if tag in _PARTS:
            module, name = tag.split(".")
            return getattr(importlib.import_module(module), name)(*map(self.decode, parts))
        decoders: dict[str, Callable[..., Any]] = {
            "int": lambda digits: int(digits, 16),
            "array": lambda items: importlib.import_module("numpy").array(self.decode(items)),
            "type": _TYPES.__getitem__,
            "member": self._member,
            "named tuple": self._named_tuple,
            "defaultdict": lambda name, items: collections.defaultdict(_TYPES[name[1]], self.decode(items)),
            "keys": lambda *keys: dict.fromkeys(map(self.decode, keys)).keys(),
            "error class": self._error_class,
            "instance": self._instance,
            "yours": self._lent.__getitem__,
            "mine": lambda number: self._borrowed.setdefault(number, self._remote(number)),
        }
        return decoders[tag](*parts)

    def encode_error(self, error: Exception) -> list[Any]:
        return [_lineage(type(error)), self.encode(error.args)]

    def decode_error(self, data: list[Any]) -> Exception:
        kind = self._error_class(*data[0])
        error = kind.__new__(kind)
        error.args = self.decode(data[1])
        # This fills in fields such as `errno`. The constructor of another class may want other arguments.
        if kind.__module__ == "builtins":
            with contextlib.suppress(TypeError):
                kind.__init__(error, *error.args)
        return error

    def _encode_other(self, value: Any) -> Any:
        if (number := self._number_of(value)) is not None:
            return ["yours", number]
        if isinstance(value, type) and issubclass(value, Exception):
            return ["error class", *_lineage(value)]
        if isinstance(value, type) and value in _TYPES.values():
            return ["type", value.__name__]
        for tag, parts_of in _PARTS.items():
            if _is_a(value, tag):
                return [tag, *map(self.encode, parts_of(value))]
        if isinstance(value, _KEYS):
            return ["keys", *map(self.encode, list(value))]  # type: ignore[call-overload]
        if _is_a(value, "numpy.generic"):
            return self.encode(value.item())
        if _is_a(value, "numpy.ndarray"):
            return ["array", self.encode(value.tolist())]
        if type(value).__module__ == SHARED_MODULE and hasattr(value, "__dict__") and not callable(value):
            return ["instance", type(value).__name__, self.encode(vars(value))]
        if not (callable(value) or isinstance(value, Iterator) or type(value) is object):
            self.on_unusable(value)
        self._lent[id(value)] = value
        return ["mine", id(value)]

    def _member(self, name: str, member: str, value: Any) -> Any:
        kind = self.namespace.get(name)
        return kind[member] if isinstance(kind, enum.EnumMeta) else self.decode(value)

    def _named_tuple(self, name: str, *items: Any) -> Any:
        kind = self.namespace.get(name)
        is_shared = isinstance(kind, type) and issubclass(kind, tuple) and kind.__module__ == SHARED_MODULE
        return tuple.__new__(kind if is_shared else tuple, map(self.decode, items))  # type: ignore[arg-type]

    def _instance(self, name: str, encoded: Any) -> Any:
        kind, fields = self.namespace.get(name), self.decode(encoded)
        if not isinstance(kind, type) or kind.__module__ != SHARED_MODULE:
            return SimpleNamespace(**fields)
        instance: Any = object.__new__(kind)
        # A field must not stand in for a method that the tests rely on.
        vars(instance).update({key: item for key, item in fields.items() if not callable(getattr(kind, key, None))})
        return instance

    def _error_class(self, name: str, *bases: str) -> type[Exception]:
        """A class of the reply's own becomes an empty one of that name, so it is never one that skips a test."""
        for known in (vars(builtins).get(name), self.namespace.get(name)):
            is_error = isinstance(known, type) and issubclass(known, Exception)
            if is_error and known.__module__ in ("builtins", SHARED_MODULE):
                return known  # type: ignore[return-value]
        if name not in self._error_classes:
            self._error_classes[name] = type(name, (self._error_class(*bases),), {})
        return self._error_classes[name]


def refill(original: Any, changed: Any) -> None:
    """Gives an argument the content that the other process left in its copy."""
    if isinstance(original, (list, bytearray, collections.deque)):
        original.clear()
        original.extend(changed)
    elif isinstance(original, (dict, set)):
        original.clear()
        original.update(changed)
    elif type(original).__module__ == SHARED_MODULE and type(changed) is type(original):
        vars(original).update(vars(changed))
    elif _is_a(original, "numpy.ndarray"):
        original[...] = changed


def _is_a(value: object, path: str) -> bool:
    module, name = path.split(".")
    return issubclass(type(value), getattr(sys.modules.get(module), name, ()))


def _lineage(kind: type) -> list[str]:
    return [base.__name__ for base in kind.__mro__ if issubclass(base, Exception)]
