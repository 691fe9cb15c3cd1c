"""One process's share of the pipeline: its seams, the change feed and some stages."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from memstream.errors import Unavailable
from memstream.log.base import Log
from memstream.log.feed import Feed
from memstream.log.topics import CHANGES
from memstream.models.base import Embedder
from memstream.models.open import open_language_model
from memstream.runtime.runner import Runner
from memstream.runtime.seams import open_seams
from memstream.runtime.stamp import Gate
from memstream.runtime.topology import STAGES
from memstream.settings import Settings
from memstream.stages.base import Tools
from memstream.store.base import Store

READY_DEADLINE = 3.0


@dataclass(frozen=True)
class Node:
    settings: Settings
    log: Log
    store: Store
    embedder: Embedder
    feed: Feed
    gate: Gate
    runners: list[Runner[Any]]

    async def check_ready(self) -> None:
        try:
            async with asyncio.timeout(READY_DEADLINE):
                await self.gate.check()
                await self.log.bounds(CHANGES)
        except TimeoutError:
            raise Unavailable("the log or the store does not answer") from None


@asynccontextmanager
async def run_node(settings: Settings, stages: Iterable[str] = STAGES) -> AsyncIterator[Node]:
    """The stages run for as long as the block does. If one of them dies, the block is cancelled and it raises."""
    async with open_seams(settings) as seams, open_language_model(settings) as model:
        await seams.prepare()
        feed = Feed(seams.log, (await seams.log.bounds(CHANGES))[1])
        gate = Gate(seams.store)
        tools = Tools(seams.store, seams.embedder, model, feed.submit)
        runners = [Runner(STAGES[name], seams.log, tools, gate.check) for name in dict.fromkeys(stages)]
        following = asyncio.create_task(feed.run())
        running = [asyncio.create_task(runner.run(settings.summary_delay)) for runner in runners]
        try:
            async with asyncio.TaskGroup() as group:
                watchdog = group.create_task(_first_failure([following, *running]))
                yield Node(settings, seams.log, seams.store, seams.embedder, feed, gate, runners)
                watchdog.cancel()
        except BaseExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            await _stop(running)  # before the feed, on which a draining resolver still waits
            await _stop([following])


async def _first_failure(tasks: list[asyncio.Task[None]]) -> None:
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    done.pop().result()


async def _stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
