"""Turns JSON arguments into the values that a tool's annotations ask for.

The episode server has already validated them. A builder checks a value's form again only so that a union can tell
which of its members the value is.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Union

from tuneplane._plugins.faults import is_fault

_MOST_UNION_VALUES = 100_000
_MOST_HASHED_VALUES = 10_000


class Work:
    """The slow steps taken for one argument. They are bounded, or a model could run a call into its timeout."""

    def __init__(self) -> None:
        #: What unions made of each value so far. Without it, nested unions would take exponential time.
        self.outcomes: dict[tuple[int, int], Any] = {}
        self.union_values = 0
        #: Numbers can be chosen to have one hash, and a set of those takes quadratic time to build.
        self.hashed_values = 0

    def add(self, union_values: int = 0, hashed_values: int = 0) -> None:
        self.union_values += union_values
        self.hashed_values += hashed_values
        if self.union_values > _MOST_UNION_VALUES or self.hashed_values > _MOST_HASHED_VALUES:
            raise TooManyValues


class TooManyValues(Exception):
    """It is no Refused, since a union must not go on to its next member."""


class Place(NamedTuple):
    """Where a value lies in one call's arguments."""

    path: str
    work: Work

    def at(self, key: str | int) -> Place:
        step = f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
        return Place(self.path + step, self.work)


Builder = Callable[[Any, Place], Any]
Json = Union[str, int, float, bool, None, list[Any], dict[str, Any]]


class Refused(Exception):
    """The model's mistake, in words that it can act on."""

    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(f'The argument "{place.path}" is not valid: {reason}')


class Mismatch(Refused):
    """The value has another type's form."""


class Member(NamedTuple):
    """One of a union's types."""

    build: Builder
    #: Members with a lower rank are tried first.
    rank: int
    #: The keys that it knows, if it is an object with fields.
    keys: frozenset[str]


def unchanged(value: Json, _place: Place) -> Json:
    return value


def scalar(kind: type) -> Builder:
    def build(value: Any, place: Place) -> Any:
        if type(value) is kind:
            return value
        # JSON does not tell 2.0 from 2, or 1e21 from an integer.
        is_whole = type(value) is float and value.is_integer()
        _require((kind is float and type(value) is int) or (kind is int and is_whole), place, kind.__name__)
        return construct(place, lambda: kind(value))

    return build


def choice(options: Sequence[tuple[Json, Any]]) -> Builder:
    """Each option is its JSON form and the value that it stands for."""

    def build(value: Json, place: Place) -> Any:
        for spelt, option in options:
            if spelt == value and isinstance(spelt, bool) == isinstance(value, bool):
                return option
        raise Mismatch(place, f"it must be one of {json.dumps([spelt for spelt, _ in options])}.")

    return build


def collection(make: Callable[[list[Any]], Any], item: Builder) -> Builder:
    def build(value: Any, place: Place) -> Any:
        _require(isinstance(value, list), place, "array")
        if make in (set, frozenset):
            place.work.add(hashed_values=len(value))
        items = [item(one, place.at(index)) for index, one in enumerate(value)]
        return construct(place, lambda: make(items))

    return build


def positions(make: Callable[[list[Any]], Any], builders: Sequence[Builder], least: int) -> Builder:
    def build(value: Any, place: Place) -> Any:
        _require(isinstance(value, list) and least <= len(value) <= len(builders), place, "array of another length")
        items = [builders[index](one, place.at(index)) for index, one in enumerate(value)]
        return construct(place, lambda: make(items))

    return build


def mapping(make: Callable[[dict[Any, Any]], Any], key: Builder, item: Builder) -> Builder:
    def build(value: Any, place: Place) -> Any:
        _require(isinstance(value, dict), place, "object")
        return make({key(name, place.at(name)): item(one, place.at(name)) for name, one in value.items()})

    return build


def key_from_text(key: Builder) -> Builder:
    """JSON's keys are strings, so the key 3 comes as "3"."""

    def build(name: str, place: Place) -> Any:
        try:
            return key(name, place)
        except Mismatch:
            place.work.add(hashed_values=1)
            return key(construct(place, lambda: json.loads(name)), place)

    return build


def record(make: Callable[..., Any], builders: Mapping[str, Builder], required: Sequence[str]) -> Builder:
    def build(value: Any, place: Place) -> Any:
        fits = isinstance(value, dict) and set(required) <= value.keys() <= builders.keys()
        _require(fits, place, "object with other keys")
        fields = {name: builders[name](one, place.at(name)) for name, one in value.items()}
        return construct(place, lambda: make(**fields))

    return build


def union(members: Sequence[Member]) -> Builder:
    def first_that_fits(value: Json, place: Place) -> Any:
        keys = set(value) if isinstance(value, dict) else set()
        refusals = []
        for member in sorted(members, key=lambda one: (len(keys - one.keys), one.rank)):
            try:
                return member.build(value, place)
            except Refused as refusal:
                refusals.append(refusal)
        return min(refusals, key=lambda refusal: isinstance(refusal, Mismatch))

    def build(value: Json, place: Place) -> Any:
        key, outcomes = (id(members), id(value)), place.work.outcomes
        if key not in outcomes or not isinstance(value, (list, dict)):
            place.work.add(union_values=1)
            outcomes[key] = first_that_fits(value, place)
        if isinstance(outcomes[key], Refused):
            raise outcomes[key]
        return outcomes[key]

    return build


def construct(place: Place, make: Callable[[], Any]) -> Any:
    """Runs the author's constructor. What it raises refuses the value, unless it would be a fault in a tool too."""
    try:
        return make()
    except Exception as error:
        if is_fault(error):
            raise
        raise Refused(place, f"{type(error).__name__}: {error}") from None


def _require(fits: bool, place: Place, kind: str) -> None:
    if not fits:
        raise Mismatch(place, f"expected {kind}.")
