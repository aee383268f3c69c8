from __future__ import annotations

import dataclasses
import importlib
from typing import Any

import math_verify
from antlr4.atn.PredictionMode import PredictionMode

# The episode server has found the answer and removed its unit.
_AS_GIVEN = math_verify.LatexExtractionConfig(
    boxed_match_priority=-1,
    normalization_config=math_verify.LatexNormalizationConfig(malformed_operators=True, nits=True, boxed="none"),
)
_latex2sympy: Any = importlib.import_module("latex2sympy2_extended.latex2sympy2")


def parse(latex: str) -> list[Any]:
    """The expression, if it has one, and then its normalised spelling."""
    parsed: list[Any] = math_verify.parse(
        f"${latex}$", [_AS_GIVEN], extraction_mode="first_match", parsing_timeout=None, raise_on_error=True
    )
    return parsed


class _TwoStageParser(_latex2sympy._Latex2Sympy):  # type: ignore[misc]
    """Tries ANTLR's SLL prediction first, which is several times faster, and its full LL prediction if that fails."""

    _mode = PredictionMode.SLL

    def create_parser(self, latex: str) -> Any:
        parser = super().create_parser(latex)
        parser._interp.predictionMode = self._mode
        return parser

    def parse(self, latex: str) -> Any:
        # By default R and r are one variable.
        self.config: Any = dataclasses.replace(self.config, lowercase_symbols=False)
        try:
            return super().parse(latex)
        except Exception:
            self._mode = PredictionMode.LL
            return super().parse(latex)


# The package has no setting for this. Its version is pinned.
_latex2sympy._Latex2Sympy = _TwoStageParser
