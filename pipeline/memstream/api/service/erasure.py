"""Erasure. When a call here returns, no replica can read what it named, and the embedded files no longer hold it."""

import asyncio
import uuid
from collections.abc import Awaitable, Sequence

from memstream.api import schema
from memstream.api.service.base import Service
from memstream.api.service.memories import find_memory
from memstream.batching import chunks
from memstream.log.topics import COMMANDS, INPUTS
from memstream.memory.erasure.reach import erased_events
from memstream.memory.erasure.removed import Removed
from memstream.memory.ids import partition_owner, session_mark, speaker_mark, turn_id
from memstream.memory.messages import Command
from memstream.memory.records import TombstoneRecord, only
from memstream.memory.tags import rooms_of
from memstream.memory.values import Erasure
from memstream.memory.wire import hashed_owner
from memstream.stages.commit.scrubber import scrub_inputs
from memstream.store.queries import roster

_ROOMS_AT_ONCE = 16


async def erase_user(service: Service, request: schema.User) -> schema.Erased:
    """Remove all that is held of a user, for good."""
    owner = service.owner(request.user_id)
    return await _run_to_completion(service, _erase(service, owner, Erasure(scope="user", targets=(owner,))))


async def erase_session(service: Service, request: schema.Session) -> schema.Erased:
    """Remove a session and what was drawn from it, for good. A fact that a person has reworded stays."""
    owner = service.owner(request.user_id)
    return await _run_to_completion(service, _erase(service, owner, of_session(owner, request.session_id)))


def of_session(owner: str, session_id: str) -> Erasure:
    return Erasure(scope="session", targets=(session_mark(owner, session_id),), keeps_corrections=True)


async def erase_memory(service: Service, request: schema.ById) -> schema.Erased:
    """Remove a fact, its history and the turns that stated it, for good."""
    reader = await service.reader(request.user_id)
    memory = await find_memory(service, reader, request.id)
    sources = sorted(erased_events(memory.records))  # the committer adds any that arrive meanwhile
    return await erase_ids(service, reader.owner, [memory.id, *(turn_id(reader.owner, source) for source in sources)])


async def erase_ids(service: Service, owner: str, ids: Sequence[str]) -> schema.Erased:
    return await _run_to_completion(service, _erase(service, owner, Erasure(scope="memory", targets=tuple(ids))))


async def erase_speaker(service: Service, request: schema.Speaker) -> schema.Erased:
    """Remove what one speaker said in every room, for good."""
    service.caller.require_user(None)
    return await _run_to_completion(
        service, _erase_speaker(service, speaker_mark(service.caller.tenant, request.speaker))
    )


async def _erase_speaker(service: Service, mark: str) -> Removed:
    """Erases a speaker. Every partition first refuses their queued turns, which makes their room list complete."""
    node, erasure = service.node, await _with_frontier(service, Erasure(scope="speaker", targets=(mark,)))
    partitions = range((await node.log.layout()).partitions[COMMANDS])
    await asyncio.gather(*(_erase(service, partition_owner(service.caller.tenant, n), erasure, n) for n in partitions))
    rooms = [room.owner async for room in roster(node.store, rooms_of(mark))]
    removed: list[Removed] = []
    for chunk in chunks(rooms, _ROOMS_AT_ONCE):
        removed += await asyncio.gather(*(_erase(service, room, erasure) for room in chunk))
    await scrub_inputs(node.log, node.store)
    return Removed.summed(removed)


async def _erase(service: Service, owner: str, erasure: Erasure, partition: int | None = None) -> Removed:
    command = Command(
        id=uuid.uuid4().hex,
        **hashed_owner(service.caller.tenant, owner),
        actor="api",
        erasure=erasure if erasure.frontier else await _with_frontier(service, erasure),
        barrier=partition is not None,
    )
    change = await service.submit(command, schema.MAX_WAIT_SECONDS, partition)
    return Removed.summed(filter(None, (each.erasure.removed for each in only(TombstoneRecord, change.records))))


async def _with_frontier(service: Service, erasure: Erasure) -> Erasure:
    ends = {topic: (await service.node.log.bounds(topic))[1] for topic in INPUTS}
    ends |= await service.node.sources.ends(service.node.log)
    await service.node.store_check.check_topics()  # a recreated topic's offsets would keep none of its turns out
    return erasure.model_copy(update={"frontier": ends})


async def _run_to_completion(service: Service, erasing: Awaitable[Removed]) -> schema.Erased:
    async def complete() -> Removed:
        removed = await erasing
        # After the lease, every replica has either seen the erasure on the feed or stopped trusting its cache.
        await asyncio.gather(service.node.compact(), service.wait_out_lease())
        return removed

    removed = await asyncio.shield(service.in_background(complete()))  # it finishes even if the caller disconnects
    return schema.Erased(matched=not removed.is_empty, removed=removed)
