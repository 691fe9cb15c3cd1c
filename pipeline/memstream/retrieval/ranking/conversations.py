"""Which earlier conversation a request continues. A conversation is a session's turns on one day. Pure.

No single turn answers "What's next for the trip?". The whole conversation has its words and its subject, and the latest
one on a subject has its state.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.memory.values import Vector
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.ranking.neighbourhood import BM25_K1, Neighbourhood, rarity
from memstream.retrieval.ranking.weights import CONVERSATION

_BM25_B = 0.75
_LEAST_SPREAD = {"keywords": 0.3, "closest": 0.15, "usual": 0.1}  # a few conversations give a poor estimate


@dataclass(frozen=True)
class Conversations:
    of_row: NDArray[np.intp]  # the numbers start at 1; 0 stands for the rows that are in none, or are masked
    signals: Mapping[str, Vector]  # by conversation

    def log_chances(self, weights: Mapping[str, float] = CONVERSATION) -> Any:
        scores = sum(np.float32(weights[name]) * values for name, values in self.signals.items())
        return np.append(np.float32(-np.inf), scores - np.logaddexp.reduce(scores) if np.size(scores) else [])


def conversations(
    memory: WorkingSet, neighbours: Neighbourhood, closeness: Vector, word_counts: Vector, now: float
) -> Conversations:
    """`word_counts` has, for each of the query's words, how often each row has it."""
    of_row, count = neighbours.conversation, int(neighbours.conversation.max())
    if not count:
        return Conversations(of_row, {})

    def summed(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(of_row, values, count + 1)[1:]

    def most(values: NDArray[Any]) -> NDArray[Any]:
        found = np.full(count + 1, -np.inf, values.dtype)
        np.maximum.at(found, of_row, values)
        return found[1:]

    lengths = summed(np.add.reduceat(memory.lengths.values, memory["passages"]))
    counts = np.array([summed(row) for row in word_counts]).reshape(-1, count)
    damping = BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / lengths.mean())
    raw = {
        "keywords": rarity(counts > 0, count) @ (counts / (counts + damping)),
        "closest": most(closeness),
        "usual": summed(closeness) / np.bincount(of_row)[1:],
    }
    signals = {name: (x - x.mean()) / max(x.std(), _LEAST_SPREAD[name]) for name, x in raw.items()}
    signals["age"] = np.log1p(np.maximum(now - most(memory["since"]), 0) / 86400)
    return Conversations(of_row, {name: values.astype(np.float32) for name, values in signals.items()})
