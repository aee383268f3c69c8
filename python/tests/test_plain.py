import array
import enum
from collections import deque
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import pytest
from tuneplane._plain import as_argument, plain, public_state


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Point:
    x: int
    length: int = field(default=0, init=False)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ((float("nan"), float("inf"), -float("inf"), 0.5), ["NaN", "Infinity", "-Infinity", 0.5]),
        ({Colour.RED: Colour.RED, 1: None}, {"red": "red", "1": None}),
        (deque([{"b", "a"}]), [["a", "b"]]),
        (array.array("i", [1, 2]), [1, 2]),
        (Point(1), {"x": 1, "length": 0}),
        (Fraction(1, 3), "1/3"),
        (array.array, "<class 'array.array'>"),
    ],
)
def test_a_value_becomes_json_data(value: Any, expected: Any) -> None:
    assert plain(value) == expected


def test_a_cycle_is_cut_and_a_repeat_is_not() -> None:
    shared = [1]
    value: list[Any] = [shared, shared]
    value.append(value)
    assert plain(value) == [[1], [1], "<cycle>"]


def test_an_argument_has_only_what_its_constructor_takes() -> None:
    assert as_argument({"points": (Point(1),)}) == {"points": [{"x": 1}]}


def test_state_is_public_data_and_runs_no_property() -> None:
    class Game:
        lives = 3

        def __init__(self) -> None:
            self._answer = 7
            self.game = self

        @property
        def score(self) -> int:
            raise AssertionError

        def move(self) -> None: ...

    assert public_state(Game()) == {"lives": 3, "game": "<cycle>"}
