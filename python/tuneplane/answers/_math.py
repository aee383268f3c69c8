from __future__ import annotations

import re
from typing import NamedTuple

from tuneplane.answers._choice import letter_alone
from tuneplane.answers._hedges import is_hedge, is_list, is_negated
from tuneplane.answers._notation import before, pattern, plain_characters, without_emphasis
from tuneplane.answers._number import LEAD_IN
from tuneplane.answers._precedence import NO_ANSWER, Reader, Reading

_WINDOW = 1500
_TOKEN = pattern(
    r"(\$\$[^$]{1,1000}\$\$|\\\[(?:[^\\]|\\[^\[\]]){1,1000}\\\]|\\\((?:[^\\\n]|\\[^()]){1,1000}\\\)"
    r"|(?<!\\)\$(?:\\.|[^$\n\\]){1,1000}\$(?!\d))"
    r"|\\[A-Za-z]+\{[^{}]{0,100}\}|\\(?:[A-Za-z]+|(?s:.))|[A-Za-z]+(?:'[a-z]+)?|(?s:.)"
)
_NEW_CLAUSE = pattern(r"[.,;\n]|\b(?:since|because|as|when|if)\b")
_NAME_OR_UNIT = pattern(r"[A-Za-z]|(?:[kcm]?m|ft|in)?\^\{?[23]\}?")
_FUNCTIONS = {"sqrt", "pi", "sin", "cos", "tan", "cot", "sec", "csc", "log", "ln", "exp", "inf", "infinity"}
_SHORT_WORDS = {"or", "and", "is", "the", "it", "to", "of", "as", "so"}


class _Formula(NamedTuple):
    latex: str
    start: int
    end: int


class MathReader(Reader):
    def marked(self, content: str) -> Reading:
        if len(content) > _WINDOW:
            return NO_ANSWER
        is_option = letter_alone(content) and re.search("[A-J]", content)
        return None if is_option or re.fullmatch(r"\s*[A-Z][a-z]{2,}[a-z .!]*", content) else content.strip() or None

    def stated(self, rest: str, is_label: bool) -> Reading:
        claim = LEAD_IN.sub("", without_emphasis(plain_characters(rest[:_WINDOW])[:_WINDOW]))
        formulas = _formulas_in(claim)
        if not formulas or formulas[0].start > 0:
            return None
        count = 1
        while count < len(formulas) and _are_joined(claim, formulas[count - 1], formulas[count]):
            count += 1
        gap = claim[formulas[count - 1].end : formulas[count].start] if count < len(formulas) else ""
        is_subject = gap.endswith((" is ", " are ", " equals ", " equal to ")) and not _NEW_CLAUSE.search(gap)
        return None if is_label and (is_subject or re.match(r"1\. [A-Z]", claim)) else _list_of(formulas[:count])

    def last(self, text: str) -> Reading:
        text = without_emphasis(plain_characters(text.rstrip()[-_WINDOW:])[-_WINDOW:])
        formulas = [formula for formula in _formulas_in(text) if not is_negated(text, formula.start)]
        results = [position for position, one in enumerate(formulas) if not _NAME_OR_UNIT.fullmatch(one.latex)]
        end = results[-1] + 1 if results else len(formulas)
        start = max(0, end - 1)
        while start > 0 and _are_joined(text, formulas[start - 1], formulas[start]):
            start -= 1
        word = re.fullmatch(r"\s*(\S{1,20}?)\.?\s*", text)
        return _list_of(formulas[start:end]) or (word[1] if word else None)

    def several(self, answers: list[str]) -> str:
        return ", ".join(answers)


def _list_of(formulas: list[_Formula]) -> Reading:
    return ", ".join(dict.fromkeys(formula.latex for formula in formulas)) or None


def _are_joined(text: str, first: _Formula, second: _Formula) -> bool:
    gap = text[first.end : second.start]
    return is_hedge(gap) or (is_list(gap) and "\n" not in gap)


def _formulas_in(text: str) -> list[_Formula]:
    formulas = []
    start = 0
    for token in _TOKEN.finditer(text):
        if not token[1] and not _is_prose(token):
            continue
        formulas.append(_undelimited(re.sub(r" \(\Z|(?<=[^0-9])!\Z", "", text[start : token.start()]), start))
        if token[1]:
            content = re.sub(r"\A(?:\$\$?|\\[(\[])|(?:\$\$?|\\[)\]])\Z", "", token[1])
            formulas.append(_Formula(_trimmed(content), *token.span()))
        start = token.end()
    formulas.append(_undelimited(text[start:], start))
    return [formula for formula in formulas if re.search("[A-Za-z0-9π∞]", formula.latex)]


def _undelimited(stretch: str, start: int) -> _Formula:
    latex = _trimmed(stretch)
    offset = start + stretch.index(latex)
    return _Formula(latex, offset, offset + len(latex))


def _trimmed(latex: str) -> str:
    return re.sub(r"(?<![\s,.:;?])[\s,.:;?]+\Z", "", re.sub(r"\A[\s,.:;?]+(?![0-9])|\A\s+", "", latex))


def _is_prose(found: re.Match[str]) -> bool:
    token, left, right = found[0], before(found.string, found.start(), 2), found.string[found.end() : found.end() + 3]
    if token == ".":
        return right[:1].isspace()
    if token in ("a", "A", "I"):
        return bool(re.match(" [A-Za-z]{2}", right)) and not re.search(r"[-+*/^=0-9] ?\Z", left)
    if not re.match("[A-Za-z]{2}", token):
        return bool(re.search('[\n"\u2600-\u27bf\u3000-\u9fff\uac00-\ud7af]', token))
    touches = re.search(r"[0-9+*/^{=]\Z|[-+] \Z", left) or re.match(r"[0-9^+*/]| [-+] ", right)
    return token not in _FUNCTIONS and not (len(token) <= 3 and touches and token not in _SHORT_WORDS)
