"""Reporting a process's usage counts. They go through `commands`, so a replay restores them with everything else."""

import asyncio
from contextlib import suppress

from memstream.errors import Unavailable
from memstream.log.base import Log, addressed
from memstream.log.topics import COMMANDS
from memstream.memory.ids import digest, usage_owner
from memstream.memory.messages import Command
from memstream.memory.tags import Tags
from memstream.memory.wire import hashed_owner
from memstream.store.base import Store
from memstream.store.reader import find_all
from memstream.telemetry.meter import Meter

SETTLE_SECONDS = 2.0


async def report_usage(log: Log, meter: Meter, seconds: float) -> None:
    reports = meter.unreported()
    commands = (
        Command(
            id=digest(draft.id, draft.version),
            **hashed_owner(tenant, usage_owner(tenant)),
            actor="api",
            drafts=(draft,),
        )
        for tenant, draft in reports
    )
    with suppress(Unavailable, TimeoutError):
        if reports:
            async with asyncio.timeout(seconds):
                await log.publish([addressed(COMMANDS, command) for command in commands])
        meter.mark_reported(reports)


async def settle_usage(log: Log, store: Store, meter: Meter) -> None:
    """Reports while this process's committer still runs, so that a deployment at rest stops with nothing queued."""
    due = meter.unreported()
    tags, versions = [Tags(usage_owner(tenant)).id(draft.id) for tenant, draft in due], {draft.cite for _, draft in due}
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(SETTLE_SECONDS):
            await report_usage(log, meter, SETTLE_SECONDS)
            while versions - {record.cite for record in await find_all(store, tags)}:
                await asyncio.sleep(0.02)


async def keep_reporting_usage(log: Log, meter: Meter, interval: float) -> None:
    while True:
        await asyncio.sleep(interval)
        await report_usage(log, meter, interval)
