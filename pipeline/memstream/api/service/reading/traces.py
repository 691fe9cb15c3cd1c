"""Which versions a context was made of. A trace holds ids and numbers: no query, no text and no user id."""

import asyncio
import re
import secrets
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.base import Service, now
from memstream.api.service.reading.trace_writer import TraceWriter
from memstream.log.feed import Feed
from memstream.memory.records import TraceDraft
from memstream.memory.values import Cite, SharedCites
from memstream.retrieval.cache.concealing import shown
from memstream.retrieval.cache.working_set import Item
from memstream.retrieval.context.lines import Line
from memstream.store.reader import Reader, open_reader

EMPTY = "empty"  # the id for every empty context, so that asking about an unknown user stores nothing
_ARRIVES_WITHIN = 10.0

_writers: WeakKeyDictionary[Feed, TraceWriter] = WeakKeyDictionary()  # one for each node


def record_trace(service: Service, ids: Sequence[str], lines: Sequence[Line], seq: int) -> str:
    """A new trace's id. It is stored in the background, unless the user has been erased since the record at `seq`."""
    if not lines:
        return EMPTY
    owner = service.owner(ids[0])
    used = dict.fromkeys((line.memory, line.item.id, line.item.version) for line in lines)
    own, *others = (
        tuple(Cite(id=id, version=version) for memory, id, version in used if memory == number)
        for number in range(len(ids))
    )
    shared = (
        SharedCites(owner=service.shared_owner(id), cites=cites)
        for id, cites in zip(ids[1:], others, strict=True)
        if cites
    )
    id = f"{int(time.time()):010x}{secrets.token_hex(11)}"
    draft = TraceDraft(
        kind="trace", id=id, actor="api", timestamp=now(), cites=own, shared=tuple(shared), author=service.caller.name
    )
    if (writer := _writers.get(service.node.feed)) is None:
        writer = _writers[service.node.feed] = TraceWriter(service.node.log)
    writer.add(service.caller.tenant, owner, draft, seq, service.in_background)
    return id


async def get_trace(service: Service, request: schema.ById) -> schema.Trace:
    """The versions that a context was made of. `id` is its `trace_id`."""
    reader = await service.reader(request.user_id)
    if request.id == EMPTY:
        return schema.Trace(id=EMPTY, time=None, items=[])
    made_at = int(request.id[:10], 16) if re.fullmatch(r"[0-9a-f]{32}", request.id) else 0
    while not (trace := await reader.latest(request.id)) and 0 <= time.time() - made_at < _ARRIVES_WITHIN:
        if reader.ceiling >= 0 and time.time() - made_at > 2:  # more likely erased than late
            break
        await asyncio.sleep(0.05)
    found = []
    if trace and trace.kind == "trace":
        readers = [(await open_reader(reader.store, each.owner), each.cites) for each in trace.shared]
        found = [await _used(service, each, cites) for each, cites in [(reader, trace.cites), *readers]]
    if not trace or all(items is None for items in found):
        raise NotFound("id", "this user has no such trace, or all that it used is erased")
    return schema.Trace(id=trace.id, time=trace.timestamp, items=[item for items in found for item in items or ()])


async def _used(service: Service, reader: Reader, cites: Sequence[Cite]) -> list[schema.Quoted] | None:
    """The versions that the caller may see, or None if all are erased."""
    found = await reader.find({reader.tags.version(cite.id, cite.version) for cite in cites})
    if not (used := {record.cite: record for record in found if record.kind != "erased"}):
        return None
    forbidden = await service.forbidden(reader)
    left = (shown(used[cite], forbidden) for cite in cites if cite in used)
    return [
        schema.Quoted(**item._asdict(), user_id=each.user_id)
        for each in left
        if ((item := Item.of(each)).text or item.tool_text) and service.caller.may_read_shared(each.user_id)
        if not any(forbidden.has(cited.id) for cited in [each.cite, *each.cites])
    ]
