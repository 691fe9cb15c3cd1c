"""The sentences of a turn that an extract is made of, and how much each is likely to tell. Pure.

Only their form counts, so that this holds in any language: what people need again is in lists, in the user's own words,
and where there are names and figures. Exclamations and questions are mostly courtesies.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memstream.text.passages import opening
from memstream.text.quotes import Span
from memstream.text.sentences import every_sentence, is_question
from memstream.text.terms import plain_terms

MAX_CHARS = 400  # a longer sentence is taken in pieces
_SHORT_LINE = 100  # it is kept whole
_LEAD_IN_CHARS = 100
_LISTED, _QUESTION, _EXCLAMATION, _HEADING = 1.6, 0.65, 0.4, 0.4

_LINE = re.compile(r"^[ \t]*+(?:(```)|(?:(#{1,6})|([-*•+]|\d{1,2}[.)]))[ \t]++)?([^\n]*)", re.MULTILINE)
_STRESSED = re.compile(r"[*\dA-ZÀ-ÞА-Я](?:(?<=\*)\*[^*\n]++\*\*|(?<=\d)\w*|(?<=[a-zà-ÿа-я,] \w)\w+)")


class Sentence(NamedTuple):
    span: Span
    terms: tuple[str, ...]  # each once
    size: int  # in bytes
    worth: float
    lead_in: Span | None  # the heading or introduction without which it could mislead


def sentences(text: str, start: int, end: int, is_users: bool, max_chars: int = MAX_CHARS) -> Iterator[Sentence]:
    """Those that begin within this part of the text, outside code blocks."""
    first = text.rfind("\n", 0, start) + 1
    in_code, lead_in = text.count("```", 0, first) % 2 == 1, _introduction(text, first) if is_users else None
    for line in _LINE.finditer(text, first):
        if line.start() >= end:
            break
        fence, heading, bullet, words = line.groups()
        in_code ^= bool(fence)
        if fence or in_code or not (words := words.rstrip()):
            continue
        at, introduces = line.start(4), bool(heading) or words.rstrip("*").endswith((":", "："))
        is_heading = len(words) <= _LEAD_IN_CHARS and (introduces or (words[:2] == words[-2:] == "**"))
        worth = _HEADING if is_heading else _LISTED if bullet else 1.0
        lead_in = lead_in if is_users or (bullet and not is_heading) else None
        read = _last(text, at, max(at, start), MAX_CHARS)[0], min(at + len(words), end + MAX_CHARS)
        for span in _spans(text, *read, max_chars):
            said = text[slice(*span)]
            if start <= span[0] < end and (terms := plain_terms(said)):
                tone = _QUESTION if is_question(said) else _EXCLAMATION if said[-1] in "!！" else 1.0
                yield Sentence(span, tuple(dict.fromkeys(terms)), len(said.encode()), worth * tone, lead_in)
            if is_users and (colon := max(said.find(": "), said.find("："))) > 0:
                lead_in = _last(text, span[0], span[0] + colon + 1, _LEAD_IN_CHARS)
        if is_heading or (is_users and introduces):
            lead_in = _last(text, at, at + len(words), _LEAD_IN_CHARS)


def stressed_terms(text: str, start: int, end: int) -> list[str]:
    """Those of the names, figures and bold words in this part of the text."""
    return plain_terms(" ".join(_STRESSED.findall(text, start, end)))


def _spans(text: str, start: int, end: int, max_chars: int) -> Iterator[Span]:
    if end - start <= _SHORT_LINE:
        yield from [(start, end)] if start < end else []
        return
    for first, last in every_sentence(text[start:end]):
        if last - first <= max_chars:
            yield start + first, start + last
        else:
            pieces = re.compile(rf"\S.{{0,{max_chars - 1}}}(?!\S)|\S{{1,{max_chars}}}")
            yield from (piece.span() for piece in pieces.finditer(text, start + first, start + last))


def _last(text: str, start: int, end: int, limit: int) -> Span:
    """The end of this part of the text, from the start of a word."""
    if end - start <= limit:
        return start, end
    return text.find(" ", end - limit, end - limit * 3 // 4) + 1 or end - limit, end


def _introduction(text: str, before: int) -> Span | None:
    """The start of a user's turn, which tells whose words a later part of it are."""
    if not before or not (words := opening(text[: 2 * _LEAD_IN_CHARS], _LEAD_IN_CHARS).partition("\n")[0]):
        return None
    return (start := text.index(words)), start + len(words)
