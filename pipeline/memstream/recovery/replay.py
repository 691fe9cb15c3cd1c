"""Rebuilding or repairing a store from `commands`.

Verdicts and records are functions of the log alone, so replaying over an intact store, or beside another replay,
writes what is already there. Nothing is announced: the stages have seen these changes.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import aclosing
from itertools import groupby

from memstream.errors import Misconfigured, NewerFormat, Unprocessable
from memstream.log.base import Log
from memstream.log.topics import COMMANDS
from memstream.memory.wire import encode
from memstream.migrations import commands
from memstream.models.base import Embedder
from memstream.recovery.positions import read_positions, set_positions
from memstream.stages.commit import committer
from memstream.store.base import Store
from memstream.store.manifest import Manifest, amend_manifest, read_manifest

_REMARK_SECONDS = 1.0  # another writer of the manifest may have cleared `replaying`
_HELD_BYTES = 8 * 1024 * 1024

logger = logging.getLogger(__name__)


async def replay(
    log: Log,
    store: Store,
    manifest: Manifest,
    embedder: Embedder | None = None,
    *,
    keep_position: bool = False,
    followed: bool = False,
) -> int:
    """From the manifest's position, or else the oldest command. Returns how many were read.

    The store serves nothing until this ends, even if it is interrupted. With `keep_position` it is a copy that is not
    yet in service, and will be caught up again when it is. With `followed` its position is saved, for a committer
    to go on from. The log has its own offsets.
    """
    marked_at: float | None = None
    queued: defaultdict[str, list[committer.Delivery]] = defaultdict(list)
    count = held = 0

    async def flush() -> None:
        while queued:
            # An erasure is applied before the commands after it are embedded.
            for _, run in groupby(queued.popitem()[1], lambda delivery: bool(delivery.command.erasure)):
                own = list(run)
                await committer.apply(await commands.embedded(own, store, embedder) if embedder else own, store)

    async def mark() -> None:
        nonlocal marked_at
        if marked_at is None and not await read_manifest(store):
            await store.write_manifest(encode(manifest.model_copy(update={"replaying": True})))
        if marked_at is None or time.monotonic() - marked_at > _REMARK_SECONDS:
            await amend_manifest(store, replaying=True, copying=manifest.copying, succeeds=manifest.succeeds)
            marked_at = time.monotonic()

    first, end = await log.bounds(COMMANDS)
    await check_retained(log, manifest.position)
    # One generation after another, because a user's partition can change between them.
    for start, stop in manifest.commands.ranges(first | dict(manifest.position or {}), end):
        async with aclosing(log.read(COMMANDS, start, stop)) as messages:
            async for message in messages:
                try:
                    delivery = commands.read(manifest.commands.placed(message))
                except NewerFormat as error:
                    raise Misconfigured(f"cannot replay {message.position}: {error}") from None
                except Unprocessable:  # it is erased, or the committer dead-lettered it
                    continue
                if delivery.command.embedder not in (None, manifest.embedder, *manifest.earlier_embedders):
                    raise Misconfigured(foreign_commands(delivery.command.embedder))
                await mark()
                if delivery.command.barrier:
                    await flush()
                queued[delivery.command.owner].append(delivery)
                count, held = count + 1, held + len(message.value)
                is_full = held > _HELD_BYTES or len(queued[delivery.command.owner]) >= committer.MAX_BATCH_COMMANDS
                if is_full or delivery.command.barrier:
                    await flush()
                    held = 0
        await flush()
    if followed:
        await _save_position(log, store, end)
    await store.compact()
    done: dict[str, object] = {
        "replayed_at": time.time(),
        "replaying": False,
        "copying": False,
        "copied_at": manifest.copied_at if keep_position else None,
        "position": end if keep_position else None,
    }
    now = await read_manifest(store) or manifest  # it may have been retired or reindexed meanwhile
    await store.write_manifest(encode(now.model_copy(update=done | {"succeeds": manifest.succeeds})))
    logger.info("replayed %d commands", count)
    return count


def foreign_commands(identity: str | None) -> str:
    return (
        f"the commands carry vectors from {identity}. Start with no --embedder, or with the options that they were"
        " made with. `memstream store reembed` can then move the store."
    )


async def _save_position(log: Log, store: Store, replayed: dict[int, int]) -> None:
    """A position that a committer saved before it paused stays. One beyond the log's end is from an earlier log."""
    reached = (await read_positions(store)).reached
    _, end = await log.bounds(COMMANDS)
    later = {p: offset for p, offset in reached.items() if p in replayed and replayed[p] < offset <= end[p]}
    await set_positions(store, replayed | later)


async def check_retained(log: Log, position: Mapping[int, int] | None) -> None:
    first, end = await log.bounds(COMMANDS)
    for partition, offset in (position or {}).items():
        held = first.get(partition, 0), end.get(partition, 0)
        if not held[0] <= offset <= held[1]:
            raise Misconfigured(
                f"this copy needs commands-{partition} from offset {offset}, and the log holds {held[0]} to"
                f" {held[1]}. Without them, later edits and erasures would be undone. Use a later copy."
            )
