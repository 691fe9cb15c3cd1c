"""How a user's memory came to be as it is: versions, the log, differences and blame."""

import difflib
from datetime import datetime

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service import replies
from memstream.api.service.base import Service, now
from memstream.api.service.facts.memories import believed, find_memory, visible
from memstream.api.service.facts.quotes import add_quotes, apart_from
from memstream.store.base import END
from memstream.store.queries import all_memories

_COMPARED = [name for name in schema.Edit.model_fields if name not in ("version", "reason")]
_MAX_DIFFED_WORDS = 2000  # the comparison is quadratic


async def history(service: Service, request: schema.ById) -> schema.History:
    """A fact's versions in the order recorded. A statement that arrived late comes last without being current."""
    reader = await service.reader(request.user_id)
    memory = await find_memory(service, reader, request.id)
    versions = [replies.version_of(memory, number) for number in sorted(memory.versions)]
    await add_quotes(service, reader, versions, [memory])
    return schema.History(versions=versions)


async def log(service: Service, request: schema.Paging) -> schema.Log:
    """Every version of every fact, newest first."""
    reader = await service.reader(request.user_id)
    memories, before = visible(service, await all_memories(reader)), int(request.cursor or END)
    versions = [(record, memory) for memory in memories for record in memory.versions.values() if record.seq < before]
    versions.sort(key=lambda pair: -pair[0].seq)
    page = [replies.version_of(memory, record.version) for record, memory in versions[: request.limit]]
    await add_quotes(service, reader, page, memories)
    next_cursor = str(versions[len(page) - 1][0].seq) if len(versions) > len(page) else None
    return schema.Log(versions=page, next_cursor=next_cursor)


async def diff_versions(service: Service, request: schema.VersionDiff) -> schema.Difference:
    """How two versions of a fact differ; by default, the last two."""
    reader = await service.reader(request.user_id)
    memory = await find_memory(service, reader, request.id)
    after = request.to_version or max(memory.versions)
    before = request.from_version or max((number for number in memory.versions if number < after), default=after)
    for field, number in (("from_version", before), ("to_version", after)):
        if number not in memory.versions:
            raise NotFound(field, f"this memory has no version {number}")
    found = _difference(replies.version_of(memory, before), replies.version_of(memory, after))
    await add_quotes(service, reader, [found.before, found.after], [memory])
    return found


async def diff_times(service: Service, request: schema.TimeDiff) -> schema.Differences:
    """The facts that were added, changed and removed between two times."""

    def at(time: datetime | None) -> tuple[datetime | None, datetime | None]:
        return (time or now(), None) if request.by == "valid" else (None, time)

    found, reader = schema.Differences(added=[], changed=[], removed=[]), await service.reader(request.user_id)
    for memory in (memories := visible(service, await all_memories(reader))):
        before, after = believed(memory, *at(request.since)), believed(memory, *at(request.until))
        if before and after and before.version != after.version:
            found.changed.append(_difference(*(replies.version_of(memory, each.version) for each in (before, after))))
        elif after and not before:
            found.added.append(after)
        elif before and not after:
            found.removed.append(before)
    changed = [side for each in found.changed for side in (each.before, each.after)]
    await add_quotes(service, reader, [*found.added, *changed, *found.removed], memories)
    return found


async def blame(service: Service, request: schema.ById) -> schema.Blame:
    """A fact's versions, each with the turns that it came from."""
    reader = await service.reader(request.user_id)
    memory = await find_memory(service, reader, request.id)
    concealments = apart_from(memory, await service.concealments(reader))
    stored = await reader.turns(memory.sources(), with_index=False)
    turns = {id: turn for id, each in stored.items() if (turn := concealments.shown(each)).searched_text}
    versions = [
        schema.Blamed(
            **dict(version := replies.version_of(memory, number)),
            turns=[schema.Quoted(**vars(turns[source])) for source in version.sources if source in turns],
        )
        for number in sorted(memory.versions)
    ]
    await add_quotes(service, reader, versions, [memory])
    return schema.Blame(versions=versions)


def _difference(before: schema.Version, after: schema.Version) -> schema.Difference:
    fields = [name for name in _COMPARED if getattr(before, name) != getattr(after, name)]
    old, new = (("" if side.op == "delete" else side.text).split() for side in (before, after))
    steps = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MAX_DIFFED_WORDS:
        steps = list(difflib.SequenceMatcher(None, old, new).get_opcodes())
    words = []
    for step, old_start, old_end, new_start, new_end in steps:
        gone, come = " ".join(old[old_start:old_end]), " ".join(new[new_start:new_end])
        words += [("same", gone)] if step == "equal" else [("removed", gone), ("added", come)]
    return schema.Difference(
        before=before,
        after=after,
        fields=fields + ["op"] * ((before.op == "delete") != (after.op == "delete")),
        words=[schema.Words(change=change, text=text) for change, text in words if text],
    )
