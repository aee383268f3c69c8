from __future__ import annotations

import re
from fractions import Fraction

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
_SYMBOLS = pattern(r"[\^√π±∞<>≤≥≠×÷!|]|\\[A-Za-z{]|\b(?:not|or more|or less)\b")
_ALGEBRA = pattern(r"\s*(?:[A-Za-z] ?)?[-+] ?\(?\s*\)?|\s*[-+] ?[A-Za-z]\s*|\s*[a-cx-z]{2,3}\s*")
LEAD_IN = pattern(
    r"""(?i)\A(?:[\s:："'`*_≈~=]|\\approx|\(?[A-J]\)(?= \d)|- (?=[A-Za-z*])"""
    r"|\b(?:approximately|about|around|roughly|exactly|actually|indeed|therefore|thus|then|simply|just|clearly|still"
    r"|probably|likely|equal to|either)\b,?|大?约为?){0,40}"
)
_NAME = pattern(r"\A(?:[A-Za-z]\w{0,9}(?:\(\w{1,9}\))? ?[=≈] ?)?[(\[{+]?")
_SYMBOLIC = pattern(r"-?(?:[√π±∞]|\\[A-Za-z]|[a-z] ?[-+^*/<>])")
_END_OF_CLAUSE = pattern(r"[;\n。]|[.,] | \(|\b(?:since|because|as|so|when|where|which|if|for|with)\b")
_SUM_IN_WORDS = pattern(r"\A([\d.]+ ?[-+*×÷/] ?[\d.]+),? (?:which is|which equals|equals|or) ")
_END_OF_SENTENCE = pattern(r"[\n。]|[.!?](?: |\Z)|\b(?:since|because|which)\b|因为|, ?\x22")
_DOUBTED = pattern(r"\b(?:or|maybe|perhaps|possibly|(?:could|might|may)(?: also)? be),? \Z")
_QUALIFIED = pattern(
    r"(?:\b(?:for|from|in|on|at|by|per|with|after|over|of|the|all|every|each|next|first|last|than)|[,;]) \Z|\([^)]*\Z"
)
_UNIT_WORD = pattern(
    r"\A[ %°]*(?:(?!(?:or|and|to|out|of|for|from|in|on|at|by|per|with|after|over|since|because|as|so|if|when"
    r"|maybe|perhaps)\b)([A-Za-z]+)\b|((?:(?![或还和与到至])[\u4e00-\u9fff]){1,2}))?"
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
        claim = LEAD_IN.sub("", plain_notation(rest[:_WINDOW]))
        opening = _SUM_IN_WORDS.sub(r"\1 = ", _NAME.sub("", claim))
        numerals = NUMERAL.finditer(opening[:1200])
        first, second = next(numerals, None), next(numerals, None)
        if not first or first.start() > 0:
            return NO_ANSWER if _SYMBOLIC.match(opening) else None
        clause = _END_OF_CLAUSE.split(opening, maxsplit=1)[0]
        is_working = "=" in clause or clause.count(" ") > 3 or re.match("[A-Za-z]{2,} ?=", claim)
        if is_label and is_working and "=" in opening[len(clause) :]:
            return None
        if "=" in clause or re.match(r"(?a)-?\d+\.\d+ ?≈", clause):
            return _last_number(clause)
        if second and (_are_rivals(first, second) or _are_parts(first, second)):
            return NO_ANSWER

        sentence = _END_OF_SENTENCE.split(opening[:300], maxsplit=1)[0]
        others = list(NUMERAL.finditer(sentence))[1:6]
        if any(_DOUBTED.search(sentence[: other.start()]) and _differ(first, other) for other in others):
            return NO_ANSWER
        is_sentence = is_label and others and not _QUALIFIED.search(sentence[: others[-1].start()])
        return _last_number(sentence) if is_sentence else standalone_value(first)

    def last(self, text: str) -> Reading:
        has_other_result = any(mark.kind == "box" and not letter_alone(mark.content or "") for mark in marks_in(text))
        if has_other_result or _OTHER_CONVENTION.fullmatch(text):
            return NO_ANSWER
        from_the_end = re.search(_DIGIT, text[::-1])
        last_digit = len(text) - from_the_end.end() if from_the_end else -1
        return _last_number(plain_notation(text[max(0, last_digit - _WINDOW) : last_digit + 200]))


def _sole_number(plain: str) -> str:
    if re.search(r"(?a)=[^=]*(?:, |;|\bor\b|\band\b)[^=]*=|\b([a-z]) ?=[^=]*\d[^=]*\b\1 ?=", plain):
        return NO_ANSWER
    if re.search(r"[<>!]=|[a-z][^=]*[-+][^=]*= ?0\s*\Z", plain):
        return NO_ANSWER
    result = re.sub(r"\A- ", "-", re.sub(r"(?a)(\d/\d+) *≈.*", r"\1", plain.rpartition("=")[2]).strip())
    numerals = list(NUMERAL.finditer(result))
    remainder = result.replace(numerals[0][0], "", 1) if numerals else ""
    if not 0 < len(numerals) <= 3 or _SYMBOLS.search(remainder) or _ALGEBRA.fullmatch(remainder):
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
    return is_hedge(_gap_of(first, second)) and _differ(first, second)


def _differ(first: re.Match[str], second: re.Match[str]) -> bool:
    units = _unit_of(first), _unit_of(second)
    if all(units) and units[0] != units[1]:
        return False
    values = standalone_value(first), standalone_value(second)
    shares = [value and Fraction(value) / (100 if unit == "%" else 1) for value, unit in zip(values, units)]
    return shares[0] != shares[1] and values[0] != values[1]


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
