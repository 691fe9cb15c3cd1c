"""Which earlier conversation each one carries on, by its words and vectors. A sitting is a session's turns of one day.

A link depends only on the sittings that began before it, so a new turn costs one sitting's work, and a set that was
loaded whole has the same links as one that grew.
"""

from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.retrieval.cache.rows import NONE, Numbers, Rows

SHARED_WORDS = 0.13  # the cosine of two sittings' key words, from which one may carry on the other
ALIKE = 0.2  # and how alike their turns must be on average, on the scale of `Languages.alike`
SMALL_TALK = 0.5  # a sitting whose requests all resemble it this much carries on nothing
KEY_WORDS = 100
TURNS_READ = 40  # of a sitting
SITTINGS = 500  # the latest are linked: at least this many, and fewer than twice as many
_BUCKETS = 2**15  # terms are counted by a hash, which is the same in every process
_CANDIDATES = 3


class _Sitting(NamedTuple):
    words: NDArray[np.uint16]
    vector: Vector  # the mean of its turns'
    parent: int


class Sittings:
    """`update` brings it up to date with rows that only grow."""

    def __init__(self) -> None:
        self.of_row: Numbers = np.zeros(0, np.intp)  # NONE for all but the current turns of dialogue
        self.first_rows: Numbers = np.zeros(0, np.intp)
        self._skipped = 0
        self._linked: list[_Sitting] = []
        self._keys, self._weights = np.zeros((0, KEY_WORDS), np.uint16), np.zeros((0, KEY_WORDS), np.float32)
        self._having = np.zeros(0, np.uint16)  # by bucket, how many sittings have it

    @property
    def nbytes(self) -> int:
        own = sum(each.words.nbytes + each.vector.nbytes for each in self._linked[-1:]) * len(self._linked)
        return own + sum(each.nbytes for each in (self.of_row, self._keys, self._weights, self._having))

    @property
    def parents(self) -> list[int]:
        """By sitting, the one that it carries on, or NONE."""
        linked = [NONE if each.parent == NONE else each.parent + self._skipped for each in self._linked]
        return [NONE] * (len(self.first_rows) - len(linked)) + linked

    def update(self, rows: Rows, reference: Reference) -> None:
        turns = np.flatnonzero(rows["in_dialogue"] & rows["may_tell"] & np.isinf(rows["voided"]))
        places = rows["session"][turns].astype(np.int64) << 32 | rows["day"][turns]
        _, firsts, found = np.unique(places, return_index=True, return_inverse=True)
        of_row, known = np.full(len(rows["seq"]), NONE), len(self.of_row)
        of_row[turns] = np.argsort(np.argsort(firsts))[found]
        skipped = max(len(firsts) // SITTINGS - 1, 0) * SITTINGS
        is_same = skipped == self._skipped and np.array_equal(of_row[:known], self.of_row)
        grown = of_row[known:][of_row[known:] >= skipped]
        kept = min(int(grown.min(initial=len(firsts))) - skipped, len(self._linked)) if is_same else 0
        self.of_row, self.first_rows, self._skipped = of_row, turns[np.sort(firsts)], skipped
        while len(self._linked) > kept:
            self._having[self._linked.pop().words] -= 1
        if (count := len(firsts) - skipped) < 2:
            return
        if count > len(self._keys):
            shape = count + 8, KEY_WORDS
            self._keys, self._weights = np.resize(self._keys, shape), np.resize(self._weights, shape)
            self._having = self._having if len(self._having) else np.zeros(_BUCKETS, np.uint16)
        for number in range(len(self._linked), count):
            self._link(rows, np.flatnonzero(of_row == number + skipped)[:TURNS_READ], reference)

    def _link(self, rows: Rows, turns: Numbers, reference: Reference) -> None:
        number = len(self._linked)
        said = [crc32(term) for row in turns.tolist() for term in set(rows.opening_terms[row].encode().split())]
        words, counts = np.unique((np.array(said, np.uint32) % _BUCKETS).astype(np.uint16), return_counts=True)
        weights = (1 + np.log(counts)) * np.log((number + 2) / (self._having[words] + 1))
        top = np.argsort(-weights, kind="stable")[:KEY_WORDS]
        self._keys[number], self._weights[number] = 0, 0
        self._keys[number, : len(top)] = words[top]
        self._weights[number, : len(top)] = weights[top] / (np.linalg.norm(weights[top]) or 1)
        own = np.zeros(_BUCKETS, np.float32)
        own[words[top]] = self._weights[number, : len(top)]
        shared = (own[self._keys[:number]] * self._weights[:number]).sum(axis=1)
        vectors, alike = rows.vectors.values[rows["vectors"][turns]], reference.languages.alike
        vector, requests = vectors.mean(axis=0), vectors[rows["by_user"][turns]]
        best = (other for other in np.argsort(-shared)[:_CANDIDATES].tolist() if shared[other] >= SHARED_WORDS)
        parent = next((other for other in best if alike(self._linked[other].vector, vector) >= ALIKE), NONE)
        if parent != NONE and all(max(reference.small_talk_resemblance(each)) >= SMALL_TALK for each in requests):
            parent = NONE
        self._linked.append(_Sitting(words, vector, parent))
        self._having[words] += 1
