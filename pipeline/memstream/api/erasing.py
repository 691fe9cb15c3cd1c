"""Erasure. When a call here returns, no replica can read what it named, and the embedded files no longer hold it."""

import asyncio
import uuid
from collections.abc import Awaitable, Sequence

from memstream.api import replies, requests
from memstream.api.desk import Desk
from memstream.api.memories import find_memory
from memstream.log.feed import LEASE_SECONDS
from memstream.log.topics import COMMANDS, INPUTS
from memstream.memory.erasure import erased_events
from memstream.memory.ids import partition_owner, session_mark, speaker_mark, turn_id
from memstream.memory.messages import Command
from memstream.memory.records import Erasure
from memstream.memory.tags import rooms_of
from memstream.memory.wire import nameless
from memstream.stages.scrubber import scrub_inputs
from memstream.store.queries import roster

_ROOMS_AT_ONCE = 16


async def erase_user(desk: Desk, request: requests.User) -> replies.Erased:
    owner = desk.owner(request.user_id, "admin")
    return await _see_through(desk, _erase(desk, owner, Erasure(scope="user", targets=(owner,))))


async def erase_session(desk: Desk, request: requests.Session) -> replies.Erased:
    owner = desk.owner(request.user_id, "admin")
    erasure = Erasure(scope="session", targets=(session_mark(owner, request.session_id),))
    return await _see_through(desk, _erase(desk, owner, erasure))


async def erase_memory(desk: Desk, request: requests.OneMemory) -> replies.Erased:
    reader = await desk.reader(request.user_id, "admin")
    memory = await find_memory(desk, reader, request.id)
    sources = sorted(erased_events(memory.records))  # the committer adds any that arrive meanwhile
    return await erase_ids(desk, reader.owner, [memory.id, *(turn_id(reader.owner, source) for source in sources)])


async def erase_ids(desk: Desk, owner: str, ids: Sequence[str]) -> replies.Erased:
    return await _see_through(desk, _erase(desk, owner, Erasure(scope="memory", targets=tuple(ids))))


async def erase_speaker(desk: Desk, request: requests.Speaker) -> replies.Erased:
    desk.caller.require("admin", None)
    return await _see_through(desk, _erase_speaker(desk, speaker_mark(desk.caller.tenant, request.speaker)))


async def _erase_speaker(desk: Desk, mark: str) -> None:
    """First every partition refuses what the speaker has queued. Only then is the list of their rooms complete."""
    node, erasure = desk.node, await _with_frontier(desk, Erasure(scope="speaker", targets=(mark,)))
    partitions = range((await node.log.layout()).partitions[COMMANDS])
    await asyncio.gather(*(_erase(desk, partition_owner(desk.caller.tenant, n), erasure, n) for n in partitions))
    rooms = [room.owner async for room in roster(node.store, rooms_of(mark))]
    for first in range(0, len(rooms), _ROOMS_AT_ONCE):
        await asyncio.gather(*(_erase(desk, room, erasure) for room in rooms[first : first + _ROOMS_AT_ONCE]))
    await scrub_inputs(node.log, node.store)


async def _erase(desk: Desk, owner: str, erasure: Erasure, partition: int | None = None) -> None:
    command = Command(
        id=uuid.uuid4().hex,
        **nameless(desk.caller.tenant, owner),
        actor="api",
        erasure=erasure if erasure.frontier else await _with_frontier(desk, erasure),
        barrier=partition is not None,
    )
    await desk.submit(command, requests.MAX_WAIT_SECONDS, partition)


async def _with_frontier(desk: Desk, erasure: Erasure) -> Erasure:
    ends = {topic: (await desk.node.log.bounds(topic))[1] for topic in INPUTS}
    return erasure.model_copy(update={"frontier": ends})


async def _see_through(desk: Desk, erasing: Awaitable[None]) -> replies.Erased:
    async def to_the_end() -> None:
        await erasing
        # By then every replica has either seen it on the feed or stopped trusting its cache.
        await asyncio.gather(desk.node.compact(), asyncio.sleep(LEASE_SECONDS if desk.node.settings.kafka else 0))

    await asyncio.shield(desk.in_background(to_the_end()))  # also if the caller hangs up
    return replies.Erased()
