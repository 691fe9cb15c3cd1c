"""Which summaries may still state what is no longer believed. Derived from records alone, so it waits for no stage."""

from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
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
    is_concealed: bool  # it came without the text that it has


class Summaries:
    """What each version of a user's summaries takes into account. Records may be added in any order."""

    def __init__(self) -> None:
        self._of_session: defaultdict[str | None, list[_Version]] = defaultdict(list)
        self._overview: list[_Version] = []
        self._rebuilds: list[_Version] = []

    @property
    def concealed(self) -> set[str]:
        """The ids of the sessions' summaries whose last version is concealed."""
        return {versions[-1].id for versions in self._of_session.values() if versions and versions[-1].is_concealed}

    def without(self, seqs: Collection[int]) -> "Summaries":
        def left(versions: list[_Version]) -> list[_Version]:
            return [each for each in versions if each.seq not in seqs]

        other = Summaries()
        other._of_session.update({id: own for id, versions in self._of_session.items() if (own := left(versions))})
        other._overview, other._rebuilds = left(self._overview), left(self._rebuilds)
        return other

    def add(self, records: Iterable[Record]) -> None:
        for record in (record for record in records if record.kind == "summary"):
            versions = self._overview if record.cites else self._of_session[record.session_id]
            omits = frozenset(record.omits)
            omits = versions[-1].omits if versions and versions[-1].omits == omits else omits  # to keep one copy
            through = record.through if record.through >= 0 else record.seq  # an export leaves it out
            is_concealed = bool(record.index_version and not record.passages)
            version = _Version(record.seq, record.id, record.recorded_at, omits, through, is_concealed)
            insort(versions, version, key=lambda each: each.seq)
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
