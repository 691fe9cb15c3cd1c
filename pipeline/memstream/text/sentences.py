"""Splitting a message into sentences, and finding those in which its speaker states something.

Unlike `statements.py`, this only affects how a message is found, quoted and cut. No fact depends on it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memstream.text.english.cues import CODE_BLOCK
from memstream.text.quotes import Span

MAX_STATEMENTS = 16  # of one turn; each costs an embedding
MAX_STATEMENT_CHARS = 400
MIN_STATEMENT_BYTES = 10
_READ_AT_EACH_END = 8000  # people put their own words before or after what they paste

_END = re.compile(  # it opens with one set of characters, which lets the search skip all others
    r"[.!?…؟।。！？\n](?:(?<=\n)|(?<=[。！？])[。！？]*+[”」』]*+|"
    r"(?<!\b[A-Z].)(?<!\b(?:St|Dr|Mr|Ms|Mt|vs).)(?<!\b(?:Mrs|e\.g|i\.e).)(?<![.!?…؟।].)[.!?…؟।]*+[\"'”’)]*+(?=\s|\Z))"
)
_ASKS = re.compile(r"[?？؟][!\"'”’)]{0,4}\Z")
_PAUSE = re.compile(r"[,;:，、；،—]| [-–] |(?=¿)| (?=(?:can|could|would) you\b)")


def sentence_spans(text: str) -> Iterator[Span]:
    """Yields the span of each sentence outside code blocks, stripped. A very long text is read only near its ends."""
    tail = max(len(text) - _READ_AT_EACH_END, _READ_AT_EACH_END)
    edges = [0, *(edge for block in CODE_BLOCK.finditer(text) for edge in block.span()), len(text)]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        if first < _READ_AT_EACH_END < tail < last:
            yield from _split(text, first, _READ_AT_EACH_END)
            yield from _split(text, tail, last)
        elif first < _READ_AT_EACH_END or last > tail:
            yield from _split(text, first, last)


def every_sentence(text: str) -> Iterator[Span]:
    """Like `sentence_spans`, but it skips nothing. A line of code counts as a sentence."""
    return _split(text, 0, len(text))


def _split(text: str, start: int, last: int) -> Iterator[Span]:
    for end in [*(found.end() for found in _END.finditer(text, start, last)), last]:
        piece = text[start:end]
        if piece.strip():
            yield end - len(piece.lstrip()), start + len(piece.rstrip())
        start = end


def is_question(sentence: str) -> bool:
    return bool(_ASKS.search(sentence[-5:]))


def asks(text: str) -> bool:
    return any(mark in text for mark in "?？؟")


def statement_spans(text: str, breaks: Sequence[int] = ()) -> list[Span]:
    """Returns the sentences that ask nothing, and such lead-ins to a question as "Since I don't drive, ...".

    Many languages leave the pronoun out, and so do people in a hurry. So which of these tell of their speaker is left
    to their vectors. A sentence also ends at each of the `breaks`.
    """
    sentences = (
        sentence
        for start, end in sentence_spans(text)
        for piece in pairwise([start, *(at for at in breaks if start < at < end), end])
        for sentence in ([piece] if piece == (start, end) else _split(text, *piece))
    )
    spans = (_lead_in(text, *span) if is_question(text[slice(*span)]) else span for span in sentences)
    found = [span for span in spans if _has_statement_size(text, span)]
    half = MAX_STATEMENTS // 2
    return found if len(found) <= MAX_STATEMENTS else [*found[:half], *found[-half:]]


def _lead_in(text: str, start: int, end: int) -> Span:
    pauses = [found.start() for found in _PAUSE.finditer(text, start, min(end, start + MAX_STATEMENT_CHARS))]
    return start, start + len(text[start : pauses[-1]].rstrip(", \t")) if pauses else start


def _has_statement_size(text: str, span: Span) -> bool:
    return span[1] - span[0] <= MAX_STATEMENT_CHARS and len(text[span[0] : span[1]].encode()) >= MIN_STATEMENT_BYTES
