"""The episodes that a model wrote of one user, and how they carry on each other."""

import sys
from collections.abc import Collection, Iterable
from datetime import datetime

import numpy as np

from memstream.memory.ledger.episodes import Episode, episodes_in, projects_of, replaced
from memstream.memory.records import ContinuationRecord, Record
from memstream.retrieval.cache.columns import Column
from memstream.retrieval.cache.rows import Rows

_EPISODE_BYTES, _CONTINUATION_BYTES = 800, 3000  # Python's own cost


class Episodes:
    def __init__(self) -> None:
        self.all: list[Episode] = []  # in the order of their rows
        self.rows, self.times = Column(np.int32), Column(np.float64)
        self.continuations: list[ContinuationRecord] = []
        self.nbytes = 0
        self._seqs: list[int] = []
        self._row_of: dict[str, int] = {}  # by key

    def add(self, records: Iterable[Record], rows: Rows) -> None:
        """The records must be in order, and have their rows."""
        records = list(records)
        self._take(_found(records), [each for each in records if each.kind == "continuation"], rows)

    def replaced(self, gone: Collection[int], records: Collection[Record], rows: Rows) -> "Episodes":
        """Like `WorkingSet.replaced`, which has made these rows."""
        kept = [(seq, each) for seq, each in zip(self._seqs, self.all, strict=True) if seq not in gone]
        continuations = [each for each in self.continuations if each.seq not in gone]
        continuations += [each for each in records if each.kind == "continuation"]
        other = Episodes()
        other._take(
            sorted(kept + _found(records), key=lambda pair: pair[0]),
            sorted(continuations, key=lambda each: each.seq),
            rows,
        )
        return other

    def of(self, row: int) -> list[Episode]:
        return self.all[slice(*self.rows.values.searchsorted([row, row + 1]))]

    def projects(self, known_at: datetime | None) -> dict[str, str]:
        return projects_of(self._known(known_at))

    def superseded(self, in_effect: Collection[int], known_at: datetime | None) -> set[str]:
        """The keys of the episodes that one in these rows has replaced."""
        known = self._known(known_at)
        return replaced(
            known, {new for each in known for _, new in each.replaces if self._row_of.get(new) in in_effect}
        )

    def _known(self, known_at: datetime | None) -> list[ContinuationRecord]:
        return [each for each in self.continuations if each.recorded_at <= known_at] if known_at else self.continuations

    def _take(self, found: list[tuple[int, Episode]], continuations: list[ContinuationRecord], rows: Rows) -> None:
        self.continuations += continuations
        self.nbytes += _CONTINUATION_BYTES * len(continuations)
        if not found:
            return
        seqs = [seq for seq, _ in found]
        own = np.searchsorted(rows["seq"], seqs).tolist()
        for row, (_, episode) in zip(own, found, strict=True):
            self.all.append(episode._replace(row=row, passage=rows.passage_at(row, episode.span[0])))
            self._row_of[episode.key] = row
            self.nbytes += _EPISODE_BYTES + sys.getsizeof(episode.text)
        self._seqs += seqs
        self.rows.extend(own)
        self.times.extend([episode.timestamp.timestamp() for _, episode in found])


def _found(records: Iterable[Record]) -> list[tuple[int, Episode]]:
    summaries = (each for each in records if each.kind == "summary" and each.passages and each.op != "delete")
    return [(each.seq, episode) for each in summaries for episode in episodes_in(each)]
