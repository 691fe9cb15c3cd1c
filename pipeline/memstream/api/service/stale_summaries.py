"""Notifies the summarizer of summaries that were already stale when a user was loaded.

Summaries from an earlier format or an import can go stale without a change that it could react to.
"""

from contextlib import suppress

from memstream.errors import Unavailable
from memstream.log.base import Log
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.stages.summaries.summarizer import staleness_notice

MAX_REMEMBERED = 10_000


class StaleSummaryNotifier:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._sent: dict[str, int] = {}  # owner → last seq notified; a user may be reloaded for every search

    async def send(self, owner: str, memory: WorkingSet) -> None:
        if self._sent.get(owner) == memory.last_seq or not memory.beliefs.memories:
            return
        if not memory.summaries.concealed and not (
            memory.beliefs.outdated_mentions and memory.summaries.stale(memory.beliefs)
        ):
            return
        if len(self._sent) >= MAX_REMEMBERED:
            self._sent.clear()
        with suppress(Unavailable):  # the summaries stay withheld, and the next load tries again
            await self._log.publish([staleness_notice(next(iter(memory.beliefs.memories.values())).latest)])
            self._sent[owner] = memory.last_seq
