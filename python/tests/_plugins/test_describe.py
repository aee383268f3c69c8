from __future__ import annotations

import enum
from dataclasses import dataclass

import pytest
from tuneplane import Fault
from tuneplane._plugins.builders import Refused
from tuneplane._plugins.describe import describe_tools


class Side(enum.Enum):
    LEFT = "left"


@dataclass
class Point:
    x: int

    def __post_init__(self) -> None:
        if self.x < 0:
            raise ValueError("x is negative")
        if self.x == 13:
            raise Fault("The board is gone.")


class Tools:
    def move(self, path: list[Point], side: Side | None = None, marks: set[int] | None = None, by: int = 1) -> None:
        """Moves a piece.

        Args:
            by (int): How far,
                in squares.
        """

    def respond(self, text: str) -> None: ...

    def _helper(self) -> None: ...


MOVE = describe_tools(Tools)["move"]


def test_public_methods_are_described_by_their_hints_and_docstrings() -> None:
    assert list(describe_tools(Tools)) == ["move"]
    schema = MOVE.description["input_schema"]
    assert (MOVE.description["description"], schema["required"], MOVE.problems) == ("Moves a piece.", ["path"], [])
    assert schema["properties"]["by"] == {"type": "integer", "description": "How far, in squares.", "default": 1}


def test_arguments_are_built_as_their_annotated_types() -> None:
    built = MOVE.build_arguments({"path": [{"x": 1}], "side": "left", "marks": [1, 1], "by": 2.0})
    assert built == {"path": [Point(1)], "side": Side.LEFT, "marks": {1}, "by": 2}
    assert type(built["by"]) is int


def test_what_a_constructor_refuses_is_the_models_mistake() -> None:
    with pytest.raises(Refused, match=r'"path\[1\]" is not valid: ValueError: x is negative'):
        MOVE.build_arguments({"path": [{"x": 1}, {"x": -1}]})


def test_a_fault_in_a_constructor_stays_a_fault() -> None:
    with pytest.raises(Fault):
        MOVE.build_arguments({"path": [{"x": 13}]})


def test_the_work_for_one_argument_is_bounded() -> None:
    with pytest.raises(Refused, match="too many values"):
        MOVE.build_arguments({"marks": list(range(10_001))})
