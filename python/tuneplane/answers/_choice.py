from __future__ import annotations

import re

from tuneplane.answers._hedges import is_hedge, is_list, is_negated
from tuneplane.answers._notation import before, pattern, plain_characters, unwrap_text, without_layout
from tuneplane.answers._precedence import NO_ANSWER, Reader, Reading

_WINDOW = 2000
_LETTER_ALONE = pattern(r"""[\s(*\["'`:$]{0,12}([A-Za-z])[\s)*\]"'`.:$}。,]{0,12}""")
_CAPITAL = pattern(r"(?<![A-Za-z\d°\\_^])(?<![A-Za-z]['’])[A-J](?![A-Za-z\d_^]|['’][a-z])")
_NO_OPTION_BEFORE = pattern(
    r"(?:[\d°] |[a-z\d]/|[a-z]-|\b(?:[Vv]itamin|[Tt]ype|[Hh]epatitis|[Gg]roup|[Pp]oint|[Ll]et) |[A-Z]\.)\Z"
)
_NO_OPTION_AFTER = pattern(
    r".(?: ?[=≈]|\(\w{1,3}\)|-[a-z]|\.[A-Z]\.|/[a-z])"
    r"|[AI] (?!(?:is|or|and|but|because|since|as|with|for|in|here|given|best|which|seems|looks|fits)\b)[a-z]"
    r"|I(?:,| and) II"
)
_NAMED_BEFORE = pattern(r"(?i)(?:\b(?:option|choice)s? \(?|选项?\s?)[*]{0,2}\Z")
_LISTED_OPTION = pattern(r"[\s(*-]{0,6}([A-Z])[).:、][\s*]")
_DISMISSED = pattern(r"[)*]{0,3} ?(?:is|are|was|项|选项)? ?(?:not\b|too\b|wrong|incorrect|false|错|有误|不)")
_CHOSEN_BEFORE = pattern(r"\b(?:choose|pick|select|go with) (?:option )?\(?\Z")
_CHOSEN_AFTER = pattern(r"\)? is (?:the )?(?:correct|right|best)\b|项?正确")
_NONE = pattern(r"[\s(:*]*(?:[Nn]one|[Nn]either|[Cc]annot|[Nn]ot (?:listed|among|given)|[A-J]{2,6}\b)")


def letter_alone(text: str) -> str | None:
    found = len(text) <= 60 and _LETTER_ALONE.fullmatch(_plain_text(text))
    return found[1].upper() if found else None


class ChoiceReader(Reader):
    def marked(self, content: str) -> Reading:
        text = _plain_text(content[:_WINDOW]).strip()
        return letter_alone(text) or (NO_ANSWER if _NONE.match(text) else _first_picked(text, len(text)))

    def stated(self, rest: str, is_label: bool) -> Reading:
        rest = rest if is_label else re.sub(r"\A A (?=[a-z])", " (A) ", rest)
        claim = re.sub(r"\A[\s:*]+", "", _plain_text(rest[:_WINDOW]))
        sentence = re.split(r"\n|[.。](?:\s|\Z)", claim, maxsplit=1)[0]
        if _NONE.match(sentence) and not re.search(r"\([A-J]\)", sentence):
            return NO_ANSWER
        picked = _first_picked(claim, len(sentence))
        if picked is not None:
            return picked
        return letter_alone(sentence) or _lower_case_pick(claim)

    def last(self, text: str) -> Reading:
        if letter_alone(text.strip()):
            return letter_alone(text.strip())
        if "\n" not in text.strip() and re.match(r"\s*\(?[a-j]\) ", text):
            return _lower_case_pick(text.strip())
        opening, text = _plain_text(text[:_WINDOW]).strip(), _plain_text(text[-_WINDOW:])
        opens_with_option = _LISTED_OPTION.match(opening) and not _opens_with_list(opening)
        opens_with_pick = opens_with_option or letter_alone(opening.partition("\n")[0])
        if opens_with_pick and not letter_alone(text.strip().rpartition("\n")[2]):
            return _first_picked(opening, 8) or NO_ANSWER
        return _last_picked(text)


def _mentions_in(text: str) -> list[re.Match[str]]:
    return [
        mention
        for mention in _CAPITAL.finditer(text)
        if not _NO_OPTION_BEFORE.search(before(text, mention.start(), 12))
        and (_is_in_sentence(mention) or not _NO_OPTION_AFTER.match(text[mention.start() : mention.start() + 16]))
        and not is_negated(text, mention.start())
    ]


def _is_in_sentence(mention: re.Match[str]) -> bool:
    return mention.start() >= 2 and bool(pattern("[A-Za-z] A [a-z]").match(mention.string, mention.start() - 2))


def _first_picked(claim: str, within: int) -> Reading:
    mentions = _mentions_in(claim)
    if not mentions or mentions[0].start() >= within:
        return None
    first = mentions[0]
    rival = next((mention for mention in mentions if mention[0] != first[0]), None)
    return NO_ANSWER if rival and (_are_rivals(first, rival) or _opens_with_list(claim)) else first[0]


def _last_picked(text: str) -> Reading:
    everything = _mentions_in(text)
    mentions = [
        one for one in everything if not _DISMISSED.match(text[one.end() : one.end() + 23]) and not _is_word(one)
    ]
    named = [one for one in mentions if _is_named(one) or one.start() >= len(text.rstrip()) - 4]
    if not mentions:
        return None
    last = (list(filter(_is_chosen, mentions)) or named or mentions)[-1]
    previous = [one for one in mentions if one.start() < last.start() and one[0] != last[0]]
    is_new = next(one for one in everything if one[0] == last[0]) is last
    is_listed = is_new and _LISTED_OPTION.match(text, text.rfind("\n", 0, last.start()) + 1) and _lists_options(text)
    return NO_ANSWER if previous and (is_listed or _are_rivals(previous[-1], last)) else last[0]


def _plain_text(text: str) -> str:
    text = unwrap_text(without_layout(plain_characters(text).replace("__", "")))
    return re.sub(" {2,}", " ", re.sub(r"\\[()\[\]]|\$", "", text))


def _lower_case_pick(claim: str) -> Reading:
    found = re.match(r"(?a)(?:option |\()?([a-j])(?:\)|\.?\Z)(?!,? (?:or|and)\b)", claim)
    return found[1].upper() if found else None


def _is_word(mention: re.Match[str]) -> bool:
    text, index = mention.string, mention.start()
    is_article = re.match("A (?:[0-9]|[A-Z][a-z])", text[index : index + 4])
    is_numeral = mention[0] == "I" and not re.search(r"(?a)(?:\bis|\bso|\A|\n)\W{0,3}\Z", before(text, index, 8))
    return not _is_named(mention) and bool(is_article or is_numeral)


def _is_named(mention: re.Match[str]) -> bool:
    left = before(mention.string, mention.start(), 14)
    return (left.endswith("(") and mention.string.startswith(")", mention.end())) or bool(_NAMED_BEFORE.search(left))


def _is_chosen(mention: re.Match[str]) -> bool:
    text, (start, end) = mention.string, mention.span()
    return bool(_CHOSEN_BEFORE.search(before(text, start, 20)) or _CHOSEN_AFTER.match(text[end : end + 23]))


def _opens_with_list(text: str) -> bool:
    line, following, *_ = *re.split(r"\n+", text, maxsplit=2), ""
    first, second = _LISTED_OPTION.match(line), _LISTED_OPTION.match(following)
    return bool(first and second and ord(second[1]) == ord(first[1]) + 1) and ("**" in line) == ("**" in following)


def _lists_options(text: str) -> bool:
    return len({option[1] for option in map(_LISTED_OPTION.match, text.split("\n")) if option}) > 1


def _are_rivals(first: re.Match[str], second: re.Match[str]) -> bool:
    gap = first.string[first.end() : second.start()]
    after = second.string[second.end() : second.end() + 19]
    is_in_sentence = re.fullmatch(r"[^.\n]{0,60}", gap)
    is_undecided = re.search(r"(?a)\bbetween (?:options? )?\(?\Z", before(first.string, first.start(), 20))
    is_offered = re.search(r"(?a)\bor (?:option )?[(*]{0,3}\Z", gap) or re.match(
        r"(?a)\)? (?:is also|could also|may also|might)\b", after
    )
    if (
        is_hedge(gap)
        or re.match(r"(?a)\)? (?:could|may|might) also be\b", after)
        or (is_in_sentence and (is_undecided or is_offered))
    ):
        return True
    if re.search("[,\n]", gap) and re.match(r"(?a)[)*]{0,3} (?:is|has|was|would|does)\b", after):
        return False
    are_alike = gap.startswith(")") == after.startswith(")")
    is_next_item = re.fullmatch(r"[\s()*+-]{0,8}", re.sub(r"\n\s*\n", "x", gap)) or (
        is_in_sentence and re.fullmatch(r"\).*(?:,| and) \(?", gap)
    )
    return is_list(gap) or bool(are_alike and is_next_item)
