"""The sweeper's schedule of checks and its progress, kept in the store under a reserved owner.

A check is a hint: it is safe to repeat one, or to make one for a record that is gone. So sweepers need no lock, as long
as each writes new checks before it removes the old ones or saves its progress. Checks hold only tenants and hashes,
because no erasure reaches them.
"""

import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import Field

from memstream.concurrency.batching import chunks
from memstream.memory.ids import digest
from memstream.memory.records import WatermarkRecord, only
from memstream.memory.tags import Tags
from memstream.memory.wire import Frozen, Position, hashed_owner
from memstream.store.base import END, Store

SCHEDULE = digest("sweep schedule")  # an owner that is on no roster
MAX_UNSAVED = 50_000  # checks
_HOUR = 3_600_000
_HOURS_LOOKED_BACK = 24  # another sweeper may have added to an hour just as this one finished it
_HOURS_PER_READ = 1000
_CHECKS_PER_PAGE = 500
_PAGES_PER_READ = 100
_TAGS = Tags(SCHEDULE)
_EPOCH = datetime.fromtimestamp(0, UTC)


class Check(NamedTuple):
    tenant: str
    owner: str
    id: str
    due_at: int  # epoch milliseconds


class Progress(Frozen):
    basis: str  # a hash of what the schedule was made for: the limits, the log and the store's last replay
    offsets: dict[int, int]  # every change below these has its checks
    roster_after: int | None  # the seq up to which the full pass has come; None once it is done
    checked_until: int  # every check that was due before this time has been made
    tenants: dict[str, str] = Field({})  # a hash of the limits that each tenant with its own was last read under


class Schedule:
    """Checks are kept in pages, which are found by the hour in which they are due."""

    def __init__(self, store: Store, now: int) -> None:
        self._store, self._now = store, now
        self._unsaved: dict[tuple[str, str, str], int] = {}

    @property
    def is_full(self) -> bool:
        return len(self._unsaved) >= MAX_UNSAVED

    def add(self, tenant: str, owner: str, times: Mapping[str, int]) -> None:
        """Of two checks for one id the earlier is kept, since it schedules the next."""
        for id, due_at in times.items():
            self._unsaved[tenant, owner, id] = min(due_at, self._unsaved.get((tenant, owner, id), due_at))

    async def flush(self) -> None:
        by_hour: defaultdict[int, list[Check]] = defaultdict(list)
        this_hour = self._this_hour()
        for key, due_at in sorted(self._unsaved.items()):
            by_hour[max(due_at // _HOUR, this_hour)].append(Check(*key, due_at))
        pages = [
            _record(_hour_id(hour), random.randrange(1, END), {"checks": list(map(list, page))})
            for hour, checks in by_hour.items()
            for page in chunks(checks, _CHECKS_PER_PAGE)
        ]
        if pages:
            await self._store.write(pages)
        self._unsaved.clear()

    async def due_pages(self, since: int) -> AsyncIterator[list[WatermarkRecord]]:
        """The pages that hold a due check, several at a time."""
        hours = range(min(since, self._now) // _HOUR - _HOURS_LOOKED_BACK, self._this_hour() + 1)
        for chunk in chunks(hours, _HOURS_PER_READ):
            tags, after = [_TAGS.id(_hour_id(hour)) for hour in chunk], -1
            while True:
                found = await self._store.page(tags, after=after, limit=_PAGES_PER_READ)
                pages = only(WatermarkRecord, found.records)
                if due := [page for page in pages if any(check.due_at <= self._now for check in checks_in([page]))]:
                    yield due
                if found.is_last:
                    break
                after = found.records[-1].seq

    async def remove(self, pages: Sequence[WatermarkRecord]) -> None:
        await self.flush()
        await self._store.delete(pages)

    async def progress(self) -> Progress | None:
        found = only(WatermarkRecord, await self._store.find([_TAGS.id(SCHEDULE)]))
        return Progress.model_validate(found[0].metadata) if found else None

    async def save(self, progress: Progress) -> None:
        await self.flush()
        await self._store.write([_record(SCHEDULE, 0, progress.model_dump(mode="json"))])

    def _this_hour(self) -> int:
        """A sweep can take long, and must not add to an hour that other sweepers have left behind."""
        return max(self._now, int(time.time() * 1000)) // _HOUR


def checks_in(pages: Sequence[WatermarkRecord]) -> list[Check]:
    return [Check(*each) for page in pages for each in page.metadata["checks"]]


def _hour_id(hour: int) -> str:
    return digest(SCHEDULE, hour)


def _record(id: str, seq: int, metadata: dict[str, Any]) -> WatermarkRecord:
    return WatermarkRecord(
        **hashed_owner("", SCHEDULE),
        kind="watermark",
        id=id,
        actor="sweeper",
        metadata=metadata,
        seq=seq,
        timestamp=_EPOCH,
        recorded_at=_EPOCH,
        origin=Position(topic="commands", partition=0, offset=0, time=_EPOCH),
    )
