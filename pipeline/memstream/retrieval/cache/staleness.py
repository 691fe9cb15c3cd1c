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
    is_rebuilt: bool
    is_overview: bool
    session_id: str | None
    turns_read: tuple[str, ...]  # of a stretch


class Summaries:
    """What each version of a user's summaries takes into account. Records may be added in any order."""

    def __init__(self) -> None:
        self._versions: defaultdict[str, list[_Version]] = defaultdict(list)  # by id
        self._of_session: dict[str | None, str] = {}  # this and the next two hold ids
        self._having_read: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)  # by event id
        self._overview = ""
        self._rebuilds: list[_Version] = []

    @property
    def concealed(self) -> set[str]:
        """The ids of the summaries of turns whose last version is concealed."""
        return {id for id, versions in self._versions.items() if id != self._overview and versions[-1].is_concealed}

    def without(self, seqs: Collection[int]) -> "Summaries":
        other = Summaries()
        for version in (each for versions in self._versions.values() for each in versions if each.seq not in seqs):
            other._add(version)
        return other

    def add(self, records: Iterable[Record]) -> None:
        for record in (record for record in records if record.kind == "summary"):
            omits, last = frozenset(record.omits), _latest(self._versions.get(record.id, ()), None)
            version = _Version(
                record.seq,
                record.id,
                record.recorded_at,
                last.omits if last and last.omits == omits else omits,  # to keep one copy
                record.through if record.through >= 0 else record.seq,  # an export leaves it out
                bool(record.index_version and not record.passages),
                record.is_rebuilt,
                bool(record.cites),
                record.session_id,
                record.turns_read,
            )
            self._add(version)

    def _add(self, version: _Version) -> None:
        insort(self._versions[version.id], version, key=lambda each: each.seq)
        if version.is_overview:
            self._overview = version.id
            return
        if version.is_rebuilt:
            insort(self._rebuilds, version, key=lambda each: each.seq)
        if not version.turns_read:
            self._of_session[version.session_id] = version.id
        for event_id in version.turns_read:
            self._having_read[event_id] += (version.id,) * (version.id not in self._having_read[event_id])

    def stale(self, beliefs: Beliefs, known_at: datetime | None = None) -> set[str]:
        """The ids of stale summaries. The overview is stale while any other is, until it reads the rebuild."""
        stale = set()
        for session_id, outdated in beliefs.outdated_mentions.items():
            for key, event_id in outdated.items():
                for id in (self._of_session.get(session_id, ""), *self._having_read.get(event_id, ())):
                    latest = _latest(self._versions.get(id, ()), known_at)
                    if latest and key not in latest.omits and event_id in (latest.turns_read or [event_id]):
                        stale.add(id)
        overview = _latest(self._versions.get(self._overview, ()), known_at)
        rebuild = _latest(self._rebuilds, known_at)
        if overview and (stale or (rebuild and rebuild.seq > overview.through)):
            stale.add(overview.id)
        return stale


def _latest(versions: Sequence[_Version], known_at: datetime | None) -> _Version | None:
    return next((each for each in reversed(versions) if not known_at or each.recorded_at <= known_at), None)
