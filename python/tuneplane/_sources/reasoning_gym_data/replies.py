"""Finds the answer in a reply, and keeps scorers from running anything but a list or a formula."""

from __future__ import annotations

import ast
import builtins
import importlib
import re
import unicodedata
from typing import Any

import sympy
from reasoning_gym.utils import extract_answer

from tuneplane.answers import without_reasoning
from tuneplane.answers._marks import marks_in

_EVALUATING_LISTS = {
    "spiral_matrix": "algorithmic",
    "binary_matrix": "algorithmic",
    "string_insertion": "algorithmic",
    "n_queens": "games",
}
_IMPORTING_THE_PARSER = ("countdown", "puzzle24")

#: The datasets whose scorers run the answer as Python.
EXECUTING = {
    *_EVALUATING_LISTS,
    *_IMPORTING_THE_PARSER,
    "simple_integration",
    "intermediate_integration",
    "polynomial_multiplication",
}

_MATHS = {
    *("abs", "max", "min", "pow", "round", "sqrt", "cbrt", "root", "Rational", "Integer", "pi", "E", "I", "oo"),
    *(name for name in sympy.functions.__all__ if isinstance(vars(sympy).get(name), sympy.FunctionClass)),
}
# The parser makes a symbol of any name that it does not know. Those that it knows can build a text and run it.
_PYTHON_NAMES = {*dir(builtins), *dir(sympy)} - _MATHS
_TEXT_OR_ATTRIBUTE = re.compile(r"""['"\\#]|__|\.\s*(?![eE][-+]?\d)[^\W\d]""")
_parse_expr = sympy.parse_expr


def answer_in(reply: str) -> str | None:
    """The last <answer> tag, or else the last box, or else all of the reply. Reasoning does not count."""
    text = without_reasoning(reply)
    if text is None:
        return None
    tagged: str | None = extract_answer(text)
    if tagged is not None:
        return tagged
    boxes = [mark.content for mark in marks_in(text) if mark.kind == "box" and mark.content]
    return (boxes[-1] if boxes else text).strip() or None


def guard_scorers() -> None:
    """The sandbox protects the machine, but an answer that ran in the scorer could read the entry and pay itself.

    Such an answer now raises inside the scorer, which pays it what it pays any text that it cannot parse.
    """
    for name, category in _EVALUATING_LISTS.items():
        vars(importlib.import_module(f"reasoning_gym.{category}.{name}"))["eval"] = ast.literal_eval
    for module in ["sympy", *(f"reasoning_gym.games.{name}" for name in _IMPORTING_THE_PARSER)]:
        vars(importlib.import_module(module))["parse_expr"] = _parse_formula


def _parse_formula(text: str, *args: Any, **options: Any) -> Any:
    spelt = unicodedata.normalize("NFKC", text)
    if _TEXT_OR_ATTRIBUTE.search(spelt) or _PYTHON_NAMES.intersection(re.findall(r"[^\W\d]\w*", spelt)):
        raise ValueError("This is Python, and not a formula.")
    return _parse_expr(text, *args, **options)
