from __future__ import annotations

import re

from tuneplane.answers._choice import letter_alone
from tuneplane.answers._hedges import is_hedge, is_list, is_negated
from tuneplane.answers._marks import marks_in
from tuneplane.answers._notation import CURRENCY, LETTER, pattern
from tuneplane.answers._numerals import NUMERAL, plain_notation, standalone_value
from tuneplane.answers._precedence import NO_ANSWER, Reader, Reading

_WINDOW = 2500
_OTHER_CONVENTION = pattern(
    rf"(?u:\s){{0,9}}{CURRENCY}? ?[-−]?"
    r"(?:\d{1,20},(?:\d{1,2}|\d{4,20})|0,\d{3}|\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,9}(?:[.,]\d{1,20})?"
    rf"|\d{{1,3}}(?:\.\d{{3}}){{1,9}}(?:,\d{{1,20}}|\.\d{{3}}))(?u:\s)?(?:%|{CURRENCY})?(?u:\s){{0,9}}"
)
_SYMBOLS = pattern(r"[\^√π±∞<>≤≥≠×÷!|]|\\(?!approx)[A-Za-z{]")
LEAD_IN = pattern(
    r"""(?i)\A(?:[\s:："'`*_≈~=]|\\approx|- (?=[A-Za-z*])"""
    r"|\b(?:approximately|about|around|roughly|exactly|actually|indeed|therefore|thus|then|simply|just|clearly|still"
    r"|probably|likely|equal to|either)\b,?|大?约为?){0,40}"
)
_NAME = pattern(r"\A(?:[A-Za-z]\w{0,9}(?:\(\w{1,9}\))? ?[=≈] ?)?[(\[{+]?")
_SYMBOLIC = pattern(r"-?(?:[√π±∞]|\\[A-Za-z]|[a-z] ?[-+^*/<>])")
_END_OF_CLAUSE = pattern(r"[;\n。]|[.,] | \(|\b(?:since|because|as|so|when|where|which|if|for|with)\b")
_UNIT_WORD = pattern(
    r"\A[ %°]*(?:(?!(?:or|and|to|out|of|for|from|in|on|at|by|per|with|after|over|since|because|as|so|if|when)\b)"
    r"([A-Za-z]+)\b|([^\0-\x7f或还和与、。]{1,2}))?"
)
_DIGIT = r"[\d²³¹⁰⁴-⁹₀-₉¼-¾⅐-⅞①-⑳]"


class NumberReader(Reader):
    def marked(self, content: str) -> Reading:
        if len(content) > _WINDOW:
            return NO_ANSWER
        plain = plain_notation(content)
        if not re.search("[0-9]", plain):
            return NO_ANSWER if _SYMBOLS.search(plain) else None
        return NO_ANSWER if _OTHER_CONVENTION.fullmatch(content) else _sole_number(plain)

    def stated(self, rest: str, is_label: bool) -> Reading:
        if re.match(rf"[\s*:]*\n1[.)] +(?:{LETTER}|\*)", rest[:40]):
            return None
        opening = _NAME.sub("", LEAD_IN.sub("", plain_notation(rest[:_WINDOW])))
        numerals = NUMERAL.finditer(opening[:1200])
        first, second = next(numerals, None), next(numerals, None)
        if not first or first.start() > 0:
            return NO_ANSWER if _SYMBOLIC.match(opening) else None
        clause = _END_OF_CLAUSE.split(opening, maxsplit=1)[0]
        is_working = "=" in clause or clause.count(" ") > 3
        if is_label and is_working and "=" in opening[len(clause) :]:
            return None
        if "=" in clause:
            return _last_number(clause)
        if second and (_are_rivals(first, second) or _are_parts(first, second)):
            return NO_ANSWER
        return standalone_value(first)

    def last(self, text: str) -> Reading:
        has_other_result = any(mark.kind == "box" and not letter_alone(mark.content or "") for mark in marks_in(text))
        if has_other_result or _OTHER_CONVENTION.fullmatch(text):
            return NO_ANSWER
        from_the_end = re.search(_DIGIT, text[::-1])
        last_digit = len(text) - from_the_end.end() if from_the_end else -1
        return _last_number(plain_notation(text[max(0, last_digit - _WINDOW) : last_digit + 200]))


def _sole_number(plain: str) -> str:
    if re.search(r"(?a)=[^=]*(?:, |;|\bor\b|\band\b)[^=]*=", plain):
        return NO_ANSWER
    result = re.sub(r"\A- ", "-", plain.rpartition("=")[2].strip())
    numerals = list(NUMERAL.finditer(result))
    if not numerals or _SYMBOLS.search(result.replace(numerals[0][0], "", 1)):
        return NO_ANSWER
    value = standalone_value(numerals[0])
    is_restated = all(
        standalone_value(other) == value and is_hedge(result[previous.end() : other.start()])
        for previous, other in zip(numerals, numerals[1:])
    )
    return value if is_restated else NO_ANSWER


def _last_number(plain: str) -> Reading:
    numerals = list(NUMERAL.finditer(plain))
    while numerals and is_negated(plain, numerals[-1].start()):
        numerals.pop()
    if len(numerals) < 2:
        return standalone_value(numerals[0]) if numerals else None
    previous, last = numerals[-2:]
    is_range = re.search(r"(?ai)\bbetween \Z", plain[: previous.start()]) and is_list(_gap_of(previous, last))
    return NO_ANSWER if is_range or _are_rivals(previous, last) else standalone_value(last)


def _are_rivals(first: re.Match[str], second: re.Match[str]) -> bool:
    units = _unit_of(first), _unit_of(second)
    is_conversion = units[0] != units[1] and (all(units) or "%" in units)
    return (
        is_hedge(_gap_of(first, second)) and not is_conversion and standalone_value(first) != standalone_value(second)
    )


def _unit_of(numeral: re.Match[str]) -> str | None:
    after = numeral.string[numeral.end() : numeral.end() + 40]
    unit = _UNIT_WORD.match(after)
    if re.match(" ?%", after):
        return "%"
    return unit and (unit[1].removesuffix("s") if unit[1] else unit[2])


def _are_parts(first: re.Match[str], second: re.Match[str]) -> bool:
    gap = _gap_of(first, second)
    return "\n" not in gap and (is_list(gap) or bool(re.fullmatch(" ?(?:to|out of|到|至)? ?", gap)))


def _gap_of(first: re.Match[str], second: re.Match[str]) -> str:
    return _UNIT_WORD.sub("", first.string[first.end() : second.start()])
