"""What an erasure would remove, worked out as the committer does it."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.api.service.facts.memories import find_memory
from memstream.api.service.privacy import speakers
from memstream.api.service.privacy.erasure import of_session
from memstream.memory.erasure.cuts import sentences_at
from memstream.memory.erasure.removed import Removed
from memstream.memory.erasure.tally import count_replaced, memories_touched
from memstream.memory.ledger.documents import document_id
from memstream.memory.ledger.fold import Memory
from memstream.memory.values import Erasure
from memstream.stages.forgetting.erasing import Reach, of_memories, reach_of_memories, reach_of_turns
from memstream.stages.forgetting.subjects import places_of
from memstream.store.base import END
from memstream.store.erasure_plan import count_everything, plan_erasure
from memstream.store.queries import all_memories
from memstream.store.reader import Reader, open_reader
from memstream.text.quotes import Span

_OUTCOMES = ("erased", "changed", "kept")
_CHARS = schema.MAX_EXCERPT_CHARS


class _Effect(NamedTuple):
    reader: Reader
    removed: Removed
    memories: list[tuple[Memory, Memory | None]]
    event_ids: list[str]  # of the turns that go whole
    reach: Reach = Reach()


async def preview(service: Service, request: schema.ErasureQuery) -> schema.ErasurePreview:
    """What an erasure would remove, in its current words. It changes nothing."""
    counts, memories, turns = list[Removed](), list[schema.AffectedMemory](), list[schema.AffectedTurn]()
    listed = 0
    async for effect in _effects(service, request):
        counts.append(effect.removed)
        forbidden = await service.forbidden(effect.reader)
        memories += (_memory(before, after) for before, after in effect.memories if not forbidden.has(before.id))
        affected = _affected(effect)
        listed += len(affected)
        affected = affected[: request.limit - len(turns)]
        stored = await effect.reader.turns([event_id for event_id, _, _ in affected], with_index=False)
        for event_id, outcome, spans in (each for each in affected if each[0] in stored):
            turn = forbidden.shown(stored[event_id])
            text = " … ".join(turn.searched_text[slice(*span)] for span in sentences_at(turn, spans))
            shown = {"event_id": event_id, "outcome": outcome, "text": (text if spans else turn.searched_text)[:_CHARS]}
            turns += [schema.AffectedTurn(**vars(turn) | shown)] if shown["text"] else []
    removed = Removed.summed(counts)
    return schema.ErasurePreview(
        matched=not removed.is_empty,
        removed=removed,
        memories=sorted(memories, key=lambda each: _OUTCOMES.index(each.outcome))[: request.limit],
        turns=turns,
        truncated=max(len(memories), removed.turns, listed) > request.limit,
    )


def _affected(effect: _Effect) -> list[tuple[str, str, Sequence[Span]]]:
    """Each turn's event id, with what happens to it and, unless it goes whole, to which spans of its latest version."""
    whole: list[tuple[str, str, Sequence[Span]]] = [(event_id, "erased", ()) for event_id in effect.event_ids]
    parts = (("shortened", effect.reach.stating), ("concealed", effect.reach.doubtful))
    spans = {(place.event_id, outcome): place.spans for outcome, own in parts for place in places_of(own)}
    return whole + [(*key, own) for key, own in spans.items() if key[0] not in effect.event_ids]


async def _effects(service: Service, request: schema.ErasureQuery) -> AsyncIterator[_Effect]:
    if not request.user_id:
        service.caller.require_user(None)
        await service.node.store_check.check()
        erasure = speakers.by_id(service, str(request.speaker))
        for owner in await speakers.rooms_with_id(service, str(request.speaker)):
            yield await _planned(service, await open_reader(service.node.store, owner), erasure)
        return
    reader = await service.reader(request.user_id)
    if request.session_id:
        yield await _planned(service, reader, of_session(reader.owner, request.session_id))
    elif request.speaker:
        yield await _planned(service, reader, await speakers.by_name(service, reader, request.speaker))
    elif request.memory_id:
        memory = await find_memory(service, reader, request.memory_id)
        reach = await reach_of_memories(reader, service.node.embedder, [memory])
        yield await _planned(service, reader, of_memories([memory.id]), reach)
    elif id := _document_id(reader, request):
        yield await _planned(service, reader, Erasure(scope="memory", targets=(id,)))
    else:
        event_ids: dict[str, None] = {}
        async for page in reader.pages(reader.tags.memory()):
            event_ids |= {record.sources[0]: None for record in page if record.kind == "turn"}
            if len(event_ids) >= request.limit:
                break
        memories: list[tuple[Memory, Memory | None]] = [(memory, None) for memory in await all_memories(reader)]
        yield _Effect(reader, await count_everything(reader, END), memories, list(event_ids))


def _document_id(reader: Reader, request: schema.ErasureQuery) -> str | None:
    if request.note is not None:
        return document_id(reader.owner, "note", request.note)
    return document_id(reader.owner, "block", request.block) if request.block else None


async def _planned(service: Service, reader: Reader, erasure: Erasure, reach: Reach | None = None) -> _Effect:
    reach = reach or await reach_of_turns(reader, service.node.embedder, erasure)
    _, _, reached, new = await plan_erasure(reader, erasure, END, cuts=reach.cuts)
    event_ids = list(dict.fromkeys(each.sources[0] for each in new if each.kind == "erased" and each.was == "turn"))
    return _Effect(reader, count_replaced(reached, new), memories_touched(reached, new), event_ids, reach)


def _memory(before: Memory, after: Memory | None) -> schema.AffectedMemory:
    old, new = (span.version.text if each and (span := each.current(now())) else None for each in (before, after))
    return schema.AffectedMemory(
        user_id=before.records[0].user_id,
        id=before.id,
        outcome="erased" if not after else "kept" if old == new else "changed",
        text=before.last_stated.text,
        after=new,
    )
