"""Whom the erasure of a speaker means, and in which rooms. An id holds in every room, and a name only in one."""

from memstream.api.service.base import Service
from memstream.errors import Unprocessable
from memstream.memory.erasure.reach import is_named
from memstream.memory.ids import name_mark, speaker_id_mark, speaker_mark
from memstream.memory.tags import rooms_of
from memstream.memory.values import Erasure
from memstream.store.queries import roster
from memstream.store.reader import Reader, open_reader


def by_id(service: Service, speaker_id: str) -> Erasure:
    return Erasure(scope="speaker", targets=(speaker_id_mark(service.caller.tenant, speaker_id),))


async def by_name(service: Service, room: Reader, name: str) -> Erasure:
    """Refuses what this room knows only as an id, since the caller would take that person for erased."""
    mark = name_mark(room.owner, name)
    if not await _knows(room, mark) and await _knows(room, speaker_id_mark(service.caller.tenant, name)):
        raise Unprocessable(
            "speaker: in this room that is a speaker_id, not a name. To erase it in every room, leave out user_id"
        )
    return Erasure(scope="speaker", targets=(mark,))


async def rooms_with_id(service: Service, speaker_id: str) -> list[str]:
    """The rooms' owners. Refuses what is known only as a name, since the caller would take that person for erased."""
    store, tenant = service.node.store, service.caller.tenant
    rooms, is_a_name = [], False
    async for listed in roster(store, rooms_of(speaker_mark(tenant, speaker_id))):
        room = await open_reader(store, listed.owner)
        if await _knows(room, speaker_id_mark(tenant, speaker_id)):
            rooms.append(room.owner)
        else:
            is_a_name = is_a_name or await _knows(room, name_mark(room.owner, speaker_id))
    if is_a_name and not rooms:
        raise Unprocessable(
            "user_id: this speaker is a name, not a speaker_id, and people in different rooms share names."
            " Send the room as user_id (--user) too, once for each room"
        )
    return rooms


async def _knows(room: Reader, mark: str) -> bool:
    """True if the room has this speaker's words or has erased them, so that a call can be made again."""
    if await room.store.find([room.tags.tombstone(mark)]):
        return True
    async for page in room.pages(room.tags.everything()):
        if any(is_named(record, [mark]) for record in page):
            return True
    return False
