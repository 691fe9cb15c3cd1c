"""Waiting until published turns are searchable or resolved."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from memstream.api.replies import Failure
from memstream.api.requests import Wait
from memstream.errors import Unavailable
from memstream.memory.judge import same_turn
from memstream.memory.messages import Change
from memstream.memory.progress import Progress, advance
from memstream.memory.records import Record
from memstream.memory.tags import Tags
from memstream.memory.turns import Turn
from memstream.stages.committer import CONFLICT
from memstream.store.base import Store

POLL_SECONDS = 2.0  # the feed brings the news; the store is the fallback, and knows of turns sent before


class Waiter:
    def __init__(self, turns: Sequence[Turn], wait: Wait, sent_at: datetime) -> None:
        self._wait, self._sent_at = wait, sent_at
        self._open: defaultdict[str, list[Turn]] = defaultdict(list)
        self._progress: defaultdict[str, dict[str, Progress]] = defaultdict(dict)
        self.failed: list[Failure] = []
        for turn in turns:
            self._open[turn.owner].append(turn)
            self._progress[turn.owner][str(turn.event_id)] = Progress()

    @property
    def reached(self) -> bool:
        return not self._open and not self.failed

    async def wait(self, changes: asyncio.Queue[Change], store: Store) -> None:
        """Returns when every turn has either got there or failed."""
        while self._open:
            try:
                async with asyncio.timeout(POLL_SECONDS):
                    change = await changes.get()
            except TimeoutError:
                await self._poll(store, list(self._open))
                continue
            self._see(change.owner, change.records)
            if change.outcome in ("skipped", "conflict") and changes.empty():  # a turn that was there already
                await self._poll(store, list(self._open))

    async def _poll(self, store: Store, owners: list[str]) -> None:
        with suppress(Unavailable):  # the turns are durable, so the answer is still 202
            for owner in owners:
                tags = {Tags(owner).progress(str(turn.event_id)) for turn in self._open[owner]}
                self._see(owner, await store.find(tags))

    def _see(self, owner: str, records: Sequence[Record]) -> None:
        # An earlier attempt that the indexer refused says nothing about this one.
        relevant = [r for r in records if r.kind != "failure" or r.actor != "indexer" or r.timestamp >= self._sent_at]
        advance(self._progress[owner], relevant)
        if waiting := [turn for turn in self._open.pop(owner, []) if not self._settle(turn, owner)]:
            self._open[owner] = waiting

    def _settle(self, turn: Turn, owner: str) -> bool:
        progress = self._progress[owner][str(turn.event_id)]
        reason = progress.reason
        if progress.turn and not same_turn(progress.turn, turn.content, turn):
            reason = CONFLICT
        elif progress.state == "resolved" or (progress.turn and self._wait == "searchable"):
            return True
        if reason:
            self.failed.append(Failure(user_id=turn.user_id, event_id=str(turn.event_id), reason=reason))
        return bool(reason)
