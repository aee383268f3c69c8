from __future__ import annotations

import re

from tuneplane.answers._notation import pattern, unwrap_text, without_layout
from tuneplane.answers._precedence import NO_ANSWER, Reader, Reading

_WINDOW = 2000
_ABBREVIATIONS = ("[A-Z]", "St", "Mt", "Mr", "Mrs", "Ms", "Dr", "Jr", "Sr", "vs", "Inc", "Co", "Prof")
_END_OF_ANSWER = pattern(
    "".join(rf"(?<!\b{word})" for word in _ABBREVIATIONS)
    + r"""[.!?][*"'”]{0,3} (?=[A-Z])|\. (?=(?:It|This|That|The)\b)"""
    r"""|,? (?:because|since)\b|, (?:as(?! well)|which|so|given)\b"""
    r"""|(?<=\*\*),? (?=the\b|an?\b)| (?=\()|(?:(?<=\b[Yy]es)|(?<=\b[Nn]o)), |"(?=,? ?["}])"""
    "|。|[,，] ?(?:因为|它|这)"
)
_SECOND_THOUGHT = pattern(
    r"""(?i)(?:(?u:\s)|[.,!?。*"'”(])*(?:(?:or|maybe|perhaps|possibly|alternatively)\b(?! you)|或)"""
)
_OPENING = re.compile(r"""\A[\s"'“‘「《`*_$:]+""")
_CLOSING_BACKWARDS = re.compile(r"""\A[\s"'”’」》`*_$.!?,;:。]+""")


class TextReader(Reader):
    def marked(self, content: str) -> Reading:
        return NO_ANSWER if len(content) > _WINDOW else _without_latex(content).strip() or None

    def stated(self, rest: str, is_label: bool) -> Reading:
        claim = re.sub(r"\A[\s:：*]+(?:(?:indeed|actually|clearly|therefore) )?", "", rest[:_WINDOW])
        answer = _END_OF_ANSWER.split(claim.partition("\n")[0], maxsplit=1)[0]
        return NO_ANSWER if _SECOND_THOUGHT.match(claim[len(answer) :]) else _bare(_without_latex(answer)) or None

    def last(self, text: str) -> Reading:
        line = text.rstrip().rpartition("\n")[2].strip()
        return NO_ANSWER if len(line) > _WINDOW else _bare(line) or None


def _without_latex(text: str) -> str:
    return re.sub(r"\\[()\[\]]|\\(?=[&#_])", "", unwrap_text(without_layout(text)))


def _bare(text: str) -> str:
    return _OPENING.sub("", _CLOSING_BACKWARDS.sub("", text[::-1])[::-1])
