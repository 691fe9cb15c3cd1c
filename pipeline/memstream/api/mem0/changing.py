"""update and delete, of one memory or a batch."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.mem0 import options
from memstream.api.mem0.entries import Entry, Json, shown
from memstream.api.mem0.finding import entry_of
from memstream.api.mem0.ids import Address
from memstream.api.service.base import Service
from memstream.api.service.dialogue.turns import publish
from memstream.api.service.facts import editing
from memstream.errors import Unavailable, Unprocessable
from memstream.memory.input.turns import Turn

WAIT_SECONDS = 240.0  # a batch of turns is deleted one by one, and the client waits for 300


async def update(service: Service, request: options.Update) -> Json:
    await _edit(service, _edit_of(await entry_of(service, request.memory_id), request))
    return shown(await entry_of(service, request.memory_id))


async def batch_update(service: Service, request: options.Updates) -> Json:
    entries = await _all_found(service, request.memories)
    for edit in [_edit_of(*pair) for pair in zip(entries, request.memories, strict=True)]:
        await _edit(service, edit)
    return {"message": f"Successfully updated {len(entries)} memories"}


async def delete(service: Service, request: options.Delete) -> Json:
    await remove(service, [(await entry_of(service, request.memory_id)).address])
    return {"message": "Memory deleted successfully!"}


async def batch_delete(service: Service, request: options.Deletes) -> Json:
    addresses = dict.fromkeys(entry.address for entry in await _all_found(service, request.memories))
    await remove(service, addresses)
    return {"message": f"Successfully deleted {len(addresses)} memories"}


async def remove(service: Service, addresses: Iterable[Address]) -> None:
    turns = []
    for kind, id, user_id in addresses:
        if kind == "turn":
            turns.append(Turn(user_id=user_id, event_id=id, op="delete", content=""))
            continue
        with suppress(NotFound):  # erased since it was found
            await editing.retract_memory(service, schema.RetractMemory(user_id=user_id, id=id))
    if turns:
        await _change_turns(service, turns)


async def _all_found(service: Service, batch: Sequence[options.One]) -> list[Entry]:
    """Looks up every entry before anything is changed, so that one wrong id does not leave a batch half done."""
    entries = []
    for number, each in enumerate(batch):
        try:
            entries.append(await entry_of(service, each.memory_id))
        except NotFound:
            raise NotFound("memories", f"memories.{number}: there is no such memory; nothing was changed") from None
    return entries


def _edit_of(entry: Entry, request: options.Update) -> schema.EditMemory | Turn:
    kind, id, user_id = entry.address
    expiry = {"expires_at": request.expiration_date} if "expiration_date" in request.model_fields_set else {}
    if not (request.text or request.metadata or expiry):
        raise Unprocessable("text: give text, metadata or expiration_date")
    if kind == "fact":
        return schema.EditMemory(user_id=user_id, id=id, text=request.text, metadata=request.metadata, **expiry)
    if request.expiration_date:
        raise Unprocessable("expiration_date: is not supported on a memory of the category turn")
    text = request.text or entry.said.text
    return Turn(user_id=user_id, event_id=id, op="edit", content=text, metadata=request.metadata)


async def _edit(service: Service, edit: schema.EditMemory | Turn) -> None:
    if isinstance(edit, Turn):
        await _change_turns(service, [edit])
    else:
        await editing.edit_memory(service, edit)


async def _change_turns(service: Service, turns: Sequence[Turn]) -> None:
    published = await publish(service, schema.Publish(turns=turns, wait="searchable", timeout=WAIT_SECONDS))
    if published.failed:
        raise Unprocessable(published.failed[0].reason)
    if not published.reached:
        raise Unavailable("the change is queued, and was not made in time")
