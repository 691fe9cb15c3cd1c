"""From a filter to the users that it concerns, and from an id to its memory."""

from collections.abc import AsyncIterator

from memstream.api import schema
from memstream.api.mem0.entries import Entry, Json, of_fact, of_turn
from memstream.api.mem0.filters import Filter, read_filter
from memstream.api.mem0.ids import ENTITIES, address_of, no_such_memory, user_for
from memstream.api.mem0.options import Selection
from memstream.api.service.base import Service
from memstream.api.service.facts.memories import find_memory
from memstream.api.service.tenants import admin
from memstream.errors import Unprocessable
from memstream.memory.ids import turn_id
from memstream.memory.records import TurnRecord, only

MAX_USERS_READ = 500


def selected(request: Selection, *more: Json) -> Filter:
    categories = {"categories": request.categories} if request.categories else None
    metadata = {"metadata": request.metadata} if request.metadata else None
    return read_filter(*filter(None, [request.filters, categories, metadata, *more]))


async def every_user(service: Service) -> AsyncIterator[str]:
    cursor: str | None = ""
    while cursor is not None:
        page = await admin.list_users(service, schema.UserPage(limit=schema.MAX_PAGE, cursor=cursor))
        cursor = page.next_cursor
        for user_id in page.users:
            yield user_id


async def matching_users(service: Service, wanted: Filter, limit: int | None = MAX_USERS_READ) -> list[str]:
    """The users that a filter can match. Agents and runs are not indexed across users, so an open filter lists all."""
    if wanted.fields.isdisjoint(ENTITIES) and not service.caller.user_id:
        raise Unprocessable(f"filters: name at least one of {', '.join(ENTITIES)}")
    users, agents = (wanted.bounds.get(name, frozenset([None])) for name in ("user_id", "agent_id"))
    if None not in users:
        found = sorted(map(str, users))
    elif "user_id" in wanted.bounds and None not in agents:
        found = sorted([*filter(None, users), *(str(user_for({"agent_id": agent})) for agent in agents)])
    else:
        found = []
        async for user_id in every_user(service):
            found.append(user_id)
            if limit and len(found) > limit:
                break
    if limit and len(found) > limit:
        raise Unprocessable(
            f"filters: this would read more than {limit} users; name a user_id,"
            ' or add "user_id": None to an agent_id for the memories that have no user'
        )
    return found


async def versions_of(service: Service, memory_id: str) -> list[Entry]:
    """A memory's versions, oldest first, even if it is deleted."""
    kind, id, user_id = address_of(memory_id)
    reader = await service.reader(user_id)
    if kind == "fact":
        memory = await find_memory(service, reader, id)
        return [of_fact(user_id, memory, number) for number in sorted(memory.versions)]
    concealments = await service.concealments(reader)
    stored = only(TurnRecord, await reader.by_id([turn_id(reader.owner, id)]))
    turns = [shown for turn in stored if (shown := concealments.shown(turn)) is turn or shown.searched_text]
    if not turns:
        raise no_such_memory()
    return [of_turn(user_id, turn) for turn in turns]


async def entry_of(service: Service, memory_id: str) -> Entry:
    kind, id, user_id = address_of(memory_id)
    if kind == "turn":
        return (await versions_of(service, memory_id))[-1]
    memory = await find_memory(service, await service.reader(user_id), id)
    if memory.retracted:
        raise no_such_memory()
    return of_fact(user_id, memory)
