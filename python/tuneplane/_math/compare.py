"""Decides whether two LaTeX answers are equal, with math-verify."""

from __future__ import annotations

import functools
import gc
import logging
import zlib
from typing import Any

import math_verify
import sympy

from .budget import BudgetSpent, cpu_budget, is_too_large, limit_memory
from .parsing import parse

_RELATIVE_TOLERANCE = 1e-5
# Each pair is equal. They prove the installation, and fill the parser's tables before any reply's budget has to.
_SELF_TEST = [
    (r"\frac{3\sqrt{2}}{2} + 4\pi", r"4\pi + \frac{3}{\sqrt{2}}"),
    (r"2x^2 - 3x + 1", r"(2x - 1)(x - 1)"),
    (r"(-\infty, -1) \cup [2, 3]", r"[2, 3] \cup (-\infty, -1)"),
    (r"(1, -\frac{1}{2}, 3)", r"(1, -0.5, 3)"),
    (r"-2, 1 + 2I", r"1 + 2I, -2"),
    (r"\begin{pmatrix} 1/2 \\ -3 \end{pmatrix}", r"\begin{pmatrix} 0.5 \\ -3 \end{pmatrix}"),
    (r"y = 2x + 1", r"y = 1 + 2x"),
    (r"\frac{2x - 7}{(x + 1)(x - 2)}", r"\frac{3}{x + 1} - \frac{1}{x - 2}"),
    (r"\{1 \pm \sqrt{5}\}", r"1 - \sqrt{5}, 1 + \sqrt{5}"),
    (r"2 \sin x \cos x", r"\sin(2x)"),
    (r"[-2, 7)", r"-2 \le x < 7"),
]

_parse_reference = functools.lru_cache(maxsize=20_000)(parse)


def verify(task: dict[str, Any], rollout: dict[str, Any]) -> bool | str:
    """Raises if the reference is at fault. What cannot be parsed or compared is not shown to be right, so is wrong."""
    try:
        with cpu_budget(task["budget_s"]):
            reference = _parse_reference(task["reference"])
    except BudgetSpent:
        raise TimeoutError("The task's own answer cannot be parsed within the CPU budget.") from None
    try:
        with cpu_budget(rollout["budget_s"]):
            answer = parse(rollout["answer"])
            if any(map(is_too_large, answer)) and not any(map(is_too_large, reference)):
                return "undecided"
            return _are_equal(reference, answer)
    except (BudgetSpent, MemoryError):
        return "interrupted"
    except (ArithmeticError, AttributeError, NotImplementedError, RecursionError, TypeError, ValueError):
        # The reference was parsed, so it is the reply that SymPy cannot work with.
        return False


def _are_equal(reference: list[Any], answer: list[Any]) -> bool:
    if not reference or not answer:
        return False
    expected, given = reference[0], answer[0]
    if isinstance(expected, sympy.Union) and isinstance(given, sympy.FiniteSet) and all(map(_is_solved, given.args)):
        return _are_equal(reference, _as_union(given))
    if isinstance(expected, sympy.FiniteSet) and isinstance(given, sympy.And):
        return False
    if _leaves_work_undone(expected, given) or _differ_in_value(expected, given):
        return False
    return bool(math_verify.verify(reference, answer, allow_set_relation_comp=_is_solved(given), timeout_seconds=None))


def _as_union(inequalities: Any) -> list[Any]:
    try:
        return (
            [sympy.Union(*(part.as_set() for part in inequalities.args))] if len(inequalities.free_symbols) == 1 else []
        )
    except Exception:
        # SymPy raises errors of many kinds on an inequality that has no set, such as x < 1 + i.
        return []


def _leaves_work_undone(expected: Any, given: Any) -> bool:
    """math-verify takes 5 for x + y = 5, x^2 - 1 = 0 for 0, and the question's own 2x + 1 = 11 for x = 5."""
    if not isinstance(expected, sympy.Eq):
        return isinstance(given, sympy.Eq) and given.rhs == 0 and given.lhs.is_Add and bool(given.free_symbols)
    if isinstance(given, sympy.Eq):
        return _is_solved(expected) and not _is_solved(given)
    # Capitals side by side name a segment, as in AB = 6.
    return bool(expected.lhs.is_Add or (expected.lhs.is_Mul and str(expected.lhs).islower()))


def _is_solved(relation: Any) -> bool:
    """Whether a variable stands alone against a constant, as in -2 < x < 7, and unlike x^2 < 4."""
    if isinstance(relation, sympy.And):
        return all(_is_solved(part) for part in relation.args)
    if not isinstance(relation, sympy.Rel):
        return False
    sides = relation.lhs, relation.rhs
    return any(side.is_Symbol for side in sides) and any(not side.free_symbols for side in sides)


def _differ_in_value(expected: Any, given: Any) -> bool:
    """Spares most wrong answers a simplification, and keeps math-verify from taking all tiny numbers for one."""
    values = _value_at_a_point(expected), _value_at_a_point(given)
    if None in values:
        return False
    return bool(abs(values[0] - values[1]) > _RELATIVE_TOLERANCE * max(map(abs, values)))


def _value_at_a_point(expression: Any) -> Any:
    """None for what math-verify compares by rules of its own, such as names and percentages."""
    if not isinstance(expression, sympy.Expr) or expression.is_Matrix or expression.is_Symbol:
        return None
    if expression.has(sympy.UnevaluatedExpr):
        return None
    point = {
        name: sympy.Rational(1000 + zlib.crc32(str(name).encode()) % 997, 1009) for name in expression.free_symbols
    }
    try:
        value = expression.evalf(20, subs=point, strict=True)
        return value if all(part.is_Number and part.is_finite for part in value.as_real_imag()) else None
    except (ArithmeticError, AttributeError, TypeError, ValueError):
        return None


logging.getLogger("math_verify").setLevel(logging.ERROR)
limit_memory()
for _pair in _SELF_TEST:
    if not _are_equal(*map(parse, _pair)):
        raise ImportError(f"math-verify does not work: it finds {_pair[0]} unequal to {_pair[1]}.")
# Workers are forked from here, and a collection in one would copy all of SymPy's pages.
gc.freeze()
