from __future__ import annotations

import re

from tuneplane.answers._notation import pattern, unwrap_text
from tuneplane.answers._precedence import NO_ANSWER, Reader, Reading

_WINDOW = 2000
_ABBREVIATIONS = ("[A-Z]", "St", "Mt", "Mr", "Mrs", "Ms", "Dr", "Jr", "Sr", "vs", "Inc", "Co", "Prof")
_END_OF_ANSWER = pattern(
    "".join(rf"(?<!\b{word})" for word in _ABBREVIATIONS)
    + r"""[.!?][*"'”]{0,3} (?=[A-Z])|。|,? (?:because|since)\b|, (?:as|which|so|given)\b|, ?因为"""
)
_SECOND_THOUGHT = pattern(r"""(?i)(?:(?u:\s)|[.,!?。*"'”(])*(?:(?:or|maybe|perhaps|possibly|alternatively)\b|或)""")
_OPENING = re.compile(r"""\A[\s"'“‘「《`*_$:]+""")
_CLOSING_BACKWARDS = re.compile(r"""\A[\s"'”’」》`*_$.!?,;:。]+""")


class TextReader(Reader):
    def marked(self, content: str) -> Reading:
        return NO_ANSWER if len(content) > _WINDOW else unwrap_text(content).strip() or None

    def stated(self, rest: str, is_label: bool) -> Reading:
        claim = re.sub(r"\A[\s:：*]+", "", rest[:_WINDOW])
        answer = _END_OF_ANSWER.split(claim.partition("\n")[0], maxsplit=1)[0]
        return NO_ANSWER if _SECOND_THOUGHT.match(claim[len(answer) :]) else _bare(answer) or None

    def last(self, text: str) -> Reading:
        line = text.rstrip().rpartition("\n")[2].strip()
        return NO_ANSWER if len(line) > _WINDOW else _bare(line) or None


def _bare(text: str) -> str:
    return _OPENING.sub("", _CLOSING_BACKWARDS.sub("", text[::-1])[::-1])
