"""What the ranker is measured against: plain BM25, plain cosine and no retrieval at all, over turns alone."""

import numpy as np

from memstream.memory.values import Vector
from memstream.retrieval.cache.working_set import KINDS
from memstream.retrieval.question import read_subject
from memstream.retrieval.ranking.neighbourhood import BM25_K1
from memstream.retrieval.ranking.ranker import Ranked, Ranking, Search
from memstream.retrieval.ranking.signals import Signals
from memstream.retrieval.view import View
from memstream.text.terms import terms

_TEXTBOOK_B = 0.75


def keyword_only(view: View, query: str, limit: int) -> Ranking:
    """Ranks turns by BM25. A speaker's name counts as a word of each of their turns."""
    memory, lengths = view.memory, view.memory.lengths.values
    speakers = np.repeat(memory["name"], np.diff(memory["passages"], append=len(lengths)))
    damping = BM25_K1 * (1 - _TEXTBOOK_B + _TEXTBOOK_B * lengths / lengths.mean())
    names = [terms(str(name or "")) for name in memory.names]
    scores = np.zeros(len(lengths), np.float32)
    for term in set(terms(query)):
        frequency = np.array([term in name for name in names], int)[speakers]
        if term in memory.postings:
            frequency += np.bincount(memory.postings[term], minlength=len(lengths))
        found = np.count_nonzero(frequency)
        scores += np.log1p((len(lengths) - found + 0.5) / (found + 0.5)) * frequency / (frequency + damping)
    return _by_best_passage(view, query, scores, limit)


def vector_only(view: View, query: str, vector: Vector, limit: int) -> Ranking:
    cosines = np.full(len(view.memory.lengths.values), -1, np.float32)
    cosines[view.memory.vector_passages.values] = view.memory.vectors.values @ vector
    return _by_best_passage(view, query, cosines, limit)


def everything(view: View) -> tuple[str, list[list[str]]]:
    """The whole transcript under its dates, and each turn's event id."""
    lines, sources, day = [], [], None
    for item in view.memory.items:
        if item.kind == "turn":
            if day != (day := item.timestamp.date()):
                lines.append(f"Conversation on {day:%a %Y-%m-%d}:")
            lines.append(f"{item.name or item.role}: {item.text}")
            sources.append(list(item.sources))
    return "\n".join(lines), sources


def _by_best_passage(view: View, query: str, passages: Vector, limit: int) -> Ranking:
    scores = np.maximum.reduceat(passages, view.memory["passages"])
    turns = np.flatnonzero(view.memory["kind"] == KINDS.index("turn"))
    best = turns[np.argsort(-scores[turns], kind="stable")[:limit]].tolist()
    search = Search(read_subject(query, view.filters.now), Signals({}, passages))
    return Ranking(view, [search], [Ranked(row, float(scores[row]), row) for row in best])
