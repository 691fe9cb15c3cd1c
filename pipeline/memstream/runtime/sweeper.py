"""Retention and capacity. They go through `commands`, as erasures that spare the facts drawn from a turn."""

import asyncio
import logging
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from memstream.batching import chunks
from memstream.errors import Unavailable
from memstream.memory.lifecycle import is_protected, last_said, over_capacity
from memstream.memory.messages import Command
from memstream.memory.records import Record
from memstream.memory.tags import EVERY_OWNER
from memstream.memory.values import Erasure
from memstream.memory.wire import hashed_owner
from memstream.settings import Settings
from memstream.stages.base import Resources
from memstream.store.queries import all_memories, roster, unfinished_turns
from memstream.store.reader import Reader, open_reader

MAX_TARGETS = 1000  # of one command

logger = logging.getLogger(__name__)


async def keep_sweeping(resources: Resources, ready: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(
            min(resources.settings.sweep_interval, 60)
        )  # soon after a start, or restarts could prevent it
        try:
            await ready()
            if removed := await sweep(resources, datetime.now(UTC)):
                logger.info("retention removed %d turns, facts and other records", removed)
        except Unavailable as error:
            logger.warning("the sweep is put off: %s", error)
        else:
            await asyncio.sleep(max(resources.settings.sweep_interval - 60, 0))


async def sweep(resources: Resources, now: datetime) -> int:
    """Returns how many ids were removed."""
    removed = 0
    if not (resources.settings.retain or resources.settings.capacity):
        return removed
    async for user in roster(resources.store, EVERY_OWNER):
        due = await _due(await open_reader(resources.store, user.owner), resources.settings, now)
        ids = list(due)
        for chunk in chunks(ids, MAX_TARGETS):
            targets = tuple(chunk)
            command = Command(
                id=uuid.uuid4().hex,
                **hashed_owner(user.tenant, user.owner),
                actor="sweeper",
                reads={id: due[id] for id in targets},
                erasure=Erasure(scope="expired", targets=targets),
            )
            removed += len(targets) * ((await resources.submit(command)).outcome == "applied")
    return removed


async def _due(reader: Reader, settings: Settings, now: datetime) -> dict[str, int]:
    """The ids to remove, each with its latest version, so that the committer skips one that changes meanwhile."""
    oldest = {kind: now - timedelta(days=min(days, 100_000)) for kind, days in settings.retention_days().items()}
    due: dict[str, int] = {}
    uses: defaultdict[str, list[datetime]] = defaultdict(list)
    tags = [reader.tags.kind(kind) for kind in {"trace", *oldest} - {"fact"}]
    async for page in reader.pages(*tags, *([reader.tags.memory()] if oldest.keys() & {"turn", "summary"} else [])):
        for record in page:
            if record.kind != "fact" and record.timestamp < oldest.get(record.kind, record.timestamp):
                due[record.id] = record.version
            elif record.kind in oldest:
                due.pop(record.id, None)
            for cited in record.cites if record.kind == "trace" else ():
                uses[cited.id].append(record.timestamp)
        for id in await _awaiting_facts(reader, [each for each in page if each.id in due], oldest):
            del due[id]
    if "fact" not in oldest and not settings.capacity:
        return due
    memories = {memory.id: memory for memory in await all_memories(reader)}
    aged = {
        id
        for id, each in memories.items()
        if "fact" in oldest and last_said(each) < oldest["fact"] and not is_protected(each)
    }
    kept = [memory for id, memory in memories.items() if id not in aged]
    evicted = over_capacity(kept, uses, settings.capacity, now) if settings.capacity else []
    return due | {id: memories[id].head for id in [*sorted(aged), *evicted]}


async def _awaiting_facts(reader: Reader, records: list[Record], oldest: dict[str, datetime]) -> set[str]:
    """A turn that arrives old is kept until it is resolved, or until its retention has passed since it arrived."""
    turns = [r for r in records if r.kind == "turn" and r.can_state_facts and r.recorded_at >= oldest["turn"]]
    refs = await unfinished_turns(reader.store, reader.owner, "resolver", [turn.ref for turn in turns]) if turns else []
    unresolved = {ref.event_id for ref in refs}
    return {turn.id for turn in turns if turn.sources[0] in unresolved}
