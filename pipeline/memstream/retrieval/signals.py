"""Every signal that the ranker weighs, as one value for each row of a working set. Pure.

A turn's context is its neighbours and its session. A fact borrows the context of the turn that it was drawn from.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.memory.records import Vector
from memstream.retrieval.question import Question
from memstream.retrieval.working_set import KINDS, NONE, WorkingSet
from memstream.text.traits import TRAITS

BM25_K1, BM25_B = 1.2, 0.5
# Cosines are standardized so that any embedder fits. A handful of turns has no spread worth the name, hence the bounds.
COSINE_SPREAD = (0.02, 0.12)
DATE_FADE_DAYS = 7
RECENCY_HALF_DAYS = 30

_Rows = dict[str, NDArray[Any]]
_f32 = np.float32
_ZERO = np.zeros(1, _f32)


@dataclass(frozen=True)
class Signals:
    rows: _Rows  # a signal that is zero everywhere may be left out
    passages: Vector  # how well each passage matches, for choosing among those of one row


def measure(
    memory: WorkingSet, question: Question, vector: Vector, reranked: Mapping[int, float] | None = None
) -> Signals:
    if not memory.items:
        return Signals({}, np.zeros(0, _f32))
    if not memory.derived:
        memory.derived.update(_query_independent(memory))
    by_meaning, cosines = _meaning(memory, question, vector)
    by_words, bm25 = _words(memory, question)
    rows = by_meaning | by_words | _asked_for(memory, question) | _dates(memory, question) | memory.derived["signals"]
    age_days = np.maximum(question.now.timestamp() - memory["since"], 0).astype(_f32) / 86400
    rows["recency"] = RECENCY_HALF_DAYS / (RECENCY_HALF_DAYS + age_days)
    if reranked:
        rows["reranker"] = np.zeros(len(memory.items), _f32)
        rows["reranker"][list(reranked)] = np.array(list(reranked.values())) - min(reranked.values())
    return Signals(rows, cosines + bm25)


def _meaning(memory: WorkingSet, question: Question, vector: Vector) -> tuple[_Rows, Vector]:
    place = memory.derived
    passages = memory.vectors.values @ vector
    cosine = _per_row(memory, passages, np.maximum)
    centre, spread = cosine.mean(), _f32(min(max(float(cosine.std()), COSINE_SPREAD[0]), COSINE_SPREAD[1]))
    cosine = (cosine - centre) / spread
    padded = _padded(cosine)
    best_in_session = np.full(len(memory.sessions), -np.inf, _f32)
    np.maximum.at(best_in_session, memory["session"], cosine)
    rows = {
        "meaning": cosine,
        # An answer rarely repeats its question's words, and a reply restates what it was asked.
        "meaning_before": padded[place["before"]],
        "meaning_after": padded[place["after"]],
        "meaning_two_before": padded[place["two_before"]],
        "meaning_of_session": best_in_session[memory["session"]],
    }
    if not question.asks_assistant:  # only ever a gain: a bare "Noted." is no evidence against what it answers
        rows["meaning_of_reply"] = np.maximum(rows["meaning_after"], 0) * place["has_reply"]
    return rows, (passages - centre) / spread


def _words(memory: WorkingSet, question: Question) -> tuple[_Rows, Vector]:
    place, lengths, count = memory.derived, memory.lengths.values, len(memory.items)
    postings = [memory.postings[term] for term in question.terms if term in memory.postings]
    if not postings:
        return {}, np.zeros(len(lengths), _f32)
    frequency = np.array([np.bincount(found, minlength=len(lengths)) for found in postings], _f32)  # terms by passages
    per_row = _per_row(memory, frequency, np.add)
    has = per_row > 0
    rarity = _rarity(has)
    share = rarity / rarity.sum()
    passages = rarity @ (frequency / (frequency + place["damping"]))
    bm25 = _per_row(memory, passages, np.maximum)
    padded, has_padded = _padded(bm25), np.concatenate([has, np.zeros((len(has), 1), bool)], axis=1)
    has_before = has_padded.take(place["before"], axis=1)
    nearby = has | has_before
    for neighbour in ("two_before", "after", "two_after"):
        nearby |= has_padded.take(place[neighbour], axis=1)

    # An assistant repeats the user's words at length. It gets credit for a word only if no user said it.
    users = memory["by_user"] if not question.asks_assistant else np.ones(count, bool)
    own = has & users
    own = np.where(own.any(axis=1, keepdims=True), own, has)
    own_rarity = _rarity(own)
    first_mention = np.bincount(own.argmax(axis=1), own_rarity / own_rarity.sum(), count).astype(_f32)

    in_session = np.array([np.bincount(memory["session"], row, len(memory.sessions)) for row in per_row], _f32)
    return {
        "keywords": bm25,
        "keywords_covered": (own_rarity / own_rarity.sum()) @ own,
        "keywords_first_mention": np.maximum(first_mention, _padded(first_mention)[memory["anchor"]]),
        "keywords_echoed": share @ (has & has_before),
        "keywords_with_before": share @ (has | has_before),
        "keywords_nearby": share @ nearby,
        "keywords_in_question_before": padded[place["before"]] * place["answers"],
        "keywords_two_before": padded[place["two_before"]],
        "keywords_of_session": (_rarity(in_session > 0) @ (in_session / (in_session + BM25_K1)))[memory["session"]],
        "keywords_covered_by_session": (share @ (in_session > 0))[memory["session"]],
    }, passages


def _asked_for(memory: WorkingSet, question: Question) -> _Rows:
    rows = {"asked_of_assistant" if question.asks_assistant else "assistant": memory.derived["not_by_user"]}
    if question.speakers:
        named = np.zeros(len(memory.names), _f32)
        named[question.speakers] = 1
        rows["speaker_named"] = named[memory["name"]]
    for name, asked, trait in (
        ("when_and_has_time", question.asks_when, "time"),
        ("how_many_and_has_number", question.asks_quantity, "number"),
        ("who_or_where_and_has_name", question.asks_name, "names"),
    ):
        if asked:
            rows[name] = _trait(memory, trait)
    return rows


def _dates(memory: WorkingSet, question: Question) -> _Rows:
    """They boost and never filter: people tell of a thing days after it happened, and misremember when it was."""
    if not question.days:
        return {}
    start, stop, about = question.days.start, question.days.stop, memory["about"]
    days_away = np.maximum(np.maximum(start - memory["day"], memory["day"] - stop + 1), 0).astype(_f32)
    return {
        "said_in_period": (days_away == 0).astype(_f32),
        "said_near_period": np.exp(-days_away / DATE_FADE_DAYS),
        "speaks_of_period": ((about[:, 0] < stop) & (about[:, 1] > start)).astype(_f32),
        "period_and_has_time": _trait(memory, "time"),
    }


def _query_independent(memory: WorkingSet) -> dict[str, Any]:
    before, after = (np.append(memory[side], NONE).astype(np.intp) for side in ("before", "after"))
    anchor, lengths = memory["anchor"], memory.lengths.values
    not_by_user, question = (~memory["by_user"]).astype(_f32), _trait(memory, "question")
    likeness, passage_counts = memory["likeness"], np.diff(memory["passages"], append=len(lengths))
    usual = np.nanmean(likeness) if np.isfinite(likeness).any() else 0
    like_before, like_two_before = (_padded(side) for side in np.nan_to_num(likeness - usual).T)
    return {
        "before": before[anchor],
        "after": after[anchor],
        "two_before": before[before[anchor]],
        "two_after": after[after[anchor]],
        "answers": _padded(question)[before[anchor]],
        "has_reply": _padded(not_by_user)[after[anchor]] * memory["by_user"],
        "not_by_user": not_by_user,
        "damping": BM25_K1 * (1 - BM25_B + BM25_B * lengths / lengths.mean()),
        "signals": {
            # News is told in new words, and changes the subject.
            "new_words": _padded(memory["novelty"] * memory["by_user"])[anchor],
            "like_before": like_before[anchor],
            "like_two_before": like_two_before[anchor],
            "like_after": like_before[after[anchor]],
            "opens_session": ((before[before[anchor]] == NONE) & (anchor != NONE)).astype(_f32),
            # The best of many passages scores high by chance, and a user's long turn is mostly what they pasted.
            "many_passages": np.log(np.minimum(passage_counts, 3), dtype=_f32) * memory["by_user"],
            "asks_another_speaker": question * (len(memory.names.keys() - {None}) > 1),
            "fact": (memory["kind"] == KINDS.index("fact")).astype(_f32),
            "summary": (memory["kind"] == KINDS.index("summary")).astype(_f32),
            "reflection": (memory["kind"] == KINDS.index("reflection")).astype(_f32),
            "importance": memory["importance"],
        },
    }


def _per_row(memory: WorkingSet, by_passage: NDArray[Any], combine: np.ufunc) -> Vector:
    one_each = by_passage.shape[-1] == len(memory.items)
    return by_passage if one_each else combine.reduceat(by_passage, memory["passages"], axis=-1)


def _rarity(has: NDArray[np.bool_]) -> Vector:
    """BM25's inverse document frequency, among this user's own rows or sessions."""
    found = np.count_nonzero(has, axis=1).astype(_f32)
    rarity: Vector = np.log1p((has.shape[1] - found + 0.5) / (found + 0.5))
    return rarity


def _padded(values: NDArray[Any]) -> Vector:
    """Indexed by NONE, it gives 0."""
    return np.concatenate([values, _ZERO])


def _trait(memory: WorkingSet, name: str) -> Vector:
    values: Vector = memory["traits"][:, TRAITS.index(name)]
    return values
