from __future__ import annotations

import re
from typing import NamedTuple

from tuneplane.answers._notation import pattern

_LATEST = 50
_LONGEST_BOX = 20_000
_OPENING = pattern(r"\\(?:boxed|fbox)(?: {0,3}\{| (?=[\w\\-]))|#{4,}")
_HEADING = pattern(
    r"\A[^A-Za-z\d\\]{0,8}(?:\d{1,2}[.):] [^A-Za-z\d]{0,8})?[A-Za-z]{2}|\b[A-Z][a-z]|\A\W{0,3}(?:[A-Z]|\d{1,2})[.):] "
    r"|[第、]|\u20e3|\A[\u4e00-\u9fff]{2}"
)
_LABEL = pattern(r"(?i)\W{0,3}(?:final )?answer\b|答案")


class Mark(NamedTuple):
    content: str | None
    start: int
    end: int
    kind: str


def marks_in(text: str) -> list[Mark]:
    marks = (_mark_at(text, opening) for opening in list(_OPENING.finditer(text))[-_LATEST:])
    return [mark for mark in marks if mark]


def tags_in(text: str) -> list[Mark]:
    tags = list(re.finditer(r"(?ai)<(/?)answer>", text))[-2 * _LATEST :]
    has_closed_one = any(tag[1] for tag in tags)
    marks = []
    for tag, following in zip(tags, [*tags[1:], None]):
        if not tag[1] and (following[1] if following else not has_closed_one):
            content_end, end = following.span() if following else (len(text), len(text))
            marks.append(Mark(text[tag.end() : content_end], tag.start(), end, "tag"))
    return marks


def _mark_at(text: str, opening: re.Match[str]) -> Mark | None:
    start, inside = opening.span()
    if opening[0].endswith("{"):
        return _box(text, start, inside)
    if not opening[0].startswith("#"):
        content = re.split(r"[\s$]", text[inside:], maxsplit=1)[0]
        return Mark(content, start, inside + len(content), "box")
    rest = text[inside:].strip()
    line = rest.partition("\n")[0]
    if not line or _LABEL.match(line) or (line != rest and _HEADING.search(line)):
        return None
    return Mark(line, start, text.index(line, inside) + len(line), "hashes")


def _box(text: str, start: int, inside: int) -> Mark:
    depth = 1
    for token in pattern(r"(?s)\\.|[{}]").finditer(text, inside, inside + _LONGEST_BOX):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return Mark(text[inside : token.start()], start, token.end(), "box")
    return Mark(None, start, len(text), "box")
