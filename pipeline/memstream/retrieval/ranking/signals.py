"""Every signal that the ranker weighs, as one value for each row of a working set. Pure.

A turn's context is its neighbours and its session. A fact borrows the context of the turn that it was drawn from.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.question import Question
from memstream.retrieval.ranking.conversations import Conversations, conversations
from memstream.retrieval.ranking.neighbourhood import Neighbourhood, Rows, neighbourhood, padded, rarity, trait

# Closeness is standardized for each query. The spread is clipped, since a few turns give a poor estimate.
SPREAD = (0.06, 0.36)
CLOSE, RELATED = 0.9, 0.45  # the closeness from which a row is a clear match, and from which it may be one
STATEMENT_SPREAD = 0.3
PASSAGE_WORDS = 8  # what all of the query's words count for in choosing a passage, against closeness
DATE_FADE_DAYS = 7
RECENCY_HALF_DAYS = 30
LEAST_LOG_CHANCE = -8

# A request for help resembles the user's other requests, while the relevant fact was often said in passing, in a
# conversation about something else. So these signals fade for such a request, and a close, lasting statement counts
# instead.
_NEIGHBOURHOOD_SIGNALS = (
    *("meaning_before", "meaning_of_reply", "meaning_of_session", "like_before", "opens_session"),
    *("keywords_nearby", "keywords_in_question_before", "keywords_two_before", "keywords_covered_by_session"),
)
REQUEST = (0.45, 0.85)  # the range of its chance over which a query becomes a request
LASTING = (0.4, 2.0)  # the weights of a passing remark and of a lasting statement
MAX_STATEMENT_CLOSENESS = 1.2

_f32 = np.float32


@dataclass(frozen=True)
class Match:
    """How well rows match in absolute terms. Signals only compare rows with each other."""

    closeness: Vector  # by row: the closeness of its closest passage or statement
    of_whole: Vector  # by row: that of its closest passage
    words: Vector  # by row: the share of the query's words that it has, weighted by rare
    visible: NDArray[np.bool_]
    visible_passages: NDArray[np.bool_]
    conversations: Conversations
    repeats: NDArray[np.bool_]  # the turns whose text is the query
    statements: Vector  # by statement: its closeness
    lasting: Vector
    is_request: float  # from 0 for a question about the past to 1 for a request for help
    like_small_talk: float  # the resemblance to the nearest example of small talk


@dataclass(frozen=True)
class Signals:
    rows: Rows  # a signal that is zero everywhere may be left out
    passages: Vector  # how well each passage matches, for choosing among those of one row
    match: Match | None = None  # None if there is nothing to match

    def plus(self, rows: Rows) -> "Signals":
        return replace(self, rows=self.rows | rows)


def measure(
    memory: WorkingSet,
    question: Question,
    vector: Vector,
    reference: Reference,
    masked: NDArray[np.bool_] | None = None,
    reranked: Mapping[int, float] | None = None,
) -> Signals:
    """Computes every signal for every row. The text of masked rows has no effect on the other rows' signals."""
    masked = np.zeros(len(memory.items), bool) if masked is None else masked
    if masked.all():
        return Signals({}, np.zeros(0, _f32))
    neighbours = neighbourhood(memory, reference, masked)
    is_request = 0.0 if question.recalls else float(np.interp(question.chances.get("request", 0), REQUEST, (0, 1)))
    embedded = reference.closeness(memory.vectors.values, vector)
    closeness = memory.best_by_row(embedded)
    centre, spread = closeness[neighbours.visible].mean(), np.clip(closeness[neighbours.visible].std(), *SPREAD)
    by_statement, statements, best_statement = _statements(memory, neighbours, reference, vector, centre, is_request)
    by_words, by_passage, covered, word_counts = _words(memory, neighbours, question)
    rows = _meaning(memory, neighbours, question, (closeness - centre) / spread) | by_statement | by_words
    rows |= _answer_types(memory, neighbours, question) | _dates(memory, question) | neighbours.signals
    related = np.flatnonzero((closeness >= RELATED) & neighbours.visible)
    if len(related) == 1 and closeness[related[0]] >= CLOSE:
        # This signal ranks a long turn below other matches. It must not put the only match below unrelated rows.
        rows["many_passages"] = rows["many_passages"] * (np.arange(len(closeness)) != related[0])
    if is_request:
        rows |= {name: rows[name] * _f32(1 - is_request) for name in _NEIGHBOURHOOD_SIGNALS if name in rows}
    continued = conversations(memory, neighbours, closeness, word_counts, question.now.timestamp())
    if question.continues:
        chances = np.maximum(continued.log_chances(), LEAST_LOG_CHANCE)
        rows["continued_conversation"] = (
            _f32(question.continues) * padded(chances[continued.of_row] - LEAST_LOG_CHANCE)[neighbours.anchor]
        )
    age_days = np.maximum(question.now.timestamp() - memory["since"], 0).astype(_f32) / 86400
    rows["recency"] = RECENCY_HALF_DAYS / (RECENCY_HALF_DAYS + age_days)
    if reranked:
        rows["reranker"] = np.zeros(len(memory.items), _f32)
        rows["reranker"][list(reranked)] = np.array(list(reranked.values())) - min(reranked.values())
    match = Match(
        closeness=np.maximum(closeness, best_statement),
        of_whole=closeness,
        words=covered,
        visible_passages=neighbours.visible_passages,
        conversations=continued,
        visible=neighbours.visible,
        repeats=memory.turns_with_text([question.query]),
        statements=statements,
        lasting=neighbours.lasting,
        is_request=is_request,
        like_small_talk=max(reference.small_talk_resemblance(vector)),
    )
    passages = closeness[neighbours.passage_rows]  # so that words decide among the passages of an answer
    passages[memory.vector_passages.values] = embedded
    return Signals(rows, (passages - centre) / max(spread, STATEMENT_SPREAD) + PASSAGE_WORDS * by_passage, match)


def _meaning(memory: WorkingSet, neighbours: Neighbourhood, question: Question, meaning: Vector) -> Rows:
    around = padded(meaning)
    best_in_session = np.full(len(memory.sessions), meaning[neighbours.visible].min(), _f32)
    np.maximum.at(best_in_session, memory["session"][neighbours.visible], meaning[neighbours.visible])
    rows = {
        "meaning": meaning,
        # An answer rarely repeats its question's words, and a reply restates what it was asked.
        "meaning_before": around[neighbours.before],
        "meaning_of_session": best_in_session[memory["session"]],
    }
    if question.asks_assistant:  # only the opening of an answer has a vector, and its question says what it is about
        rows["meaning_of_question"] = np.maximum(rows["meaning_before"], 0) * neighbours.not_by_user
    else:  # never negative: a bare "Noted." is no evidence against what it answers
        rows["meaning_of_reply"] = np.maximum(around[neighbours.after], 0) * neighbours.has_reply
    return rows


def _statements(
    memory: WorkingSet,
    neighbours: Neighbourhood,
    reference: Reference,
    vector: Vector,
    centre: float,
    is_request: float,
) -> tuple[Rows, Vector, Vector]:
    """The statement signals, each statement's closeness, and each row's best such closeness."""
    owners, count = memory.statement_rows.values, len(memory.items)
    if not len(owners):
        return {}, np.zeros(0, _f32), np.zeros(count, _f32)

    def best(values: Vector) -> Vector:
        found = np.zeros(count, _f32)
        np.maximum.at(found, owners, values)
        return found

    closeness = reference.closeness(memory.statement_vectors.values, vector)
    rows = {"statement": best((closeness - centre) / _f32(STATEMENT_SPREAD))}
    if is_request:
        lasting = np.clip(neighbours.lasting + 1, *LASTING)
        rows["request_and_lasting"] = _f32(is_request) * best(np.minimum(closeness, MAX_STATEMENT_CLOSENESS) * lasting)
        rows["request_and_any_lasting"] = _f32(is_request) * best(neighbours.lasting + 1)
    return rows, closeness, best(closeness)


def _words(memory: WorkingSet, neighbours: Neighbourhood, question: Question) -> tuple[Rows, Vector, Vector, Vector]:
    """The keyword signals, each passage's BM25 out of 1, and each row's share and counts of the query's words."""
    passage_count, count = len(neighbours.damping), len(memory.items)
    counted = (
        np.max([np.bincount(memory.postings[term], minlength=passage_count) for term in known], axis=0)
        for word in question.terms
        if (known := [term for term in word if term in memory.postings])
    )
    frequency = (
        np.array(list(counted), _f32).reshape(-1, passage_count) * neighbours.visible_passages
    )  # words by passages
    frequency = frequency[frequency.any(axis=1)]
    if not len(frequency):
        return {}, np.zeros(passage_count, _f32), np.zeros(count, _f32), np.zeros((0, count), _f32)
    per_row = _per_row(memory, frequency, np.add)
    has = per_row > 0
    rare = rarity(has, neighbours.rows)
    share = rare / rare.sum()
    passages = rare @ (frequency / (frequency + neighbours.damping))
    bm25 = _per_row(memory, passages, np.maximum)
    around, has_padded = padded(bm25), np.concatenate([has, np.zeros((len(has), 1), bool)], axis=1)
    nearby = has.copy()
    for neighbour in (neighbours.before, neighbours.two_before, neighbours.after, neighbours.two_after):
        nearby |= has_padded.take(neighbour, axis=1)

    in_session = np.zeros((len(has), len(memory.sessions)), bool)
    words, holders = has.nonzero()
    in_session[words, memory["session"][holders]] = True
    unknown = (len(question.terms) - len(has)) * rarity(np.zeros((1, 1), bool), neighbours.rows)[0]
    has_all = has.all(axis=0) & (len(has) == len(question.terms))
    rows = {
        "keywords": bm25,
        "keywords_only_here": has_all / _f32(max(has_all.sum(), 1)) ** 2,
        "keywords_nearby": share @ nearby,
        "keywords_in_question_before": around[neighbours.before] * neighbours.answers,
        "keywords_two_before": around[neighbours.two_before],
        "keywords_covered_by_session": (share @ in_session)[memory["session"]],
    }
    return rows, passages / rare.sum(), rare @ has / (rare.sum() + unknown), per_row


def _answer_types(memory: WorkingSet, neighbours: Neighbourhood, question: Question) -> Rows:
    rows = {"asked_of_assistant" if question.asks_assistant else "assistant": neighbours.not_by_user}
    if question.speakers:
        named = np.zeros(len(memory.names), _f32)
        named[question.speakers] = 1
        rows["speaker_named"] = named[memory["name"]]
    for name, asked, wanted in (
        ("when_and_has_time", question.asks_when, "time"),
        ("how_many_and_has_number", question.asks_quantity, "number"),
        ("who_or_where_and_has_name", question.asks_name, "names"),
    ):
        if asked:
            rows[name] = trait(memory, wanted)
    return rows


def _dates(memory: WorkingSet, question: Question) -> Rows:
    """The date signals. They boost and never filter, since people report things days later and misremember dates."""
    if not question.days:
        return {}
    start, stop, about = question.days.start, question.days.stop, memory["about"]
    days_away = np.maximum(np.maximum(start - memory["day"], memory["day"] - stop + 1), 0).astype(_f32)
    return {
        "said_in_period": (days_away == 0).astype(_f32),
        "said_near_period": np.exp(-days_away / DATE_FADE_DAYS),
        "speaks_of_period": ((about[:, 0] < stop) & (about[:, 1] > start)).astype(_f32),
    }


def _per_row(memory: WorkingSet, by_passage: NDArray[Any], combine: np.ufunc) -> Vector:
    one_each = by_passage.shape[-1] == len(memory.items)
    return by_passage if one_each else combine.reduceat(by_passage, memory["passages"], axis=-1)
