"""The committer's part in an erasure: find what it reaches, replace that, and remove the originals."""

from collections.abc import Sequence

from memstream.memory.erasure.reach import awaits_rebuild, erased_events, is_named, replacements, tags_to_follow
from memstream.memory.erasure.tombstones import is_redundant, tombstone, with_targets
from memstream.memory.erasure.visibility import hidden
from memstream.memory.ids import turn_id
from memstream.memory.messages import Change, Command
from memstream.memory.records import Record, TombstoneRecord, committed, first_seq, only, with_index
from memstream.memory.tags import Tags
from memstream.memory.values import Erasure
from memstream.memory.wire import Position, hashed_owner
from memstream.store.base import Store
from memstream.store.reader import Reader, find_all, latest_tombstone, open_reader, reader_after

_PAGE = 1000


async def erase(command: Command, erasure: Erasure, position: Position, origin: Position, store: Store) -> Change:
    """Applies an erasure. Safe to rerun from any point: it writes replacements, then the tombstone, then deletes.

    The change holds the tombstone, a deleted message's marker, and the placeholder of each summary to rebuild.
    """
    owner, tags, seq = command.owner, Tags(command.owner), first_seq(position.offset)
    change = Change(**hashed_owner(command.tenant, owner), command_id=command.id, position=position, outcome="skipped")
    known = only(TombstoneRecord, await store.find([tags.tombstone(command.id), tags.tombstone(owner)]))
    stored = next((record for record in known if record.seq == seq), None)
    if is_redundant(command.id, erasure, seq, origin, known):
        return change

    versions = await find_all(store, [tags.version(id, read + 1) for id, read in command.reads.items()], before=seq)
    if versions:
        return change.model_copy(update={"outcome": "stale"})

    previous = await latest_tombstone(store, owner, before=seq)
    new: list[Record] = []
    traces: list[Record] = []
    if erasure.scope != "user":
        reader = reader_after(store, owner, previous)
        named = await _named(reader, erasure, seq)
        events = set() if erasure.scope == "expired" else erased_events([*named, *command.drafts])
        if erasure.scope == "memory":
            erasure = with_targets(erasure, (turn_id(owner, event) for event in sorted(events)))
        reached = replacements(erasure, events, await _reached(reader, named, events, seq), seq)
        traces = [record for record in named if record.kind == "trace"] + await _traces(reader, erasure, reached, seq)
        new = [record for record in reached if record.original_kind != "trace"]
        if stored:  # a rerun also finds the replacements that the first run wrote
            written = [record for record in await store.find([tags.replacements()]) if record.replaced_at == seq]
            new = list({record.seq: record for record in [*new, *written]}.values())

    marker = stored or tombstone(command.tenant, owner, with_targets(erasure, [command.id]), previous, seq, position)
    deletions = [
        committed(draft, **command.ownership, seq=seq + place, recorded_at=position.time, origin=origin)
        for place, draft in enumerate(command.drafts, start=1)
    ]
    await store.write([*new, *deletions, marker])
    await store.delete(traces)
    if erasure.scope == "user":
        await _delete_everything(store, tags, seq)
    else:
        await remove_hidden(store, owner, await find_all(store, {tags.id(record.id) for record in new}, before=seq))
    to_rebuild = {record.id: record for record in new if awaits_rebuild(record)}
    dropped = tuple(dict.fromkeys(record.id for record in new if erasure.scope == "message"))
    records = (marker, *deletions, *to_rebuild.values())
    return change.model_copy(update={"outcome": "applied", "records": records, "dropped": dropped})


async def remove_hidden(store: Store, owner: str, records: Sequence[Record]) -> None:
    """Deletes the given records that readers may no longer see."""
    reader = await open_reader(store, owner)
    await _delete(store, reader, await hidden_among(reader, records))


async def hidden_among(reader: Reader, records: Sequence[Record]) -> list[Record]:
    erasable = [record for record in records if record.seq < reader.ceiling]
    found = await find_all(reader.store, {reader.tags.replacing(record.seq) for record in erasable})
    return hidden(erasable, found, reader.floor, reader.ceiling)


async def _delete(store: Store, reader: Reader, records: Sequence[Record]) -> None:
    await store.delete(records)
    # Passages are keyed by id and version, so the replacements have just lost theirs and are written again.
    sharing = await reader.by_id({record.id for record in with_index(records)})
    await store.write(with_index(sharing))


async def _delete_everything(store: Store, tags: Tags, before: int) -> None:
    reader, after = await open_reader(store, tags.owner), -1
    while page := await store.find([tags.everything()], after=after, before=before, limit=_PAGE):
        await _delete(store, reader, [record for record in page if record.kind != "tombstone"])
        after = page[-1].seq - (page[-1].kind != "tombstone")  # another record may share the last one's seq


async def _named(reader: Reader, erasure: Erasure, before: int) -> list[Record]:
    targets = set(erasure.targets)
    if erasure.scope not in ("session", "speaker"):
        return [r for r in await reader.by_id(targets) if r.seq < before and is_named(r, targets)]
    return [record async for record in reader.scan(reader.tags.everything(), before) if is_named(record, targets)]


async def _reached(reader: Reader, named: Sequence[Record], events: set[str], before: int) -> list[Record]:
    """The named records, what was drawn from these turns, what cites any of that, and those facts' other turns."""
    tags, owner = reader.tags, reader.owner
    found = {record.seq: record for record in named}
    asked: set[str] = set()
    wanted = {tag for event in events for tag in (tags.id(turn_id(owner, event)), tags.drawn_from(event))}
    fresh = list(named)
    while True:
        wanted.update(tag for record in fresh for tag in tags_to_follow(record, events))
        if not wanted - asked:
            return sorted(found.values(), key=lambda record: record.seq)
        fresh = [record for record in await reader.find(wanted - asked, before=before) if record.seq not in found]
        found.update((record.seq, record) for record in fresh)
        asked |= wanted


async def _traces(reader: Reader, erasure: Erasure, replaced: Sequence[Record], before: int) -> list[Record]:
    """The traces that cite something erased. Skipped for message deletions, which are frequent; readers hide those."""
    if erasure.scope in ("message", "expired") or not replaced:
        return []
    gone = {record.cite for record in replaced if record.kind == "erased"}
    return [trace async for trace in reader.scan(reader.tags.kind("trace"), before) if not gone.isdisjoint(trace.cites)]
