"""What an erasure would remove, worked out as the committer does it."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.api.service.erasure import of_session
from memstream.api.service.memories import find_memory
from memstream.memory.documents import document_id
from memstream.memory.erasure.removed import Removed
from memstream.memory.erasure.tally import count_replaced, memories_touched
from memstream.memory.fold import Memory
from memstream.memory.ids import speaker_mark
from memstream.memory.tags import rooms_of
from memstream.memory.values import Erasure
from memstream.store.base import END
from memstream.store.erasure_plan import count_everything, plan_erasure
from memstream.store.queries import all_memories, roster
from memstream.store.reader import Reader, open_reader

_OUTCOMES = ("erased", "changed", "kept")


class _Effect(NamedTuple):
    reader: Reader
    removed: Removed
    memories: list[tuple[Memory, Memory | None]]
    event_ids: list[str]


async def preview(service: Service, request: schema.ErasureQuery) -> schema.ErasurePreview:
    """What an erasure would remove, in its current words. It changes nothing."""
    counts, memories, turns = list[Removed](), list[schema.AffectedMemory](), list[schema.AffectedTurn]()
    async for effect in _effects(service, request):
        counts.append(effect.removed)
        memories += (_memory(before, after) for before, after in effect.memories)
        event_ids = effect.event_ids[: request.limit - len(turns)]
        stored = await effect.reader.turns(event_ids, with_index=False)
        turns += (
            schema.AffectedTurn(**vars(turn) | {"event_id": id, "text": turn.searched_text[: schema.MAX_EXCERPT_CHARS]})
            for id in event_ids
            if (turn := stored.get(id))
        )
    removed = Removed.summed(counts)
    return schema.ErasurePreview(
        matched=not removed.is_empty,
        removed=removed,
        memories=sorted(memories, key=lambda each: _OUTCOMES.index(each.outcome))[: request.limit],
        turns=turns,
        truncated=max(len(memories), removed.turns) > request.limit,
    )


async def _effects(service: Service, request: schema.ErasureQuery) -> AsyncIterator[_Effect]:
    if not request.user_id:
        service.caller.require_user(None)
        await service.node.store_check.check()
        store, mark = service.node.store, speaker_mark(service.caller.tenant, str(request.speaker))
        async for room in roster(store, rooms_of(mark)):
            yield await _planned(await open_reader(store, room.owner), Erasure(scope="speaker", targets=(mark,)))
        return
    reader = await service.reader(request.user_id)
    if request.session_id:
        yield await _planned(reader, of_session(reader.owner, request.session_id))
    elif id := await _named_id(service, reader, request):
        yield await _planned(reader, Erasure(scope="memory", targets=(id,)))
    else:
        event_ids: dict[str, None] = {}
        async for page in reader.pages(reader.tags.memory()):
            event_ids |= {record.sources[0]: None for record in page if record.kind == "turn"}
            if len(event_ids) >= request.limit:
                break
        memories: list[tuple[Memory, Memory | None]] = [(memory, None) for memory in await all_memories(reader)]
        yield _Effect(reader, await count_everything(reader, END), memories, list(event_ids))


async def _named_id(service: Service, reader: Reader, request: schema.ErasureQuery) -> str | None:
    if request.memory_id:
        return (await find_memory(service, reader, request.memory_id)).id
    if request.note is not None:
        return document_id(reader.owner, "note", request.note)
    return document_id(reader.owner, "block", request.block) if request.block else None


async def _planned(reader: Reader, erasure: Erasure) -> _Effect:
    _, _, reached, new = await plan_erasure(reader, erasure, END)
    event_ids = list(dict.fromkeys(each.sources[0] for each in new if each.kind == "erased" and each.was == "turn"))
    return _Effect(reader, count_replaced(reached, new), memories_touched(reached, new), event_ids)


def _memory(before: Memory, after: Memory | None) -> schema.AffectedMemory:
    old, new = (span.version.text if each and (span := each.current(now())) else None for each in (before, after))
    return schema.AffectedMemory(
        user_id=before.records[0].user_id,
        id=before.id,
        outcome="erased" if not after else "kept" if old == new else "changed",
        text=before.last_stated.text,
        after=new,
    )
