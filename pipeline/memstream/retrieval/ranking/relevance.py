"""The chance that a result bears on the query. Pure.

A score only says which of a user's rows fits best, and one always does. Relevance is the product of three logistic
models: that the query has a subject, that this memory holds anything on it, and that this row is part of that.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memstream.memory.values import Vector
from memstream.retrieval.question import Question
from memstream.retrieval.ranking.signals import Match, Signals
from memstream.retrieval.ranking.weights import RELEVANCE
from memstream.text.sentences import asks

_LEAD = 2.0  # the best score's lead is capped at this, so that one perfect match does not devalue the rest
_CLOSEST = 1.8  # beyond this, two texts are the same words
_FAINT = 0.5  # below this closeness, texts have little to do with each other
_SURE = 0.001
_MANY_WORDS, _MANY_ROWS = 10, 1000  # the training data has no larger memories


class Subject(NamedTuple):
    """The chances that a query has a subject, and that this memory holds anything on it."""

    exists: float = 0.0
    is_known: float = 0.0


def relevances(
    question: Question, signals: Signals, scores: Vector, rows: Sequence[int]
) -> tuple[Subject, NDArray[Any]]:
    """The query's subject, and the relevance of each of `rows`.

    A platform may store a request before it asks for its context. That copy is ignored when the other rows are rated.
    """
    match = signals.match
    if not match or not rows:
        return Subject(), np.zeros(len(rows))

    def rated(among: NDArray[np.bool_]) -> tuple[Subject, NDArray[Any]]:
        subject = _subject(question, signals, match, among)
        return subject, math.prod(subject) * logistic(row_features(match, scores, rows, among), RELEVANCE["row"])

    others = match.visible & ~match.repeats
    subject, chances = rated(others if others.any() else match.visible)
    is_copy = match.repeats[rows]
    return subject, np.where(is_copy, rated(match.visible)[1], chances) if is_copy.any() else chances


def _subject(question: Question, signals: Signals, match: Match, among: NDArray[np.bool_]) -> Subject:
    # "What did we discuss yesterday?" names no subject, and is still about this memory.
    in_period = "said_in_period" in signals.rows and signals.rows["said_in_period"][among].any()
    if question.asks_about_memory or (in_period and question.asks_past):
        return Subject(1.0, 1.0)
    exists = logistic(query_features(question, match), RELEVANCE["query"])
    return Subject(float(exists), float(logistic(subject_features(question, match, among), RELEVANCE["subject"])))


def query_features(question: Question, match: Match) -> dict[str, float]:
    small_talk = min(max(question.chances.get("small_talk", 0), _SURE), 1 - _SURE)
    return {
        "bias": 1.0,
        "small_talk": math.log(small_talk / (1 - small_talk)),
        "asks": float(asks(question.query)),
        "like_small_talk": match.like_small_talk,
        "length": min(len(question.terms), _MANY_WORDS),
    }


def subject_features(question: Question, match: Match, among: NDArray[np.bool_]) -> dict[str, float]:
    return {
        "bias": 1.0,
        "closest": min(float(match.closeness[among].max()), _CLOSEST),
        "words": float(match.words[among].max()),
        "continues": question.continues,
        "length": min(len(question.terms), _MANY_WORDS),  # a long message has many words that no turn needs to have
        "speaker_named": float(bool(question.speakers)),
        "rows": math.log(min(int(among.sum()), _MANY_ROWS)),
    }


def row_features(match: Match, scores: Vector, rows: Sequence[int], among: NDArray[np.bool_]) -> dict[str, Any]:
    rivals = scores[among]
    behind, closeness = np.minimum(scores[rows] - rivals.max(), 0), np.minimum(match.closeness[rows], _CLOSEST)
    size = math.log(min(len(rivals), _MANY_ROWS))
    few = 1 - size / math.log(_MANY_ROWS)
    if len(rivals) > 1:
        rivals = np.minimum(rivals, np.partition(rivals, -2)[-2] + _LEAD)
    total = rivals.max() + np.log(np.exp(rivals - rivals.max()).sum())
    return {
        "bias": np.ones(len(rows)),
        "share": np.minimum(scores[rows] - total, _LEAD),
        "behind": behind,
        "closeness_among_few": closeness * few,
        "closeness": closeness,
        "faint": np.minimum(closeness, _FAINT),
        "words": match.words[rows],
        "rows": np.full(len(rows), size),
    }


def logistic(features: Mapping[str, Any], weights: Mapping[str, float]) -> NDArray[Any]:
    odds = sum(weights[name] * value for name, value in features.items())
    chance: NDArray[Any] = (1 + np.tanh(odds / 2)) / 2
    return chance
