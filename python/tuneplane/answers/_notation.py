from __future__ import annotations

import re
import unicodedata

LETTER = r"(?u:[^\W\d_])"
CURRENCY = "[$¢-¥֏؋৲৳฿៛₠-⃀﹩＄￠￡￥￦]"

_TEXT_COMMAND = r"\\(?:text(?:bf|it|rm|tt|sf|normal)?|math(?:rm|bf|it|sf)|mbox|boldsymbol)"


def pattern(source: str) -> re.Pattern[str]:
    """As in JavaScript, digits and words are ASCII."""
    return re.compile(source, re.ASCII)


def before(text: str, index: int, length: int) -> str:
    return text[max(0, index - length) : index]


def plain_characters(text: str) -> str:
    if text.isascii():
        return text
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^{\g<0>}", text)
    text = re.sub("[₀-₉]+", r"_{\g<0>}", text)
    text = re.sub("[¼-¾⅐-⅞]", r" \g<0>", text)
    text = re.sub("(?<![０-９])，|，(?![０-９]{3})", ", ", text)
    return re.sub("[−–]", "-", unicodedata.normalize("NFKC", text)).replace("⁄", "/")


def without_emphasis(text: str) -> str:
    return re.sub(r"\*\*|__|`", "", re.sub(r"(?a)(?:(?<=[\d)])|(?<=\b[a-z]))\*\*(?=[\d(])", "^", text))


def unwrap_text(latex: str, padding: str = "") -> str:
    for _ in range(2):
        latex = re.sub(_TEXT_COMMAND + r" ?\{([^{}]{0,500})\}", rf"{padding}\1{padding}", latex)
    return latex


def without_layout(latex: str) -> str:
    latex = re.sub(r"(?a)\{,\}|,\\! ?|(?<=\d)\\,(?=\d{3}(?!\d))", ",", latex)
    latex = re.sub(
        r"(?a)(?<=-)\\[,!]|\\(?:text)?color\{\w{1,20}\}|\\(?:bf|rm|it|[Ll]arge|square|blacksquare|qed)(?![A-Za-z])",
        "",
        latex,
    )
    latex = re.sub(r"(\\\\)|\\[,;:! ]|\\(?:q?quad|displaystyle)(?![A-Za-z])", lambda found: found[1] or " ", latex)
    latex = re.sub(r"\\(?:left|right|[bB]igg?[lr]?)(?![A-Za-z])", "", latex)
    latex = re.sub(r"\\(?:mathbf|boldsymbol)\{((?:[^{}]{0,100}\{[^{}]{0,100}\}){1,6}[^{}]{0,100})\}", r"\1", latex)
    latex = re.sub(r"\\[dtc]frac", r"\\frac", latex)
    latex = re.sub(r"(?a)\\frac ?(\d|\\pi|\{[^{}]{1,100}\}) ?(\d|\\pi|\{)", _with_braces, latex)
    return re.sub(r"\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree", "°", latex).replace("\\%", "%")


def _with_braces(fraction: re.Match[str]) -> str:
    return "\\frac" + "".join(part if part.startswith("{") else f"{{{part}}}" for part in fraction.groups())
