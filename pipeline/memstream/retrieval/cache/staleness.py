"""Which summaries may still state what is no longer believed. Derived from records alone, so it waits for no stage."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from memstream.memory.records import Record
from memstream.retrieval.cache.beliefs import Beliefs


class _Version(NamedTuple):
    seq: int
    id: str
    recorded_at: datetime
    omits: frozenset[str]
    through: int


class Summaries:
    """What each version of a user's summaries takes into account. Records may be added in any order."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._of_session: defaultdict[str | None, list[_Version]] = defaultdict(list)
        self._overview: list[_Version] = []
        self._rebuilds: list[_Version] = []
        self.concealed: set[str] = set()  # the ids of those whose last version came without the text that it has
        self.add(records)

    def add(self, records: Iterable[Record]) -> None:
        for record in (record for record in records if record.kind == "summary"):
            versions = self._overview if record.cites else self._of_session[record.session_id]
            omits = frozenset(record.omits)
            omits = versions[-1].omits if versions and versions[-1].omits == omits else omits  # to keep one copy
            through = record.through if record.through >= 0 else record.seq  # an export leaves it out
            version = _Version(record.seq, record.id, record.recorded_at, omits, through)
            insort(versions, version, key=lambda each: each.seq)
            if versions[-1] is version and not record.cites:
                self.concealed.discard(record.id)
                if record.index_version and not record.passages:
                    self.concealed.add(record.id)
            if record.is_rebuilt and not record.cites:
                insort(self._rebuilds, version, key=lambda each: each.seq)

    def stale(self, beliefs: Beliefs, known_at: datetime | None = None) -> set[str]:
        """The ids of stale summaries. The overview is stale while any session's is, until it reads the rebuild."""
        stale = set()
        for session_id, outdated in beliefs.outdated_mentions.items():
            latest = _latest(self._of_session.get(session_id, ()), known_at)
            if latest and not outdated <= latest.omits:
                stale.add(latest.id)
        overview, rebuild = _latest(self._overview, known_at), _latest(self._rebuilds, known_at)
        if overview and (stale or (rebuild and rebuild.seq > overview.through)):
            stale.add(overview.id)
        return stale


def _latest(versions: Sequence[_Version], known_at: datetime | None) -> _Version | None:
    return next((each for each in reversed(versions) if not known_at or each.recorded_at <= known_at), None)
