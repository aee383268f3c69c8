"""Finds a reply's answer as the built-in verifiers do.

    from tuneplane import answers

    def verify(task, rollout):
        return answers.final_answer(rollout["text"], "number") == str(task["answer"])

The modules here mirror src/answers, where the rules are explained.
"""

from __future__ import annotations

from typing import Literal

from tuneplane.answers._choice import ChoiceReader
from tuneplane.answers._math import MathReader
from tuneplane.answers._number import NumberReader
from tuneplane.answers._precedence import Reader, read_answer
from tuneplane.answers._reasoning import without_reasoning
from tuneplane.answers._text import TextReader

__all__ = ["final_answer", "without_reasoning"]

_READERS: dict[str, Reader] = {
    "text": TextReader(),
    "number": NumberReader(),
    "choice": ChoiceReader(),
    "math": MathReader(),
}


def final_answer(reply: str, kind: Literal["text", "number", "choice", "math"] = "text") -> str | None:
    """The answer that a reply gives, or None if it gives none or hedges.

    A number is spelt as a decimal where that is exact, and otherwise as a fraction in its lowest terms, so that
    `fractions.Fraction` reads it. A choice is a capital letter, and maths is LaTeX.
    """
    if kind not in _READERS:
        raise ValueError(f"The kinds of answer are {', '.join(_READERS)}.")
    text = without_reasoning(reply)
    return None if text is None else read_answer(text, _READERS[kind])
