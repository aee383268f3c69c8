from __future__ import annotations

import abc
from typing import Callable, Optional

from tuneplane.answers._hedges import is_hedge, is_list, is_negated
from tuneplane.answers._marks import Mark, marks_in, tags_in
from tuneplane.answers._notation import before, pattern

# None means that nothing of the right type is there, so the search goes on. NO_ANSWER ends it.
Reading = Optional[str]
NO_ANSWER = ""

_LATEST_STATEMENTS = 10
_LONGEST_RUN = 10
_OTHER_ANSWER = "".join(
    rf"(?<!\b{word} )"
    for word in ("this", "that", "your", "each", "which", "wrong", "incorrect", "other", "hope the", "if my")
)
_STATEMENT = pattern(
    rf"(?i){_OTHER_ANSWER}"
    r"(?:\banswers?(?: to [^.\n:]{1,60}?| choice| option| here|, [^,.\n]{1,40},)?[*_]{0,2},? "
    r"(?:is|are|would be|should be|must be|will be)\b"
    r"""|(?<![A-Za-z])answers?[*_"'}]{0,3}(?: ?[:：=]| - ))"""
    r"|(?:\bfinal |(?<=[#*]) ?)answer[*_]{0,2} {0,2}(?=\r?\n)"
    r"|\b(?:correct|right|best) (?:option|choice)(?: is\b| would be\b|[*_]{0,2} ?:)"
    "|答案[*]{0,2}(?:应该?|就)?[是为為选選:：]|【答案】|答[:：]|(?:故|应|所以|因此)[选選]择?|正确的?选项[是为]"
)
_LABEL = pattern(r"(?i)(?:[:：]|answer[*_ ]*)\Z")
_NO_PART_OF_IT = pattern(r"<\|\w{1,20}\|>|<answer></answer>(?= tags?\b)")
_AFTER_OR = pattern(r"(?i)\bor,? (?:maybe |perhaps )?(?:the )?(?:final |correct )?\Z")


class Reader(abc.ABC):
    @abc.abstractmethod
    def marked(self, content: str) -> Reading: ...

    @abc.abstractmethod
    def stated(self, rest: str, is_label: bool) -> Reading: ...

    @abc.abstractmethod
    def last(self, text: str) -> Reading: ...

    def several(self, answers: list[str]) -> str:
        return NO_ANSWER


def read_answer(reply: str, reader: Reader) -> str | None:
    text = _NO_PART_OF_IT.sub("", reply)

    def in_tags(content: str) -> Reading:
        reading = _first_found(
            content, lambda _: _announced(content, reader), lambda _: reader.stated(content, True), reader.last
        )
        return reading or NO_ANSWER

    def tagged(whole: str) -> Reading:
        return _last_marked(whole, tags_in(whole), reader, in_tags)

    return _first_found(text, tagged, lambda _: _announced(text, reader), reader.last) or None


def _announced(text: str, reader: Reader) -> Reading:
    marked = _last_marked(text, marks_in(text), reader, reader.marked)
    return _last_stated(text, reader) if marked is None else marked


def _first_found(text: str, *looks: Callable[[str], Reading]) -> Reading:
    return next((reading for reading in (look(text) for look in looks) if reading is not None), None)


def _last_marked(text: str, marks: list[Mark], reader: Reader, read: Callable[[str], Reading]) -> Reading:
    answers: dict[str, None] = {}
    run: list[Mark] = []
    for mark in reversed(marks):
        if run and not any(joins(text[mark.end : run[-1].start]) for joins in (is_hedge, is_list)):
            break
        if is_negated(text, mark.start):
            continue
        answer = NO_ANSWER if mark.content is None else read(mark.content)
        if answer is None:
            continue
        answers[answer] = None
        run.append(mark)
        if answer == NO_ANSWER or len(run) > _LONGEST_RUN:
            return NO_ANSWER
    return reader.several(list(reversed(answers))) if len(answers) > 1 else next(iter(answers), None)


def _last_stated(text: str, reader: Reader) -> Reading:
    alternative = None
    for words in reversed(list(_STATEMENT.finditer(text))[-_LATEST_STATEMENTS:]):
        answer = reader.stated(text[words.end() :], bool(_LABEL.search(words[0])))
        if answer is None:
            continue
        if answer == NO_ANSWER or answer != (alternative or answer):
            return NO_ANSWER
        if not _AFTER_OR.search(before(text, words.start(), 40)):
            return answer
        alternative = answer
    return alternative
