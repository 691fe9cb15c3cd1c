"""How long a stage's batches wait out a failure. One outage stalls every user's batch, so they share the waiting."""

import asyncio
import random
from collections import Counter, defaultdict, deque
from contextlib import suppress

FIRST_DELAY = 0.2
MAX_DELAY = 15.0
WOKEN_BY_A_SUCCESS = 2  # so retries double while they succeed, and stop growing against a rate limit


class Backoff:
    def __init__(self) -> None:
        self.waiting_on: Counter[str] = Counter()  # why batches are stalled right now
        self._sleepers: defaultdict[str, deque[asyncio.Event]] = defaultdict(deque)

    async def wait(self, reason: str, failures: int, at_least: float = 0.0) -> None:
        """The delay grows with the number of batches that wait for this reason, so that retries cannot use all CPU."""
        self.waiting_on[reason] += 1
        try:
            delay = FIRST_DELAY * max(2 ** min(failures - 1, 16), self.waiting_on[reason])
            await asyncio.sleep(at_least)
            await self._sleep(reason, min(delay, MAX_DELAY) * random.uniform(0.5, 1))
        finally:
            self.waiting_on -= Counter([reason])

    def passed(self, reason: str) -> None:
        """Wakes some of the batches that wait for this reason, after one of them has succeeded."""
        for _ in range(WOKEN_BY_A_SUCCESS):
            if sleepers := self._sleepers.get(reason):
                sleepers.popleft().set()

    async def _sleep(self, reason: str, seconds: float) -> None:
        self._sleepers[reason].append(woken := asyncio.Event())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await woken.wait()
        finally:
            if not woken.is_set():
                self._sleepers[reason].remove(woken)
            if not self._sleepers[reason]:
                del self._sleepers[reason]
