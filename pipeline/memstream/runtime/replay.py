"""Rebuilding or repairing a store from `commands`.

Verdicts and records are functions of the log alone, so replaying over an intact store, or beside another replay,
writes what is already there. Nothing is announced: the stages have seen these changes.
"""

import logging
import time
from collections import defaultdict
from contextlib import aclosing

from memstream.errors import Misconfigured, NewerFormat, Unprocessable
from memstream.log.base import Log
from memstream.log.topics import COMMANDS
from memstream.memory.wire import encode
from memstream.runtime.stamp import Stamp
from memstream.stages import committer
from memstream.store.base import Store

_HELD_BYTES = 8 * 1024 * 1024

logger = logging.getLogger(__name__)


async def replay(log: Log, store: Store, stamp: Stamp) -> int:
    """Returns how many commands were read. The store serves nothing until this ends, even if it is interrupted."""
    marked = False
    queued: defaultdict[str, list[committer.Delivery]] = defaultdict(list)
    count = held = 0

    async def flush() -> None:
        while queued:
            await committer.apply(queued.popitem()[1], store)

    async with aclosing(log.read(COMMANDS, *await log.bounds(COMMANDS))) as messages:
        async for message in messages:
            try:
                delivery = committer.read(message)
            except NewerFormat as error:
                raise Misconfigured(f"cannot replay {message.position}: {error}") from None
            except Unprocessable:  # the committer dead-lettered it
                continue
            if delivery.command.embedder not in (None, stamp.embedder):
                raise Misconfigured(f"the commands carry vectors from {delivery.command.embedder}; use that embedder")
            if not marked:
                await store.write_stamp(encode(stamp.model_copy(update={"replaying": True})))
                marked = True
            queued[delivery.command.owner].append(delivery)
            count, held = count + 1, held + len(message.value)
            if held > _HELD_BYTES or len(queued[delivery.command.owner]) >= committer.MAX_BATCH_COMMANDS:
                await flush()
                held = 0
    await flush()
    await store.write_stamp(encode(stamp.model_copy(update={"replayed_at": time.time()})))
    logger.info("replayed %d commands", count)
    return count
