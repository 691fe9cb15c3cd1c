"""The whole ranking formula. No I/O."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from memstream.memory.fold import Memory, Span
from memstream.memory.records import Passage, Record, Vector

VECTOR_WEIGHT = 0.5
KIND_WEIGHT = {"turn": 1.0, "fact": 1.0, "summary": 0.8}  # a summary matches many queries a little, and cites no turn
BM25_K1 = 1.2
BM25_B = 0.5
_JUST_BELOW = 1e-4


@dataclass(frozen=True)
class Result:
    record: Record
    passage: Passage
    score: float = 0.0
    memory: Memory[Record] | None = None  # for a fact, with the span during which this version holds
    span: Span[Record] | None = None
    outdated: bool = False


def score(results: Sequence[Result], query_terms: Sequence[str], query_vector: Vector) -> list[Result]:
    """Each turn, fact or summary once, by its best passage: cosine plus BM25 as a share of the best BM25.

    Term rarity is taken among these candidates, so it is the user's own and the same on either store.
    """
    if not results:
        return []
    keyword = _bm25([result.record.keywords(result.passage) for result in results], set(query_terms))
    cosine = np.stack([result.passage.vector for result in results]) @ query_vector
    relevance = VECTOR_WEIGHT * cosine + (1 - VECTOR_WEIGHT) * keyword / max(float(keyword.max()), 1e-9)
    scored = [
        replace(result, score=float(value) * KIND_WEIGHT[result.record.kind])
        for result, value in zip(results, relevance, strict=True)
    ]
    return best_first(scored)


def best_first(results: Sequence[Result]) -> list[Result]:
    best: dict[str, Result] = {}
    for result in sorted(results, key=lambda r: (r.score, r.record.timestamp, r.record.seq), reverse=True):
        best.setdefault(result.record.id, result)
    return list(best.values())


def below(result: Result, ceiling: float) -> Result:
    return replace(result, score=min(result.score, ceiling - _JUST_BELOW))


def _bm25(documents: Sequence[Sequence[str]], query: set[str]) -> Vector:
    counts = [Counter(term for term in document if term in query) for document in documents]
    frequency = Counter(term for count in counts for term in count)
    rarity = {term: math.log(1 + (len(documents) - n + 0.5) / (n + 0.5)) for term, n in frequency.items()}
    average = max(sum(map(len, documents)) / len(documents), 1)
    scores = []
    for document, count in zip(documents, counts, strict=True):
        damping = BM25_K1 * (1 - BM25_B + BM25_B * len(document) / average)
        scores.append(sum(rarity[term] * n / (n + damping) for term, n in count.items()))
    return np.array(scores, dtype=np.float32)
