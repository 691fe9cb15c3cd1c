"""The command by which the log itself records its generations, for a store that is empty or older than they are."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import UTC, datetime

from memstream.errors import Unavailable
from memstream.log.base import Log, addressed
from memstream.log.topics import COMMANDS
from memstream.memory.ids import digest
from memstream.memory.messages import Command
from memstream.memory.records import WatermarkDraft, only
from memstream.memory.wire import decode, hashed_owner
from memstream.store.manifest import Manifest

GENERATIONS = digest("generations")  # an owner that is on no roster
REPEAT_SECONDS = 6 * 3600


async def publish_marker(log: Log, manifest: Manifest) -> None:
    """It goes to partition 0, which every generation has."""
    fields = manifest.model_dump(mode="json", include={"log", "partitions", "topics"})
    draft = WatermarkDraft(
        kind="watermark", id=GENERATIONS, actor="committer", timestamp=datetime.now(UTC), metadata=fields
    )
    id = digest(GENERATIONS, manifest.base)
    command = Command(id=id, **hashed_owner("", GENERATIONS), actor="committer", drafts=(draft,))
    await log.publish([replace(addressed(COMMANDS, command), partition=0)])


async def keep_marking(log: Log, manifest: Manifest) -> None:
    """Repeats the marker, so that retention never removes the last one."""
    while True:
        with suppress(Unavailable):
            await publish_marker(log, manifest)
        await asyncio.sleep(REPEAT_SECONDS)


async def with_marked_generations(log: Log, manifest: Manifest, actual: Manifest, start: int = 0) -> Manifest:
    """The manifest with the latest generations that are marked from this offset on. `actual` describes the log."""
    first, end = await log.bounds(COMMANDS)
    async with aclosing(log.read(COMMANDS, {0: max(start, first[0])}, {0: end[0]})) as messages:
        async for message in messages:
            if message.key == GENERATIONS.encode():
                [draft] = only(WatermarkDraft, decode(Command, message.value).drafts)
                marked = Manifest.model_validate(manifest.model_dump() | draft.metadata)
                if marked.base > manifest.base and (marked.log, marked.commands.id) == (actual.log, actual.commands.id):
                    manifest = marked
    return manifest
