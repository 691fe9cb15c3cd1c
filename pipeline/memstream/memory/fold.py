"""From a fact's records to what is true when. Nothing stored says "current": it is always derived here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Generic, TypeVar

from memstream.memory.records import Draft

# "I moved to Busan last week" is news, and outranks anything said before it. "I moved to Rome in 2009" is a
# recollection, and takes its place in 2009.
RECOLLECTION_AGE = timedelta(days=2 * 365)

R = TypeVar("R", bound=Draft)


def told_at(record: Draft) -> datetime:
    """A statement's place among the others about the same thing."""
    if record.valid_from and record.timestamp - record.valid_from > RECOLLECTION_AGE:
        return record.valid_from
    return record.timestamp


@dataclass(frozen=True)
class Span(Generic[R]):
    """A time during which one version held. A version has several if it was said again after another."""

    version: R
    valid_from: datetime
    valid_to: datetime | None


@dataclass(frozen=True)
class Memory(Generic[R]):
    """One fact's versions and evidence, in the order that they were recorded."""

    records: tuple[R, ...]

    @property
    def id(self) -> str:
        return self.records[0].id

    @cached_property
    def versions(self) -> dict[int, R]:
        return {record.version: record for record in self.records if record.kind == "fact"}

    @property
    def head(self) -> int:
        """The highest version number. It is not the current version if that one arrived late."""
        return max(self.versions)

    @cached_property
    def spans(self) -> list[Span[R]]:
        """In order of valid time. Evidence counts: a late statement does not displace one repeated since."""
        starts: list[tuple[R, datetime]] = []
        previous: R | None = None
        for record in sorted((record for record in self.records if record.version in self.versions), key=told_at):
            if previous is None or previous.version != record.version:
                start = record.valid_from or record.timestamp
                starts.append((self.versions[record.version], max(start, told_at(previous)) if previous else start))
            previous = record
        ends = [start for _, start in starts[1:]]
        return [Span(version, start, end) for (version, start), end in zip(starts, [*ends, None], strict=True)]

    def span_at(self, as_of: datetime | None) -> Span[R] | None:
        """The span that holds at that time, or the latest. Its version may be a retraction."""
        return next((span for span in reversed(self.spans) if as_of is None or span.valid_from <= as_of), None)

    def current(self, now: datetime, as_of: datetime | None = None) -> Span[R] | None:
        """What is believed: nothing if the fact is retracted, expired or not yet true."""
        span = self.span_at(as_of)
        if span is None or span.version.op == "delete":
            return None
        return None if span.version.expires_at and span.version.expires_at <= (as_of or now) else span

    @property
    def retracted(self) -> bool:
        return self.spans[-1].version.op == "delete"

    @property
    def last_stated(self) -> R:
        """The current version or, of a retracted fact, the one that was retracted."""
        return next(span.version for span in reversed(self.spans) if span.version.op != "delete")

    def sources(self, version: int) -> list[str]:
        cited = (source for record in self.records if record.version == version for source in record.sources)
        return list(dict.fromkeys(cited))


def fold(records: Iterable[R]) -> dict[str, Memory[R]]:
    """The facts among these records, by id. The records come in the order that they were recorded."""
    grouped: defaultdict[str, list[R]] = defaultdict(list)
    for record in records:
        if record.kind in ("fact", "evidence"):
            grouped[record.id].append(record)
    # A store without transactions can show the rest of a command a moment before a fact's first version.
    return {
        id: Memory(tuple(group)) for id, group in grouped.items() if group[0].op == "add" and group[0].kind == "fact"
    }
