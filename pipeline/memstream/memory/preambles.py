"""A user's turn without the preambles that their client put on it. The copy must not be written back. Pure."""

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from memstream.memory.erasure.cuts import span_as_said, span_now, without
from memstream.memory.records import Record, TurnRecord
from memstream.memory.values import Passage, Segment, pack, unpack
from memstream.text.preambles.census import Message, read_message
from memstream.text.quotes import Span


def is_users_turn(record: Record) -> TypeGuard[TurnRecord]:
    return record.kind == "turn" and record.role == "user" and bool(record.text)


def message_of(turn: TurnRecord) -> Message:
    return read_message(turn.text, turn.id, (turn.session_id, turn.speaker))


def without_preambles(turn: TurnRecord, spans: Sequence[Span]) -> TurnRecord:
    """A passage that changes gets its vector from its other segments, so nothing has to be embedded."""
    if not spans:
        return turn
    cut = without(turn, [span_as_said(turn.cuts, span) for span in spans])
    if not turn.segments or not cut.passages:
        return cut
    stated = {(each.start, each.end): each.packed or turn.passages[0].packed for each in turn.statements}
    left = [
        Segment(start=start, end=end, packed=each.packed or stated[each.start, each.end])
        for each in turn.segments
        for start, end in [span_now(cut.cuts, (each.start, each.end))]
        if start < end
    ]
    kept: list[Passage] = []
    for passage in cut.passages:
        if kept and passage.end <= kept[-1].end:  # it was there for a footer, and the one before has the rest of it
            continue
        inside = [each for each in left if passage.start <= each.start and each.end <= passage.end]
        if inside and passage.packed and np.ptp(passage.vector) == 0:
            vector = sum((each.end - each.start) * unpack(each.packed) for each in inside)
            packed = inside[0].packed if len(inside) == 1 else pack(vector / np.linalg.norm(vector))
            passage = passage.model_copy(update={"packed": packed})
        kept.append(passage)
    return cut.model_copy(update={"passages": tuple(kept)})
