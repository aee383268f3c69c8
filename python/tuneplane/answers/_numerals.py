from __future__ import annotations

import re
from fractions import Fraction

from tuneplane.answers._notation import (
    CURRENCY,
    LETTER,
    before,
    pattern,
    plain_characters,
    unwrap_text,
    without_emphasis,
    without_layout,
)
from tuneplane.answers._precedence import NO_ANSWER

_DECIMAL = (
    r"(?:(?:\d{1,3}(?:,\d{3}){1,300}(?!\d)|\d{1,1000})(?:\.\d{1,1000})?"
    rf"|(?<![\d.])(?<!{LETTER})\.\d{{1,1000}})(?:[eE][+-]?\d{{1,3}}(?!\d))?"
)
_SCALE = "(?:万亿|[十百千]?[万萬亿億]|千(?![克米瓦卡焦帕伏赫升字])|百(?![分帕]))"
NUMERAL = pattern(
    rf"(?P<minus>(?<![A-Za-zÀ-ÖØ-öø-ɏ\d)\]}}-])-)?{CURRENCY}?"
    r"(?:(?P<whole>\d{1,9}) (?=\d{1,6}/\d{1,6}(?![\d/]|\.\d)))?"
    rf"(?P<digits>{_DECIMAL}(?: ?/ ?-?{_DECIMAL})?)"
    r"(?: ?[×x*] ?10 ?\^ ?(?:\{ ?(?P<braced_power>[+-]?\d{1,3}) ?\}|(?P<power>[+-]?\d{1,3})(?!\d)))?"
    r"(?: (?P<scale>hundred|thousand|million|billion|trillion)\b"
    rf"| ?(?P<chinese>{_SCALE}(?:\d{{1,4}}{_SCALE}){{0,4}}\d{{0,4}}))?"
)
_WORD_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_CHARACTER_POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}

_UNIT = (
    "(?:[kcmn]?m|[km]?g|m?[lL]|ft|in|yd|mi|mph|kph|kmh|lbs?|oz|mins?|hrs?|secs?|ms"
    "|[kKMGT]?(?:[BW]|bps)|[KMGT]b|k?Hz|k?cal|k?J|kWh)"
)
_UNIT_WITH_POWER = pattern(
    rf"(?<![A-Za-z\\])({_UNIT}|(?<=[ /])s|feet|inches|(?:unit|[a-z]{{0,5}}met(?:er|re)|mile|yard)s?)"
    r" ?\^(?:\{-?[1-3]\}|-?[1-3](?!\d))"
)
_TEXT = r"\\(?:text|mathrm)\{[^{}\d]{1,20}"
_COMPOUND_UNIT = pattern(
    r"(?<=\d) {0,3}(?:\\frac\{TEXT\}\}\{TEXT\}(?:\^\d)?\}|TEXT\} ?\\cdot ?TEXT\}|TEXT\^\{-?\d\}\})".replace(
        "TEXT", _TEXT
    )
)
_VARIABLE = r"(?<![A-Za-z'’\\])[a-z](?![A-Za-z]| [A-Za-z]{2})"
_OPERATOR = "(?:[-+*×÷/≤≥≠]|[<>]=?)"
_JOINED_BEFORE = pattern(
    rf"(?:(?:[\d)}}π!]|{_VARIABLE}) ?{_OPERATOR} ?[({{]*"
    r"|(?:[\^√±∓≤≥≠×÷π]|[\w})]_|\\(?![a-zA-Z]*arrow|implies|therefore|to\b)[A-Za-z]+"
    r"|\b(?:sqrt|log|ln|sin|cos|tan)) ?[({\[]*"
    r"|[}\]]\{|\d[:,.]|\d : |\d x |\d|(?<![A-Za-z])[A-Za-z]\(?)\Z"
)
_JOINED_AFTER = pattern(
    r" ?(?:[\^√π±]|_[\d{]|\\(?!end|[a-zA-Z]*arrow|implies|checkmark)[A-Za-z]|\}\{|(?:pi|sqrt)\b)"
    rf"|°? ?{_OPERATOR} ?(?:[\d(\\π√]|(?![hsdmg]\b){_VARIABLE})"
    r"|[:,.]\d| : \d| x \d|\.\\|\d|\([\d\\a-z][^A-Za-z]| \d{3}(?!\d)"
    rf"|(?!(?:{_UNIT}|[shAJKNV]|st|nd|rd|th|[ap]\.?m|[AP]M)\b|[A-Za-z]{{4}})[A-Za-z]"
    rf"| (?![mgshltd]|[ap]\.m){_VARIABLE}"
)
_IN_A_TUPLE = pattern(r"(?:[\d}π∞]|\b[a-z]|\\[a-z]+), ?\Z")


def plain_notation(text: str) -> str:
    text = without_emphasis(plain_characters(text))
    text = re.sub(r"(?a)(?:\b[A-Z]{1,2})?\\?\$(?=\d)|\\?\$|\\[()\[\]]|</?[a-z]{1,8}>", "", text)
    text = re.sub(r"(?a)(?:\b(?:[Nn]egative|minus) |负)(?=\d)", "-", text)
    text = re.sub(r"(?a)(?<=\d) and a half\b", " 1/2", text)
    text = re.sub(r"(?a)(?<=\d) (?:times|plus|divided by) (?=\d|the square)", " × ", text)
    text = re.sub(r"(?a)(?<=\d) (?:squared|cubed|factorial)\b", "^", text)
    text = re.sub(r"(?a)根号|\bsquare root of ", "√", text)
    text = re.sub(r"(?a)(?<=\d )[TMB](?=housand|r?illion)", lambda initial: initial[0].lower(), text)
    text = re.sub(r"(?a)\\(?:mathbf|textbf)\{(-?[\d.,]{1,100})\}", r"\1", _COMPOUND_UNIT.sub("", without_layout(text)))
    text = re.sub(r"\\(?:times|cdot)(?![A-Za-z])", "×", unwrap_text(text, " "))
    text = re.sub(r"(?a)\\(?:Omega|mu)(?![A-Za-z])|\\end\{(?:align|equation|gather)\w{0,2}\*?\}", " ", text)
    text = re.sub(r"\\approx(?![A-Za-z])", "≈", text)
    text = re.sub(r"(?a)(- ?)?\\frac\{ ?(-?)([\d.,]{1,100}) ?\}\{ ?(-?[\d.,]{1,100}) ?\}", _as_typed, text)
    text = _UNIT_WITH_POWER.sub(r"\1", re.sub(r"[ \t]{2,}|\t", " ", text))
    return re.sub(r"(?a)(\A ?|[^\d.,×x*/ ] ?)10(?=\^\{?-?\d)", r"\g<1>1×10", text)


def standalone_value(numeral: re.Match[str]) -> str:
    left, right = before(numeral.string, numeral.start(), 24), numeral.string[numeral.end() : numeral.end() + 24]
    is_grouped = re.search(r"[0-9] \Z", left) and re.match(r"[0-9]{3}(?![0-9])", numeral[0])
    is_in_tuple = _IN_A_TUPLE.search(left) and re.match(r" ?[)\]}]", right)
    if is_grouped or is_in_tuple or _JOINED_BEFORE.search(left) or _JOINED_AFTER.match(right):
        return NO_ANSWER
    top, _, bottom = re.sub("[ ,]", "", numeral["digits"]).partition("/")
    if Fraction(bottom or 1) == 0:
        return NO_ANSWER
    value = Fraction(top) / Fraction(bottom or 1) + int(numeral["whole"] or 0)
    value *= Fraction(10) ** (
        int(numeral["power"] or numeral["braced_power"] or 0) + _WORD_POWERS.get(numeral["scale"], 0)
    )
    if numeral["chinese"]:
        value = _scaled(value, numeral["chinese"])
    return _spell(-value if numeral["minus"] else value)


def _as_typed(fraction: re.Match[str]) -> str:
    sign, minus, top, bottom = fraction.groups()
    return fraction[0] if sign and minus else f"{sign or ' '}{minus}{top}/{bottom} "


def _scaled(value: Fraction, scales: str) -> Fraction:
    place = _power_of(re.split(r"[0-9]", scales)[0])
    value *= Fraction(10) ** place
    for digits, scale in re.findall(r"([0-9]+)([^0-9]*)", scales):
        place = _power_of(scale) if scale or len(digits) > 1 else place - 1
        value += int(digits) * Fraction(10) ** place
    return value


def _power_of(scale: str) -> int:
    return sum(_CHARACTER_POWERS[character] for character in scale)


def _spell(value: Fraction) -> str:
    places = value.denominator.bit_length()
    scaled = abs(value) * 10**places
    try:
        if value.denominator == 1 or scaled.denominator != 1:
            return str(value)
        digits = str(scaled).zfill(places + 1)
    except ValueError:
        # Python refuses to spell a number of thousands of digits.
        return NO_ANSWER
    return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:].rstrip('0')}"
