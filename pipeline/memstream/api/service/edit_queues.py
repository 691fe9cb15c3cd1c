"""Concurrent edits of one thing take turns. Racing, each would lose to all the others in turn, and be sent again."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from memstream.memory.ledger.fold import Memory
from memstream.store.reader import Reader


@dataclass
class EditQueue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    last: tuple[Reader, Memory] | None = None  # the memory as the edit before left it, which spares reading it again


class EditQueues:
    """They are this replica's own. Between replicas the committer still settles a race."""

    def __init__(self) -> None:
        self._queues: WeakValueDictionary[tuple[str, str], EditQueue] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, owner: str, subject: str) -> AsyncIterator[EditQueue]:
        queue = self._queues.setdefault((owner, subject), EditQueue())
        async with queue.lock:
            yield queue
