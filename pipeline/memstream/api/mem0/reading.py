"""ping, get, get_all, history and users."""

from memstream.api.mem0 import options
from memstream.api.mem0.entries import Entry, Json, events, of_fact, shown
from memstream.api.mem0.finding import entry_of, every_user, matching_users, selected, versions_of
from memstream.api.mem0.ids import entity_of
from memstream.api.schema import Request
from memstream.api.service.base import Service, now
from memstream.api.service.facts.memories import unconcealed


async def ping(service: Service, _: Request) -> Json:
    """Includes an organization and a project, without which the client does not start."""
    return {"status": "ok", "org_id": "memstream", "project_id": service.caller.tenant, "user_email": None}


async def get(service: Service, request: options.One) -> Json:
    return shown(await entry_of(service, request.memory_id))


async def history(service: Service, request: options.One) -> list[Json]:
    return events(await versions_of(service, request.memory_id))


async def get_all(service: Service, request: options.GetAll) -> Json:
    """A page of memories, oldest first so that additions shift no page. `next` and `previous` are page numbers here."""
    dates = {"gte": request.start_date, "lte": request.end_date}
    wanted = selected(request, *({"created_at": {operator: day}} for operator, day in dates.items() if day))
    found: list[Entry] = []
    for user_id in await matching_users(service, wanted):
        for memory in (await unconcealed(service, user_id)).values():
            held = not memory.retracted if request.show_expired else memory.current(now())
            if held and wanted.matches(entry := of_fact(user_id, memory)):
                found.append(entry)
    end = request.page * request.page_size
    return {
        "count": len(found),
        "next": request.page + 1 if end < len(found) else None,
        "previous": request.page - 1 or None,
        "results": [shown(entry, request.fields) for entry in found[end - request.page_size : end]],
    }


async def users(service: Service, request: options.Users) -> Json:
    """Without a page it lists all users: Python's client asks for no more, and `reset` deletes only those listed."""
    entities = [(user_id, *entity_of(user_id)) async for user_id in every_user(service)]
    page, size = request.page or 1, request.page_size or (100 if request.page else len(entities))
    return {
        "count": len(entities),
        "next": page + 1 if page * size < len(entities) else None,
        "previous": page - 1 or None,
        "results": [{"id": id, "type": kind, "name": name} for id, kind, name in entities[(page - 1) * size :][:size]],
    }
