"""Everything that a caller can do. The HTTP and gRPC faces only translate."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Literal

from memstream import metrics
from memstream.api import replies
from memstream.api.requests import DEFAULT_WAIT_SECONDS, Context, LetterChoice, NewMemory, Search, Wait
from memstream.api.waiting import Awaited, Waiter
from memstream.errors import Unavailable, Unprocessable
from memstream.log import dead_letters
from memstream.log.base import Outgoing
from memstream.log.topics import TURNS
from memstream.memory.fold import Memory
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.messages import Change, Command
from memstream.memory.progress import Progress, advance
from memstream.memory.records import Draft, Record
from memstream.memory.tags import Tags
from memstream.memory.turns import Turn
from memstream.memory.wire import encode
from memstream.models.base import with_passages
from memstream.models.open import load_reranker, load_token_counter
from memstream.retrieval.cache import Cache
from memstream.retrieval.context import pack
from memstream.retrieval.ranking import Ranking
from memstream.retrieval.search import Searcher
from memstream.retrieval.view import Filters
from memstream.retrieval.working_set import KINDS
from memstream.runtime.node import Node
from memstream.store.queries import load_memories

WAIT_FOR_SECONDS = 10.0


class NotFound(Exception):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Service:
    """Acts for the default tenant."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._cache = Cache(node.store, node.settings.cache_mb * 1_000_000)
        self._replayed_at = 0.0
        self.searcher = Searcher(
            node.store, self._cache, node.embedder, load_reranker(node.settings), node.feed.is_current
        )
        self.count_tokens = load_token_counter(node.settings)
        self.check_ready = node.check_ready

    def on_change(self, change: Change) -> None:
        self._cache.apply(change.owner, change.records)
        _observe_lag(change)

    def on_missed(self, owner: str | None) -> None:
        self._cache.forget(owner)

    async def publish(
        self, turns: Sequence[Turn], wait: Wait | None = None, timeout: float = DEFAULT_WAIT_SECONDS
    ) -> replies.Published:
        """Missing ids and times are fixed here, so that every redelivery sees the same turn."""
        now = _now()
        fixed = [
            turn.model_copy(
                update={
                    "tenant": None,
                    "event_id": turn.event_id or uuid.uuid4().hex,
                    "timestamp": turn.timestamp or now,
                }
            )
            for turn in turns
        ]
        event_ids = [str(turn.event_id) for turn in fixed]
        with self._node.feed.watch(*(turn.owner for turn in fixed if wait)) as changes:
            await self._node.log.publish([Outgoing(TURNS, turn.owner.encode(), encode(turn)) for turn in fixed])
            if wait is None:
                return replies.Published(event_ids=event_ids)
            awaited = [Awaited(turn.user_id, str(turn.event_id), turn) for turn in fixed]
            waiter = Waiter(awaited, wait, self._node.store, self._cache, sent_at=now)
            await waiter.wait(changes, timeout)
        return replies.Published(
            event_ids=event_ids, failed=waiter.failed, reached=not (waiter.unsettled or waiter.failed)
        )

    async def status(self, user_id: str, event_id: str) -> replies.TurnStatus:
        progress, owner = Progress(), await self._reader(user_id)
        advance({event_id: progress}, await self._node.store.find([Tags(owner).progress(event_id)]))
        if progress.turn:
            await self._cache.catch_up(owner)
        return replies.TurnStatus(state=progress.state, reason=progress.reason)

    async def search(self, request: Search) -> replies.Results:
        await self._wait_for(request)
        with metrics.SEARCH.time():
            ranking = await self._rank(request)
            return replies.Results(
                results=[replies.result_of(ranking, each, request.explain) for each in ranking.results]
            )

    async def context(self, request: Context) -> replies.Context:
        await self._wait_for(request)
        ranking = await self._rank(request)
        return replies.context_of(ranking, pack(ranking, request.max_tokens, self.count_tokens), request.explain)

    async def memories(self, user_id: str, limit: int, cursor: str = "") -> replies.MemoryPage:
        """Current facts, oldest first. A fact keeps its place when it is updated, so paging never repeats one."""
        owner, now = await self._reader(user_id), _now()
        found: list[tuple[int, replies.Fact]] = []
        after = int(cursor or -1)
        while len(found) <= limit:
            firsts = await self._node.store.find([Tags(owner).first_versions()], after=after, limit=limit + 1)
            for memory in (await load_memories(self._node.store, owner, [first.id for first in firsts])).values():
                if span := memory.current(now):
                    found.append((memory.records[0].seq, replies.Fact(**replies.fact_fields(memory, span))))
            if len(firsts) <= limit:
                break
            after = firsts[-1].seq
        await self._cache.catch_up(owner)
        next_cursor = str(found[limit - 1][0]) if len(found) > limit else None
        return replies.MemoryPage(memories=[fact for _, fact in found[:limit]], next_cursor=next_cursor)

    async def add_memory(self, request: NewMemory) -> replies.Fact:
        """Straight to the committer, so it never waits for a language model."""
        draft = Draft(
            kind="fact",
            id=uuid.uuid4().hex,
            actor="api",
            text=request.text,
            timestamp=_now(),
            type=request.type,
            expires_at=request.expires_at,
            metadata=request.metadata,
            confidence=1.0,
            confirmed=True,
        )
        command = Command(
            id=draft.id,
            tenant=DEFAULT_TENANT,
            user_id=request.user_id,
            actor="api",
            embedder=self._node.embedder.identity,
            reads={draft.id: 0},
            drafts=tuple(await with_passages(self._node.embedder, [draft])),
        )
        try:
            change = await asyncio.wait_for(self._node.feed.submit(command), DEFAULT_WAIT_SECONDS)
        except TimeoutError:
            raise Unavailable(f"no committer answered in time; memory {draft.id} may still be added") from None
        memory = Memory(change.records)
        return replies.Fact(**replies.fact_fields(memory, memory.spans[-1]))

    async def memory(self, user_id: str, id: str) -> replies.Fact:
        memory = await self._memory(user_id, id)
        if not (span := memory.current(_now())):
            raise NotFound("id", "this memory has been retracted or has expired; its history remains")
        return replies.Fact(**replies.fact_fields(memory, span))

    async def history(self, user_id: str, id: str) -> replies.History:
        """In the order recorded. A statement that arrived late comes last without being current."""
        memory = await self._memory(user_id, id)
        current = memory.current(_now())
        spans = {span.version.version: span for span in memory.spans}
        return replies.History(
            versions=[
                replies.Version(**replies.fact_fields(memory, span), current=span is current)
                for _, span in sorted(spans.items())
            ]
        )

    async def dead_letters(self) -> replies.Letters:
        return replies.Letters(dead_letters=map(replies.letter_of, await dead_letters.unsettled(self._node.log)))

    async def settle_dead_letters(self, choice: LetterChoice, how: Literal["replay", "discard"]) -> replies.Letters:
        log = self._node.log
        letters = [letter for letter in await dead_letters.unsettled(log) if choice.all or letter.id in choice.ids]
        if unknown := set(choice.ids) - {letter.id for letter in letters}:
            raise NotFound("ids", f"no unsettled dead letter has the id {min(unknown)!r}")
        for letter in letters:
            await (
                dead_letters.replay(log, letter) if how == "replay" else dead_letters.settle(log, letter, "discarded")
            )
        return replies.Letters(dead_letters=map(replies.letter_of, letters))

    async def _wait_for(self, request: Search) -> None:
        if not request.wait_for:
            return
        awaited = [Awaited(request.user_id, event_id) for event_id in request.wait_for]
        waiter = Waiter(awaited, "searchable", self._node.store, self._cache, sent_at=None)
        with self._node.feed.watch(await self._reader(request.user_id)) as changes:
            await waiter.wait(changes, WAIT_FOR_SECONDS)
        if waiter.failed:
            raise Unprocessable(f"wait_for: {waiter.failed[0].event_id} failed: {waiter.failed[0].reason}")
        if waiter.unsettled:
            raise Unavailable(f"wait_for: {waiter.unsettled[0]} was not searchable within {WAIT_FOR_SECONDS:g} s")

    async def _rank(self, request: Search) -> Ranking:
        filters = Filters(
            now=request.now or request.as_of or _now(),
            kinds=request.kinds or KINDS,
            types=request.types,
            session_id=request.session_id,
            agent_id=request.agent_id,
            metadata=request.metadata,
            as_of=request.as_of,
            known_at=request.known_at,
        )
        return await self.searcher.search(await self._reader(request.user_id), request.query, filters, request.limit)

    async def _memory(self, user_id: str, id: str) -> Memory[Record]:
        memories = await load_memories(self._node.store, await self._reader(user_id), [id])
        if id not in memories:
            raise NotFound("id", "this user has no such memory")
        return memories[id]

    async def _reader(self, user_id: str) -> str:
        """The owner to read as, once the store is known to be whole."""
        await self._node.gate.check()
        if self._replayed_at != self._node.gate.replayed_at:
            self._replayed_at = self._node.gate.replayed_at
            self._cache.forget()
        return owner_of(DEFAULT_TENANT, user_id)


@asynccontextmanager
async def open_service(node: Node) -> AsyncIterator[Service]:
    service = Service(node)
    node.feed.listen(service)
    lease = asyncio.create_task(node.feed.keep_lease())
    try:
        yield service
    finally:
        lease.cancel()
        await service.searcher.cache.close()


def _now() -> datetime:
    """To the millisecond, as the log's own times are."""
    return datetime.fromtimestamp(int(time.time() * 1000) / 1000, UTC)


def _observe_lag(change: Change) -> None:
    for record in change.records:
        resolved = record.covers if record.actor == "resolver" else ()
        arrivals = [("turn", record.origin)] if record.kind == "turn" else [("fact", turn.origin) for turn in resolved]
        for lane, origin in arrivals:
            metrics.INGEST_TO_AVAILABLE.labels(lane).observe(max(0.0, time.time() - origin.time.timestamp()))
