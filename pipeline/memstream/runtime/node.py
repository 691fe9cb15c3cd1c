"""One process's share of the pipeline: its seams, the change feed and some stages."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from memstream.errors import Unavailable
from memstream.log.base import Log
from memstream.log.feed import Feed
from memstream.log.generations import with_generations
from memstream.log.notices import Notices
from memstream.log.topics import CHANGES
from memstream.migrations.reindexing import keep_reindexing
from memstream.models.base import Embedder, LanguageModel
from memstream.models.open import open_language_model
from memstream.recovery.backends import open_backends, retention_ms
from memstream.recovery.checked_log import checked_log
from memstream.recovery.checked_store import checked_store
from memstream.recovery.failed_writes import FailedWrites
from memstream.recovery.markers import keep_marking
from memstream.recovery.repairing import keep_repairing
from memstream.recovery.store_check import StoreCheck
from memstream.runtime.backlog import FACT_LANE, TURN_LANE, Backlog
from memstream.runtime.policy_model import PolicyModel
from memstream.runtime.runner import Runner
from memstream.runtime.source_topics import MAPPER, SourceTopics
from memstream.runtime.topology import EVERYTHING, NOTIFIER, STAGES, SWEEPER
from memstream.runtime.usage import keep_reporting_usage, report_usage, settle_usage
from memstream.settings import Settings
from memstream.stages.base import Resources, Stage
from memstream.stages.retention.sweeper import keep_sweeping
from memstream.store.base import Store
from memstream.store.policies import Policies
from memstream.telemetry.meter import Meter

READY_DEADLINE = 3.0
COMPACT_SECONDS = 2.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Node:
    settings: Settings
    log: Log
    store: Store
    embedder: Embedder
    feed: Feed
    store_check: StoreCheck
    runners: list[Runner[Any]]
    backlog: Backlog
    resources: Resources
    stages: Mapping[str, Stage]  # all that the settings define, wherever they run
    policies: Policies
    sources: SourceTopics
    notices: Notices
    compaction_problems: list[str] = field(default_factory=list)

    async def check_store(self) -> None:
        """All that a replica needs to be ready. Without the log it takes no writes, but still answers searches."""
        try:
            async with asyncio.timeout(READY_DEADLINE):
                await self.store_check.check()
        except TimeoutError:
            raise Unavailable("the store does not answer") from None

    async def compact(self) -> None:
        """Removes the last copies of erased bytes from the embedded files. A failure shows in the health report."""
        try:
            await self.log.compact()
            await self.store.compact()
        except Unavailable as error:
            problem = f"erased data is hidden, but its bytes are still on the disk: {error}"
            if problem not in self.compaction_problems:
                logger.error("%s", problem)
            self.compaction_problems[:] = [problem]
            raise Unavailable(problem) from error
        self.compaction_problems.clear()

    def stalls(self) -> dict[str, list[str]]:
        """The failures that each stage is waiting out: here or, for one that runs elsewhere, as it last committed."""
        found = {stage: lag.stalls for stage, lag in self.backlog.lags.items() if lag.is_known}
        found |= {runner.name: runner.waiting_on for runner in self.runners}
        found["compaction"] = set(self.compaction_problems)
        return {stage: sorted(reasons) for stage, reasons in found.items() if reasons}

    def stall_of(self, tenant: str, stages: Iterable[str]) -> str | None:
        """Why the first of these stages that holds this tenant's work up does so."""
        runners: dict[str, Runner[Any]] = {runner.name: runner for runner in self.runners}
        for stage in stages:
            committed = (each.reason for each in self.backlog.lags[stage].waiting(tenant))
            reasons = [runners[stage].stall_of(tenant)] if stage in runners else committed
            if reason := next(filter(None, reasons), None):
                return f"the {stage} waits: {reason}"
        return None

    def stuck(self) -> list[str]:
        """The stages that have work, make no progress and are waiting out no known failure. A restart may help."""
        return [
            runner.name
            for runner in self.runners
            if (lag := self.backlog.lags[runner.name]).is_known and runner.is_stuck(lag.ages)
        ]


@asynccontextmanager
async def run_node(
    settings: Settings, stages: Iterable[str] = EVERYTHING, serves: bool = True, model: LanguageModel | None = None
) -> AsyncIterator[Node]:
    """The stages run for as long as the block does. If one of them dies, the block is cancelled and it raises.

    A `model` is used in place of the one that the settings name.
    """
    meter = Meter(settings.metric_tenants)
    async with (
        open_backends(settings) as backends,
        nullcontext(model) if model else open_language_model(settings, meter) as model,
    ):
        manifest, names, timing = await backends.prepare(), dict.fromkeys(stages), settings.timing
        commits = "committer" in names
        store_check = StoreCheck(backends.store, backends.log, backends.control, manifest, timing.store_check)
        failed_writes = FailedWrites()
        store = checked_store(backends.store, store_check, failed_writes, commits=commits)
        unbased = checked_log(backends.log, store_check, timing)
        log = with_generations(unbased, manifest.topics)
        feed = Feed(log, (await log.bounds(CHANGES))[1], timing)
        sources, policies = SourceTopics(settings, backends.control), Policies(store, timing.lease)
        mappers = await sources.stages(are_needed=MAPPER in names)
        defined = STAGES | mappers | (NOTIFIER if settings.events else {})
        own = {name: stage for name, stage in defined.items() if name.partition(".")[0] in names}
        watched = [*own, *(TURN_LANE | FACT_LANE if "backfill" in names else ())]
        reads = {name: stage.reads for name, stage in defined.items()}
        backlog = Backlog(unbased, manifest.topics, reads, watched, await retention_ms(settings), timing.backlog_poll)
        await backlog.refresh()  # before a consumer moves past whatever retention has deleted
        wait_for_headroom = partial(backlog.wait_for_headroom, settings.gather_seconds)
        model = model and PolicyModel(model, policies, store, meter, timing.usage)
        resources = Resources(
            store, backends.embedder, model, feed.submit, settings, log, wait_for_headroom, policies.of, meter
        )
        runners = [Runner[Any](name, stage, log, resources, store_check.check) for name, stage in own.items()]
        node = Node(
            settings,
            log,
            store,
            backends.embedder,
            feed,
            store_check,
            runners,
            backlog,
            resources,
            defined,
            policies,
            sources,
            Notices(log),
        )
        jobs = [backlog.run(), _keep_compacting(node), store_check.keep_reading_store()]
        jobs += [keep_repairing(backends, store_check, commits=commits)]
        jobs += [failed_writes.keep_checking(checked_store(backends.store, store_check, failed_writes, commits=False))]
        jobs += [keep_reporting_usage(log, meter, timing.usage), node.notices.run()]
        jobs += (
            [sources.keep_checking({each.reads for each in mappers.values()})] if mappers and MAPPER in names else []
        )
        jobs += [store_check.keep_reading_log()] if settings.kafka else []
        jobs += [keep_marking(log, manifest)] if commits and manifest.base else []
        upkeep = [asyncio.create_task(job) for job in jobs]
        if serves or SWEEPER in names or any(stage.processor.submits for stage in own.values()):
            upkeep.append(asyncio.create_task(feed.run()))
        running = [asyncio.create_task(runner.run()) for runner in runners]
        if SWEEPER in names:
            running += [
                asyncio.create_task(job(resources, store_check.check)) for job in (keep_sweeping, keep_reindexing)
            ]
        try:
            async with asyncio.TaskGroup() as group:
                watchdog = group.create_task(_first_failure([*upkeep, *running]))
                yield node
                watchdog.cancel()
        except BaseExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            if commits:
                await settle_usage(log, store, meter)
            await _stop(running)  # before the feed, on which a draining resolver still waits
            await report_usage(log, meter, timing.drain)
            await _stop(upkeep)
            await policies.close()
            with suppress(Unavailable):
                await node.compact()


async def _keep_compacting(node: Node) -> None:
    """For deleted messages and expired records, for which no call waits."""
    while True:
        with suppress(Unavailable):
            await node.compact()
        await asyncio.sleep(COMPACT_SECONDS)


async def _first_failure(tasks: list[asyncio.Task[None]]) -> None:
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    done.pop().result()


async def _stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
