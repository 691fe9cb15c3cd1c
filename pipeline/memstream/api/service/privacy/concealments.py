"""Listing and undoing requests to forget, and what erasures have concealed."""

from itertools import islice

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.base import Service, now
from memstream.api.service.facts import editing
from memstream.api.service.facts.memories import visible
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.erasure.cuts import sentences_at, sentences_of
from memstream.memory.records import ConcealmentDraft, ConcealmentRecord, only
from memstream.store.concealments import load_concealments
from memstream.store.reader import Reader


async def list_concealments(service: Service, request: schema.Paging) -> schema.Concealments:
    """The user's requests to forget, and the sentences that an erasure concealed because it was in doubt."""
    reader = await service.reader(request.user_id)
    concealments, after = await load_concealments(reader), int(request.cursor or -1)
    firsts = [each for each in only(ConcealmentRecord, concealments.records) if each.version == 1 and each.seq > after]
    page = firsts[: request.limit]
    return schema.Concealments(
        concealments=[await _reply(service, reader, concealments, each) for each in page],
        next_cursor=str(page[-1].seq) if len(firsts) > len(page) else None,
    )


async def undo(service: Service, request: schema.ById) -> schema.Concealment:
    """Bring back all that a request to forget took, or what an erasure only concealed."""
    while True:
        reader = await service.reader(request.user_id)
        concealments = await load_concealments(reader)
        if not (first := next((r for r in only(ConcealmentRecord, concealments.records) if r.id == request.id), None)):
            raise NotFound("id", "this user has no such concealment")
        if concealments.own[first.id].op == "delete":
            return await _reply(service, reader, concealments, first)
        for memory in visible(service, filter(None, (concealments.memories.get(cite.id) for cite in first.cites))):
            if memory.deletion and memory.deletion.timestamp == first.timestamp:
                await editing.restore(service, request.user_id, memory)
        ending = ConcealmentDraft(
            kind="concealment", id=first.id, version=2, op="delete", actor="api", timestamp=now(), cause=first.cause
        )
        await service.write(request.user_id, [ending], {first.id: 1} | reader.reads)


async def _reply(
    service: Service, reader: Reader, concealments: Concealments, record: ConcealmentRecord
) -> schema.Concealment:
    """A key that may not see what is sensitive gets no text of a user who has any: a request can paraphrase it."""
    memories = [concealments.memories[cite.id] for cite in record.cites if cite.id in concealments.memories]
    may_read = service.caller.sees_sensitive or not concealments.sensitive_ids
    places = list(islice(record.echoes.places or record.named, schema.MAX_LISTED_SENTENCES)) if may_read else []
    turns = await reader.turns({place.event_id for place in places}, with_index=False)
    sentences = [
        schema.ConcealedText(
            event_id=place.event_id, role=turn.role, text=turn.searched_text[slice(*span)][: schema.MAX_EXCERPT_CHARS]
        )
        for place in places
        if (turn := turns.get(place.event_id)) and turn.version == place.version
        for span in (sentences_at(turn, place.spans) if place.spans else sentences_of(turn))
    ]
    return schema.Concealment(
        id=record.id,
        cause=record.cause,
        text=record.text if may_read else "",
        memory_ids=[memory.id for memory in visible(service, memories)],
        sentences=sentences,
        recorded_at=record.recorded_at,
        undone=concealments.own[record.id].op == "delete",
    )
