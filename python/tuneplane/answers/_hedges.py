from __future__ import annotations

import re

from tuneplane.answers._notation import LETTER, before, pattern, unwrap_text, without_layout

_LONGEST_GAP = 60
_DOUBT = pattern(r"(?i)\b(?:or|maybe|perhaps|possibly|alternatively|could|might|may)\b|或者?是?|也可能是?|还是")
_FILLER = pattern(
    r"(?i)\b(?:and|but|though|although|else|I think|well|it's|it|is|also|be|even|probably|option|choice)\b|\b[a-z] ?="
)
_CONJUNCTION = pattern(r"(?i)[,;&/|、和与]|\band\b")
_LIST_FILLER = pattern(r"(?i)\band\b|[和与]|\b(?:option|choice)\b|\b[a-z] ?=")
_NEGATION = pattern(
    r"(?i)(?:\b(?:can)?not|n't|\bnor|\bneither|\brule out|\banything but|不是|不选)"
    r"(?: be)?(?: option| choice)?[ (*$]*\Z"
)


def is_hedge(gap: str) -> bool:
    words = re.sub(r"(?a)\A[\s$]*(?:[A-Za-z]+ ){1,2}(?=\s*or\b)", "", _words_of(gap))
    return bool(_DOUBT.search(words)) and _is_blank(_FILLER.sub("", _DOUBT.sub("", words)))


def is_list(gap: str) -> bool:
    words = _words_of(gap)
    return bool(_CONJUNCTION.search(words)) and ". " not in words and _is_blank(_LIST_FILLER.sub("", words))


def is_negated(text: str, index: int) -> bool:
    return bool(_NEGATION.search(before(text, index, 24)))


def _words_of(gap: str) -> str:
    return "" if len(gap) > _LONGEST_GAP else unwrap_text(without_layout(gap), " ")


def _is_blank(text: str) -> bool:
    return not re.search(f"{LETTER}|[0-9=]", text)
