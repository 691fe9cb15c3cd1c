"""Reading `changes` a page at a time, for those who poll for change events.

The topic holds every tenant's changes. So while anybody polls, the process follows it once and keeps the recent notices
in memory. Only a reader that is further behind reads the topic itself.
"""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from memstream.errors import Gone, Unavailable, Unprocessable
from memstream.log.base import Log, Message
from memstream.log.topics import CHANGES
from memstream.memory.change_events import NOTICED_KINDS, Notice, notices_in
from memstream.memory.change_header import decode_header
from memstream.memory.ids import digest
from memstream.memory.messages import Change
from memstream.memory.records import RECORDS_PER_COMMAND, first_seq
from memstream.memory.wire import decode

KEPT = 100_000  # notices and the ids that they name, over all partitions
MAX_SCANNED_BYTES = 32 * 1024 * 1024  # by one read
IDLE_SECONDS = 300.0
_CATCH_UP_SECONDS = 2.0

Places = Mapping[int, int]  # by partition: an offset times `RECORDS_PER_COMMAND`, plus a record's place in it


class _Placed(NamedTuple):
    partition: int
    place: int
    notice: Notice


@dataclass(frozen=True)
class NoticePage:
    notices: list[Notice]
    next: Places
    has_more: bool


class _Tail:
    """One partition's notices, between two places."""

    def __init__(self, offset: int, room: int) -> None:
        self.first = self.end = first_seq(offset)
        self._room, self._kept = room, deque[_Placed]()

    def add(self, message: Message) -> None:
        for each in _placed(message):
            self._kept.append(each)
            self._room -= 1 + len(each.notice.named)
        self.end = first_seq(message.position.offset + 1)
        while self._room < 0:
            dropped = self._kept.popleft()
            self.first = dropped.place + 1
            self._room += 1 + len(dropped.notice.named)

    def since(self, place: int) -> list[_Placed]:
        return list(takewhile(lambda each: each.place >= place, reversed(self._kept)))[::-1]


class Notices:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._tails: dict[int, _Tail] = {}
        self._is_wanted = asyncio.Event()
        self._asked_at = 0.0

    async def end(self) -> Places:
        return _places((await self._log.bounds(CHANGES))[1])

    async def page(self, start: Places | None, tenant: str, owner: str | None, limit: int) -> NoticePage:
        """A tenant's or one owner's notices, by default from the oldest. Raises `Gone` if retention passed `start`."""
        first, end = await self._log.bounds(CHANGES)
        _check_retained(start, first)
        places = {partition: (start or {}).get(partition, first_seq(first[partition])) for partition in end}
        await self._follow(end)
        if self._tails and all(tail.first <= places[partition] for partition, tail in self._tails.items()):
            found, reached = self._recall(places, tenant, owner)
        else:
            found, reached = await self._scan(places, end, tenant, owner, limit)
            _check_retained(start, (await self._log.bounds(CHANGES))[0])
        reached |= {each.partition: each.place for each in reversed(found[limit:])}
        has_more = any(reached[partition] < place for partition, place in _places(end).items())
        return NoticePage([each.notice for each in found[:limit]], reached, has_more)

    async def run(self) -> None:
        while True:
            await self._is_wanted.wait()
            start = _offsets({partition: tail.end for partition, tail in self._tails.items()})
            with suppress(Unavailable):
                async with aclosing(self._log.read(CHANGES, start)) as messages:
                    async for message in messages:
                        if time.monotonic() - self._asked_at > IDLE_SECONDS:
                            break
                        self._tails[message.position.partition].add(message)
            self._tails = {}
            self._is_wanted.clear()

    async def _follow(self, end: Mapping[int, int]) -> None:
        """Waits a little for the tails to reach these offsets, so that a caller finds what it has just written."""
        self._asked_at = began = time.monotonic()
        if not self._tails:
            self._tails = {partition: _Tail(offset, KEPT // len(end)) for partition, offset in end.items()}
            self._is_wanted.set()
        while time.monotonic() - began < _CATCH_UP_SECONDS:
            if all(tail.end >= first_seq(end[partition]) for partition, tail in self._tails.items()):
                return
            await asyncio.sleep(0.01)

    def _recall(self, start: Places, tenant: str, owner: str | None) -> tuple[list[_Placed], dict[int, int]]:
        own = (
            [each for each in tail.since(start[partition]) if _is_of(each.notice, tenant, owner)]
            for partition, tail in self._tails.items()
        )
        reached = {partition: max(tail.end, start[partition]) for partition, tail in self._tails.items()}
        return list(heapq.merge(*own, key=lambda each: each.notice.time)), reached

    async def _scan(
        self, start: Places, end: Mapping[int, int], tenant: str, owner: str | None, limit: int
    ) -> tuple[list[_Placed], dict[int, int]]:
        found: list[_Placed] = []
        reached, scanned, tenant_hash = dict(start), 0, digest(tenant)
        async with aclosing(self._log.read(CHANGES, _offsets(start), end)) as messages:
            async for message in messages:
                at = message.position
                if (not owner or message.key == owner.encode()) and _may_be_of(message, tenant_hash):
                    unread = (each for each in _placed(message) if each.place >= start[at.partition])
                    found += (each for each in unread if _is_of(each.notice, tenant, owner))
                reached[at.partition] = first_seq(at.offset + 1)
                if len(found) > limit or (scanned := scanned + len(message.value)) > MAX_SCANNED_BYTES:
                    return found, reached
        return found, {partition: max(place, start[partition]) for partition, place in _places(end).items()}


def read_notices(message: Message) -> list[Notice]:
    """A change's notices, in order. Most changes have none, and are not decoded."""
    return notices_in(decode(Change, message.value)) if message.may_hold(NOTICED_KINDS) else []


def _placed(message: Message) -> list[_Placed]:
    """An erasure may later take notices out of a message of the embedded log, so each is placed by its seq."""
    at = message.position
    try:
        notices = [] if message.erased else read_notices(message)
    except Unprocessable:  # the stages dead-letter it
        return []
    return [_Placed(at.partition, first_seq(at.offset) + each.seq % RECORDS_PER_COMMAND, each) for each in notices]


def _may_be_of(message: Message, tenant_hash: str) -> bool:
    header = decode_header(message.change_header)
    return not header or header["tenant"] == tenant_hash


def _is_of(notice: Notice, tenant: str, owner: str | None) -> bool:
    return notice.tenant == tenant and owner in (None, notice.owner)


def _check_retained(start: Places | None, first: Mapping[int, int]) -> None:
    if any(offset < first.get(partition, 0) for partition, offset in _offsets(start or {}).items()):
        raise Gone(
            "cursor: the log's retention has removed changes after it, so events may have been missed."
            " Get a new cursor with start=latest, read the memories anew, and go on from that cursor."
        )


def _places(offsets: Mapping[int, int]) -> Places:
    return {partition: first_seq(offset) for partition, offset in offsets.items()}


def _offsets(places: Places) -> dict[int, int]:
    return {partition: place // RECORDS_PER_COMMAND for partition, place in places.items()}
