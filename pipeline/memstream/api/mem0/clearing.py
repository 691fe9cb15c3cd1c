"""delete_all and delete_users."""

from memstream.api import schema
from memstream.api.mem0 import options
from memstream.api.mem0.changing import remove
from memstream.api.mem0.entries import Json, of_fact, of_turn, source_event_ids
from memstream.api.mem0.filters import Filter, read_filter
from memstream.api.mem0.finding import matching_users
from memstream.api.mem0.ids import ENTITIES, user_for
from memstream.api.service.base import Service
from memstream.api.service.facts.memories import visible
from memstream.api.service.privacy import erasure
from memstream.concurrency.batching import chunks
from memstream.errors import Unprocessable
from memstream.store.queries import all_memories


async def delete_all(service: Service, request: options.DeleteAll) -> Json:
    metadata = request.metadata and {"metadata": request.metadata}
    wanted = read_filter(*filter(None, [request.named, request.filters, metadata]))
    if wanted.fields.isdisjoint(ENTITIES):  # also for a key that is bound to a user
        raise Unprocessable(f"filters: name at least one of {', '.join(ENTITIES)}; nothing was deleted")
    await _clear(service, wanted)
    return {"message": "Memories deleted successfully!"}


async def delete_entity(service: Service, request: options.Entity) -> Json:
    field = f"{request.type}_id"
    await erasure.erase_user(service, options.checked(schema.User, {"user_id": user_for({field: request.name})}))
    if request.type != "user":
        await _clear(service, read_filter({field: [request.name]}))  # in a list, a * is only a name
    return {"message": "Entity deleted successfully."}


async def _clear(service: Service, wanted: Filter) -> None:
    users = await matching_users(service, wanted, limit=None)
    for user_id in users:
        service.caller.require_user(user_id)
    for user_id in users:
        await _clear_user(service, user_id, wanted)


async def _clear_user(service: Service, user_id: str, wanted: Filter) -> None:
    """Deletes a user's matching facts and turns. A kept fact's source stays: deleting it would delete the fact."""
    reader = await service.reader(user_id)
    memories = await all_memories(reader)
    seen = [(memory, of_fact(user_id, memory)) for memory in visible(service, memories)]
    facts = {memory.id: entry.address for memory, entry in seen if not memory.retracted and wanted.matches(entry)}
    gone = facts.keys() | {memory.id for memory, _ in seen if memory.retracted}
    needed = source_event_ids(memory for memory in memories if memory.id not in gone)
    latest = {r.id: r async for r in reader.scan(reader.tags.memory()) if r.kind == "turn"}
    turns = [
        id for id, turn in latest.items() if turn.sources[0] not in needed and wanted.matches(of_turn(user_id, turn))
    ]
    await remove(service, facts.values())
    # This erases no more than deleting each turn, which a write key may do, and takes one command instead of many.
    for chunk in chunks(turns, schema.MAX_TURNS):
        await erasure.erase_ids(service, reader.owner, chunk)
