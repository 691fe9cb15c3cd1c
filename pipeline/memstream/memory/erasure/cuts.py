"""A turn without some of its sentences. An erasure stores such a copy, and a concealment makes one for each reader.

Quotes and concealments count their spans in the turn as it was said. A cut turn keeps the spans that it lost, so those
still find their words, and nothing else has to be rewritten. Pure.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from memstream.memory.ids import digest
from memstream.memory.records import NO_INDEX, TurnRecord
from memstream.memory.values import Passage, StatementSpan, Vector, pack
from memstream.text.quotes import Span
from memstream.text.sentences import every_sentence


class CutText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def version(self) -> int: ...
    @property
    def cuts(self) -> Sequence[Span]: ...
    @property
    def uncut_chars(self) -> int: ...


def chars_as_said(turn: CutText) -> int:
    return turn.uncut_chars if turn.cuts else len(turn.text)


def span_now(cuts: Sequence[Span], span: Span) -> Span:
    """What these cuts leave of a span, and where. It is empty if they leave nothing."""
    start, end = (at - sum(min(at, last) - first for first, last in cuts if first < at) for at in span)
    return start, end


def span_as_said(cuts: Sequence[Span], span: Span) -> Span:
    """The inverse of `span_now`."""
    start, end = span
    for first, last in cuts:
        start, end = start + (last - first) * (first <= start), end + (last - first) * (first < end)
    return start, end


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def sentences_of(turn: TurnRecord) -> list[Span]:
    """The sentences of its `searched_text`, tool calls included."""
    return list(every_sentence(turn.searched_text))


def sentences_at(turn: TurnRecord, spans: Iterable[Span]) -> list[Span]:
    """The sentences, as the turn has them now, that these spans of the turn as said reach into."""
    left = [span for span in (span_now(turn.cuts, span) for span in spans) if span[0] < span[1]]
    return [sentence for sentence in sentences_of(turn) if overlaps(sentence, left)] if left else []


def emptied(turn: TurnRecord) -> TurnRecord:
    whole = span_as_said(turn.cuts, (0, len(turn.searched_text)))
    kept = {"cuts": _merged([*turn.cuts, whole]), "uncut_chars": chars_as_said(turn)}
    return turn.model_copy(update={"text": "", "tool_text": "", **NO_INDEX, **kept})


def without(turn: TurnRecord, spans: Iterable[Span]) -> TurnRecord:
    """The turn without these spans of it as said, or the turn itself if it has lost them already.

    A vector tells of all that its passage said. So a passage that changes gets one that means nothing, and is found by
    its words alone until `with_vectors` gives it another.
    """
    whole, left = turn.searched_text, (span_now(turn.cuts, span) for span in spans)
    if not (gone := _merged(_with_spacing(whole, span) for span in _merged(left))):
        return turn
    if gone[-1][1] == len(whole):
        gone = _merged([*gone, (len(whole[: gone[-1][0]].rstrip()), len(whole))])
    rest = "".join(whole[a[1] : b[0]] for a, b in zip([(0, 0), *gone], [*gone, (len(whole), 0)], strict=True))
    if not any(map(str.isalnum, rest)):
        return emptied(turn)
    # A line break parts the speaker's text from the tools'. If it went with a sentence, the one before serves.
    tools_from = span_now(gone, (len(whole) - len(turn.tool_text), 0))[0]
    text = rest[: tools_from - 1] if 0 < tools_from < len(rest) else rest[:tools_from]
    cuts = _merged([*turn.cuts, *(span_as_said(turn.cuts, span) for span in gone)])
    fields = {"text": text, "tool_text": rest[tools_from:], "cuts": cuts, "uncut_chars": chars_as_said(turn)}
    cut = turn.model_copy(update=fields)

    def passage(old: Passage) -> Passage | None:
        start, end = span_now(gone, (old.start, old.end))
        if end - start == old.end - old.start:
            return old.model_copy(update={"start": start, "end": end})
        return cut.passage(start, end, _meaningless(turn) if old.packed else None) if rest[start:end].strip() else None

    def statement(old: StatementSpan) -> StatementSpan:
        start, end = span_now(gone, (old.start, old.end))
        return old.model_copy(update={"start": start, "end": end})

    statements = tuple(statement(each) for each in turn.statements if not overlaps((each.start, each.end), gone))
    passages = list(filter(None, map(passage, turn.passages)))
    if passages and not passages[0].packed:
        passages[0] = passages[0].model_copy(update={"packed": pack(_meaningless(turn))})
    return cut.model_copy(update=NO_INDEX | {"passages": tuple(passages), "statements": statements})


def passage_key(text: str) -> str:
    return digest("passage", text)


def unembedded(turn: TurnRecord) -> list[str]:
    """The text of each passage that `without` has changed, and that has had no new vector since."""
    whole, passages = turn.searched_text, turn.embedded if turn.cuts else ()
    return [whole[each.start : each.end] for each in passages if np.ptp(each.vector) == 0]


def with_vectors(turn: TurnRecord, vectors: Mapping[str, str]) -> TurnRecord:
    """`vectors` are packed, by `passage_key`."""
    if not turn.cuts or not vectors:
        return turn
    packed = (
        vectors.get(passage_key(turn.searched_text[each.start : each.end]), each.packed) for each in turn.passages
    )
    passages = tuple(each.model_copy(update={"packed": own}) for each, own in zip(turn.passages, packed, strict=True))
    return turn.model_copy(update={"passages": passages})


def _meaningless(turn: TurnRecord) -> Vector:
    dimensions = len(turn.passages[0].vector)
    return np.full(dimensions, dimensions**-0.5, np.float32)


def _with_spacing(text: str, span: Span) -> Span:
    """A sentence takes the white space after it or, at the end of a line that it shares, the spaces before it."""
    start, end = span
    while end < len(text) and text[end] in " \t":
        end += 1
    if text[end : end + 1] in ("\r", "\n"):
        while start and text[start - 1] in " \t":
            start -= 1
        while text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("\r", "\n"):
            end += 1
    return start, end


def _merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return tuple(merged)
