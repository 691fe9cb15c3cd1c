"""Erasure. When a call here returns, no replica can read what it named, and the embedded files no longer hold it."""

import asyncio
import uuid
from collections.abc import Awaitable, Sequence

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.api.service.facts.memories import find_memory
from memstream.api.service.privacy import speakers
from memstream.concurrency.batching import chunks
from memstream.log.topics import COMMANDS, INPUTS
from memstream.memory.erasure.removed import Removed
from memstream.memory.ids import SETTINGS_ID, partition_owner, session_mark
from memstream.memory.messages import Change, Command
from memstream.memory.records import Draft, SettingsDraft, TombstoneRecord, only
from memstream.memory.values import Erasure
from memstream.memory.wire import hashed_owner
from memstream.stages.commit.scrubber import scrub_inputs
from memstream.stages.forgetting.erasing import of_memories, reach_of_memories, reach_of_turns, with_reach
from memstream.store.concealments import user_settings
from memstream.store.queries import load_memories
from memstream.store.reader import open_reader

FLUSH_SECONDS = 5.0
_ROOMS_AT_ONCE = 16


async def erase_user(service: Service, request: schema.User) -> schema.Erased:
    """Remove all that is held of a user, for good. A pause stays in force."""
    return await _run_to_completion(service, _erase_user(service, service.owner(request.user_id)))


async def _erase_user(service: Service, owner: str) -> Removed:
    erasure = await _with_frontier(service, Erasure(scope="user", targets=(owner,)))
    while True:
        await service.node.store_check.check()
        settings, drafts = await user_settings(await open_reader(service.node.store, owner)), list[Draft]()
        read = settings.version if settings else 0
        if settings and settings.paused:
            since = settings.since or settings.recorded_at
            pause = {"id": SETTINGS_ID, "version": read + 1, "paused": True, "since": since}
            drafts.append(
                SettingsDraft.model_validate(pause | {"kind": "settings", "actor": "api", "timestamp": now()})
            )
        command = _command(service, owner, erasure).model_copy(
            update={"drafts": tuple(drafts), "reads": {SETTINGS_ID: read}}
        )
        if (change := await service.submit(command, schema.MAX_WAIT_SECONDS)).outcome != "stale":
            return _removed(change)


async def erase_session(service: Service, request: schema.Session) -> schema.Erased:
    """Remove a session, what was drawn from it and its echoes in others, for good. What a person reworded stays."""
    owner = await service.readable(request.user_id)
    return await _run_to_completion(service, _erase_turns(service, owner, of_session(owner, request.session_id)))


def of_session(owner: str, session_id: str) -> Erasure:
    return Erasure(scope="session", targets=(session_mark(owner, session_id),), keeps_corrections=True)


async def _erase_turns(service: Service, owner: str, erasure: Erasure) -> Removed:
    command = _command(service, owner, erasure if erasure.frontier else await _with_frontier(service, erasure))
    reader, embedder = await open_reader(service.node.store, owner), service.node.embedder
    command = await with_reach(command, await reach_of_turns(reader, embedder, erasure), reader, embedder)
    return _removed(await service.submit(command, schema.MAX_WAIT_SECONDS))


async def erase_memory(service: Service, request: schema.ById) -> schema.Erased:
    """Remove a fact, its history and every sentence that states it, for good. The rest of those turns stays."""
    await find_memory(service, await service.reader(request.user_id), request.id)
    return await _run_to_completion(service, _erase_memory(service, request))


async def _erase_memory(service: Service, request: schema.ById) -> Removed:
    """An echo is most often still on its way when its fact is erased at once, so the queued turns are waited for."""
    erasure = await _with_frontier(service, of_memories([request.id]))
    has_read_all, embedder = await service.flush(request.user_id, FLUSH_SECONDS), service.node.embedder
    reader = await service.reader(request.user_id)
    reach = await reach_of_memories(reader, embedder, list((await load_memories(reader, [request.id])).values()))
    command = _command(service, reader.owner, erasure)
    command = await with_reach(command, reach, reader, embedder, has_read_all=has_read_all)
    return _removed(await service.submit(command, schema.MAX_WAIT_SECONDS))


async def erase_ids(service: Service, owner: str, ids: Sequence[str]) -> schema.Erased:
    """Erases documents, or turns with what was drawn from them."""
    return await _run_to_completion(service, _erase_turns(service, owner, Erasure(scope="memory", targets=tuple(ids))))


async def erase_speaker(service: Service, request: schema.Speaker) -> schema.Erased:
    """Remove what one speaker said, and the assistant's echoes of it, for good: by id in every room, by name in one."""
    if request.user_id:
        room = await service.reader(request.user_id)
        erasure = await speakers.by_name(service, room, request.speaker)
        return await _run_to_completion(service, _erase_turns(service, room.owner, erasure))
    service.caller.require_user(None)
    return await _run_to_completion(service, _erase_in_every_room(service, request.speaker))


async def _erase_in_every_room(service: Service, speaker_id: str) -> Removed:
    """Every partition first refuses the queued turns with this id, which makes the list of its rooms complete."""
    node, erasure = service.node, await _with_frontier(service, speakers.by_id(service, speaker_id))

    async def refuse(partition: int) -> None:
        command = _command(service, partition_owner(service.caller.tenant, partition), erasure)
        await service.submit(command.model_copy(update={"barrier": True}), schema.MAX_WAIT_SECONDS, partition)

    await asyncio.gather(*map(refuse, range((await node.log.layout()).partitions[COMMANDS])))
    removed: list[Removed] = []
    for chunk in chunks(await speakers.rooms_with_id(service, speaker_id), _ROOMS_AT_ONCE):
        removed += await asyncio.gather(*(_erase_turns(service, room, erasure) for room in chunk))
    await scrub_inputs(node.log, node.store)
    return Removed.summed(removed)


def _command(service: Service, owner: str, erasure: Erasure) -> Command:
    return Command(id=uuid.uuid4().hex, **hashed_owner(service.caller.tenant, owner), actor="api", erasure=erasure)


def _removed(change: Change) -> Removed:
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
