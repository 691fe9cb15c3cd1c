"""The service: taking turns and answering searches. Its neighbours hold the other calls; the faces only translate."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Literal

from memstream import metrics
from memstream.api import admin, editing, history, memories, replies, requests, retrieving
from memstream.api.desk import Desk, now
from memstream.api.refusals import NotFound, TooMany
from memstream.api.requests import DEFAULT_WAIT_SECONDS, Context, LetterChoice, NewMemory, Search, Wait
from memstream.api.turn_status import turn_status
from memstream.api.waiting import Awaited, Waiter
from memstream.errors import Unavailable, Unprocessable
from memstream.log.base import DRAIN_SECONDS, Outgoing
from memstream.log.topics import BACKFILL, TURNS
from memstream.memory.ids import DEFAULT_TENANT
from memstream.memory.messages import Change
from memstream.memory.turns import Turn
from memstream.memory.wire import encode
from memstream.retrieval.reference import reference_of
from memstream.runtime.backlog import POLL_SECONDS
from memstream.runtime.node import Node
from memstream.runtime.topology import STAGES

__all__ = ["NotFound", "Service", "open_service"]

WAIT_FOR_SECONDS = 10.0


class Service(Desk):
    """With every right over the default tenant, until `acting` gives it another caller."""

    def on_change(self, change: Change) -> None:
        self.cache.apply(change.owner, change.records if change.outcome == "applied" else ())
        _observe_lag(change)

    def on_missed(self, owner: str | None) -> None:
        self.cache.forget(owner)

    async def publish(
        self,
        turns: Sequence[Turn],
        wait: Wait | None = None,
        timeout: float = DEFAULT_WAIT_SECONDS,
        backfill: bool = False,
    ) -> replies.Published:
        """Missing ids and times are fixed here, so that every redelivery sees the same turn."""
        for user_id in {turn.user_id for turn in turns} or [self.caller.user_id]:
            self.caller.require("write", user_id)
        self._push_back("backfill" if backfill else "indexer")
        sent_at, tenant = now(), self.caller.tenant
        fixed = [
            turn.model_copy(
                update={
                    "tenant": None if tenant == DEFAULT_TENANT else tenant,
                    "event_id": turn.event_id or uuid.uuid4().hex,
                    "timestamp": turn.timestamp or sent_at,
                }
            )
            for turn in turns
        ]
        event_ids, topic = [str(turn.event_id) for turn in fixed], BACKFILL if backfill else TURNS
        with self.node.feed.watch(*(turn.owner for turn in fixed if wait)) as changes:
            await self.node.log.publish([Outgoing(topic, turn.owner.encode(), encode(turn)) for turn in fixed])
            if wait is None:
                return replies.Published(event_ids=event_ids)
            awaited = [Awaited(turn.user_id, str(turn.event_id), turn, tenant) for turn in fixed]
            waiter = Waiter(awaited, wait, self.node.store, self.cache, sent_at)
            await waiter.wait(changes, timeout)
        return replies.Published(
            event_ids=event_ids, failed=waiter.failed, reached=not (waiter.unsettled or waiter.failed)
        )

    async def status(self, user_id: str, event_id: str) -> replies.TurnStatus:
        return await turn_status(self, user_id, event_id)

    async def search(self, request: Search) -> replies.Results:
        await self._wait_for(request)
        with metrics.SEARCH.labels(metrics.TRANSPORT.get()).time():
            return await retrieving.search(self, request)

    async def context(self, request: Context) -> replies.Context:
        await self._wait_for(request)
        with metrics.SEARCH.labels(metrics.TRANSPORT.get()).time():
            return await retrieving.context(self, request)

    async def memories(self, user_id: str, limit: int, cursor: str = "") -> replies.MemoryPage:
        return await memories.list_memories(self, requests.Page(user_id=user_id, limit=limit, cursor=cursor))

    async def add_memory(self, request: NewMemory) -> replies.Fact:
        return await editing.add_memory(self, request)

    async def memory(self, user_id: str, id: str) -> replies.Fact:
        return await memories.get_memory(self, requests.MemoryAt(user_id=user_id, id=id))

    async def history(self, user_id: str, id: str) -> replies.History:
        return await history.history(self, requests.OneMemory(user_id=user_id, id=id))

    async def dead_letters(self) -> replies.Letters:
        return await admin.list_letters(self)

    async def settle_dead_letters(self, choice: LetterChoice, how: Literal["replay", "discard"]) -> replies.Letters:
        return await admin.settle_letters(self, choice, how)

    def _push_back(self, stage: str) -> None:
        waiting = sum(self.node.backlog.lags[name].messages for name in (stage, "committer"))
        if waiting >= self.node.settings.max_backlog:
            metrics.REFUSED.labels("backlog").inc()
            raise TooMany(f"{waiting:,} turns are waiting; none of these was taken", retry_after=POLL_SECONDS)

    async def _wait_for(self, request: Search) -> None:
        if not request.wait_for:
            return
        awaited = [Awaited(request.user_id, event_id, tenant=self.caller.tenant) for event_id in request.wait_for]
        waiter = Waiter(awaited, "searchable", self.node.store, self.cache, sent_at=None)
        with self.node.feed.watch(await self.readable(request.user_id)) as changes:
            await waiter.wait(changes, WAIT_FOR_SECONDS)
        if waiter.failed:
            raise Unprocessable(f"wait_for: {waiter.failed[0].event_id} failed: {waiter.failed[0].reason}")
        if waiter.unsettled:
            raise Unavailable(f"wait_for: {waiter.unsettled[0]} was not searchable within {WAIT_FOR_SECONDS:g} s")


@asynccontextmanager
async def open_service(node: Node) -> AsyncIterator[Service]:
    service = Service(node)
    node.feed.listen(service)
    node.backlog.watch(STAGES)
    if not node.settings.embedder_base_url:  # an endpoint may be down, so its reference waits for the first search
        await reference_of(node.embedder)
    lease = asyncio.create_task(node.feed.keep_lease())
    try:
        yield service
    finally:
        lease.cancel()
        if service.background:
            await asyncio.wait(service.background, timeout=DRAIN_SECONDS)
        for task in service.background:
            task.cancel()
        await service.cache.close()


def _observe_lag(change: Change) -> None:
    for record in () if change.restored else change.records:
        resolved = record.covers if record.actor == "resolver" else ()
        arrivals = [("turn", record.ref)] if record.kind == "turn" else [("fact", turn) for turn in resolved]
        for lane, turn in arrivals:
            if not turn.history:
                metrics.INGEST_TO_AVAILABLE.labels(lane).observe(max(0.0, time.time() - turn.origin.time.timestamp()))
