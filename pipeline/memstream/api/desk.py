"""What every call works with: the node, its cache, and the caller. No call reaches a user but through `owner`."""

import asyncio
import copy
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Self

from memstream.api.access import Caller, Keys, Right
from memstream.api.reminders import Reminders
from memstream.api.requests import DEFAULT_WAIT_SECONDS
from memstream.errors import Unavailable
from memstream.memory.ids import owner_of
from memstream.memory.messages import Change, Command
from memstream.memory.records import Draft
from memstream.models.open import load_reranker, load_token_counter
from memstream.retrieval.cache import Cache
from memstream.retrieval.search import Searcher
from memstream.runtime.node import Node
from memstream.store.reader import Reader, open_reader


class Desk:
    def __init__(self, node: Node) -> None:
        self.node, self.caller, self.keys = node, Caller(), Keys(node.settings)
        self.cache = Cache(node.store, node.settings.cache_mb * 1_000_000, Reminders(node.log).send)
        self.searcher = Searcher(
            node.store, self.cache, node.embedder, load_reranker(node.settings), node.feed.is_current, node.tools.model
        )
        self.count_tokens = load_token_counter(node.settings)
        self.features = node.settings.default_features()
        self.unredacted = node.settings.unredacted_kinds()
        self.check_ready = node.check_ready
        self.background: set[asyncio.Task[Any]] = set()

    def acting(self, caller: Caller) -> Self:
        """The same service for another caller."""
        bound = copy.copy(self)
        bound.caller = caller
        return bound

    def owner(self, user_id: str, right: Right) -> str:
        self.caller.require(right, user_id)
        return owner_of(self.caller.tenant, user_id)

    async def readable(self, user_id: str, right: Right = "read") -> str:
        """The owner, once the store is known to be whole."""
        owner = self.owner(user_id, right)
        await self.node.gate.check()
        self.cache.forget_if_replayed(self.node.gate.replayed_at)
        return owner

    async def reader(self, user_id: str, right: Right = "read") -> Reader:
        return await open_reader(self.node.store, await self.readable(user_id, right))

    async def write(self, user_id: str, drafts: Sequence[Draft], reads: dict[str, int], **fields: Any) -> Change:
        """Straight to the committer, so it never waits for a language model."""
        return await self.submit(
            Command(
                id=uuid.uuid4().hex,
                tenant=self.caller.tenant,
                user_id=user_id,
                actor="api",
                embedder=self.node.embedder.identity,
                reads=reads,
                drafts=tuple(draft.model_copy(update={"author": self.caller.name}) for draft in drafts),
                **fields,
            )
        )

    async def submit(
        self, command: Command, seconds: float = DEFAULT_WAIT_SECONDS, partition: int | None = None
    ) -> Change:
        try:
            return await asyncio.wait_for(self.node.feed.submit(command, partition=partition), seconds)
        except TimeoutError:
            raise Unavailable("no committer answered in time; the change is queued and may still be made") from None

    def in_background(self, work: Any) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        return task


def now() -> datetime:
    """To the millisecond, as the log's own times are."""
    return datetime.fromtimestamp(int(time.time() * 1000) / 1000, UTC)
