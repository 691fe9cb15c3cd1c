"""The inputs of the signals that do not depend on the query: each row's neighbours and properties. Pure.

Nothing here depends on the text of masked rows, so a reader cannot infer that text from other rows' scores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.retrieval.cache.working_set import KINDS, MAX_NEW_WORDS, NONE, WorkingSet
from memstream.text.traits import TRAITS

BM25_K1, BM25_B = 1.2, 0.5
_MASKS_KEPT = 3

Rows = dict[str, NDArray[Any]]
_f32 = np.float32
_ZERO = np.zeros(1, _f32)


@dataclass(frozen=True)
class Neighbourhood:
    visible: NDArray[np.bool_]  # by row
    visible_passages: NDArray[np.bool_]
    visible_statements: NDArray[np.bool_]
    passage_rows: NDArray[np.intp]
    rows: int  # how many are visible
    conversation: NDArray[np.intp]  # by row, as in `Conversations`
    anchor: NDArray[np.intp]  # this and the next four hold row numbers, or NONE
    before: NDArray[np.intp]
    after: NDArray[np.intp]
    two_before: NDArray[np.intp]
    two_after: NDArray[np.intp]
    answers: Vector  # 1 where the turn follows a question
    has_reply: Vector
    not_by_user: Vector
    damping: Vector  # BM25's length normalization, by passage
    lasting: Vector  # by statement
    signals: Rows


def neighbourhood(memory: WorkingSet, reference: Reference, masked: NDArray[np.bool_]) -> Neighbourhood:
    known: dict[bytes, Neighbourhood] = memory.derived.setdefault("neighbourhood", {})
    if (key := np.packbits(masked).tobytes()) not in known:
        if len(known) == _MASKS_KEPT:
            del known[next(iter(known))]
        known[key] = _compute(memory, reference, masked)
    return known[key]


def padded(values: NDArray[Any]) -> Vector:
    """Appends a zero, so that indexing with NONE gives 0."""
    return np.concatenate([values, _ZERO])


def trait(memory: WorkingSet, name: str) -> Vector:
    values: Vector = memory["traits"][:, TRAITS.index(name)]
    return values


def rarity(has: NDArray[np.bool_], among: int) -> Vector:
    """BM25's inverse document frequency, among this user's own rows or conversations."""
    found = np.count_nonzero(has, axis=1).astype(_f32)
    values: Vector = np.log1p((among - found + 0.5) / (found + 0.5))
    return values


def _conversation_numbers(memory: WorkingSet, visible: NDArray[np.bool_]) -> NDArray[np.intp]:
    keys = (memory["day"].astype(np.int64) << 32) | memory["session"]
    is_turn, numbers = visible & (memory["kind"] == KINDS.index("turn")), np.zeros(len(keys), np.intp)
    numbers[is_turn] = np.unique(keys[is_turn], return_inverse=True)[1] + 1
    return numbers


def _compute(memory: WorkingSet, reference: Reference, masked: NDArray[np.bool_]) -> Neighbourhood:
    shown = np.append(~masked, False)  # the last element is for NONE
    visible, lengths = shown[:-1], memory.lengths.values
    linked = {side: np.append(memory[side], NONE).astype(np.intp) for side in ("before", "after", "anchor")}
    before, after, anchor = (np.where(shown[rows], rows, NONE) for rows in linked.values())
    anchor = anchor[:-1]
    passage_counts = np.diff(memory["passages"], append=len(lengths))
    passage_rows = np.repeat(np.arange(len(visible)), passage_counts)
    visible_passages = visible[passage_rows]

    likeness = np.where(shown[before[:-1]] & visible, reference.likeness(memory["likeness"]), np.nan)
    usual = np.nanmean(likeness) if np.isfinite(likeness).any() else 0
    like_before = padded(np.nan_to_num(likeness - usual).astype(_f32))
    novelty = _novelty(memory, passage_rows, visible_passages) if masked.any() else memory["novelty"]
    not_by_user, question = (~memory["by_user"]).astype(_f32), trait(memory, "question")
    opens_session = linked["before"][linked["before"][anchor]] == NONE
    statements = memory.statement_vectors.values
    return Neighbourhood(
        visible=visible,
        visible_passages=visible_passages,
        visible_statements=visible[memory.statement_rows.values],
        passage_rows=passage_rows,
        rows=int(visible.sum()),
        conversation=_conversation_numbers(memory, visible),
        anchor=anchor,
        before=before[anchor],
        after=after[anchor],
        two_before=before[before[anchor]],
        two_after=after[after[anchor]],
        answers=padded(question)[before[anchor]],
        has_reply=padded(not_by_user)[after[anchor]] * memory["by_user"],
        not_by_user=not_by_user,
        damping=BM25_K1 * (1 - BM25_B + BM25_B * lengths / (lengths[visible_passages].mean() if visible.any() else 1)),
        lasting=np.clip(reference.lasting(statements), -1.5, 1.5).astype(_f32) if len(statements) else _ZERO[:0],
        signals={
            # New information tends to use new words and to change the subject.
            "new_words": padded(novelty * memory["by_user"])[anchor],
            "like_before": like_before[anchor],
            "opens_session": (opens_session & (anchor != NONE)).astype(_f32),
            # The best of many passages scores high by chance, and a user's long turn is mostly what they pasted.
            "many_passages": np.log(np.minimum(passage_counts, 3), dtype=_f32) * memory["by_user"],
            "asks_another_speaker": question * (len(memory.names.keys() - {None}) > 1),
            "fact": (memory["kind"] == KINDS.index("fact")).astype(_f32),
            "summary": (memory["kind"] == KINDS.index("summary")).astype(_f32),
            "reflection": (memory["kind"] == KINDS.index("reflection")).astype(_f32),
            "importance": memory["importance"],
        },
    )


def _novelty(memory: WorkingSet, passage_rows: NDArray[np.intp], visible_passages: NDArray[np.bool_]) -> Vector:
    """Recomputes the `novelty` column as if the masked rows had never been added."""
    visible = visible_passages.tolist()
    firsts = [
        found[0] if visible[found[0]] else next((passage for passage in found if visible[passage]), NONE)
        for found in memory.postings.values()
    ]
    rows = passage_rows[[first for first in firsts if first != NONE]]
    return np.log1p(np.minimum(np.bincount(rows, minlength=len(memory.items)), MAX_NEW_WORDS), dtype=_f32)
