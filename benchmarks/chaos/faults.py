"""The faults. Each strikes while work is in flight, lets more traffic run into the damage, and then recovers."""

import asyncio
import random
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from chaos.backends import Backends
from chaos.cluster import FACT_LANE, TURN_LANE, Deployment, Process
from chaos.endpoint import Endpoint
from chaos.findings import Finding
from chaos.traffic import Traffic
from chaos.workload import Burst
from servers import Cluster

_SETTLE_SECONDS = 0.05  # for a commit that a worker sent just before it was frozen


@dataclass(frozen=True)
class Episode:
    """One occurrence of a fault, and the traffic around it."""

    name: str
    before: Sequence[Burst]
    during: Sequence[Burst]


class Faults:
    def __init__(
        self,
        deployment: Deployment,
        backends: Backends,
        model: Endpoint,
        traffic: Traffic,
        seconds: float,
        rng: random.Random,
    ) -> None:
        """Each share of the traffic is sent over at least `seconds`."""
        self.deployment, self.backends, self.traffic, self.random = deployment, backends, traffic, rng
        self._model, self._seconds = model, seconds
        self.findings: list[Finding] = []
        self.struck: list[tuple[str, int]] = []  # each fault, and the messages in flight in the worker that it met
        self.all: dict[str, Callable[[Episode], Awaitable[None]]] = {
            "kill -9 a turn lane worker": partial(self._kill, TURN_LANE),
            "kill -9 a fact lane worker": partial(self._kill, FACT_LANE),
            "pause a turn lane worker": partial(self._pause, TURN_LANE),
            "pause a fact lane worker": partial(self._pause, FACT_LANE),
            "add a worker and remove it": self._add_and_remove,
            "kill -9 and restart all of Kafka": partial(self._restart, backends.kafka),
            "kill -9 and restart all of Weaviate": partial(self._restart, backends.weaviate),
            "take the model away": self._take_the_model_away,
        }

    async def play(self, bursts: Sequence[Burst]) -> None:
        await self.traffic.play(bursts, self._seconds)

    async def _kill(self, stages: Sequence[str], episode: Episode) -> None:
        async with self.work_in_flight(stages, episode) as worker:
            worker.kill()
        await asyncio.gather(self.play(episode.during), self.deployment.start("worker", *stages))

    async def _pause(self, stages: Sequence[str], episode: Episode) -> None:
        """The worker wakes only after its peer has done its work and more, so whatever it then writes is late."""
        async with self.work_in_flight(stages, episode):
            await asyncio.gather(
                self.play(episode.during), asyncio.sleep(self.deployment.settings.kafka_session_timeout + 1)
            )
            await self.deployment.catch_up(stages)

    async def _add_and_remove(self, episode: Episode) -> None:
        added = await self.deployment.start("worker", *TURN_LANE, *FACT_LANE)
        async with self.work_in_flight(TURN_LANE, episode):
            added.terminate()
        if code := (await asyncio.gather(added.wait(), self.play(episode.during)))[0]:
            self.findings.append(Finding("run", added.output.stem, f"exited with {code} on SIGTERM"))

    async def _restart(self, cluster: Cluster, episode: Episode) -> None:
        async with self.work_in_flight(TURN_LANE, episode):
            cluster.stop(grace=0)
        await self.play(episode.during)
        await asyncio.to_thread(cluster.start)

    async def _take_the_model_away(self, episode: Episode) -> None:
        """The turn lane has to finish its work without the model."""
        async with self.work_in_flight(FACT_LANE, episode):
            await self._model.stop()
        await self.play(episode.during)
        await self.deployment.catch_up(TURN_LANE)
        await self._model.start()

    @asynccontextmanager
    async def work_in_flight(self, stages: Sequence[str], episode: Episode) -> AsyncIterator[Process]:
        """Sends traffic, and freezes a worker at a moment when it has processed messages but not committed them."""

        async def send_and_drain() -> None:
            await sending
            await self.traffic.finish()
            await self.deployment.catch_up(dict.fromkeys([*TURN_LANE, *stages]))

        sending = asyncio.ensure_future(self.play(episode.before))
        drained = asyncio.create_task(send_and_drain())
        await asyncio.sleep(self._seconds / 3)
        worker, in_flight = await self._freeze_one(stages, drained)
        self.struck.append((episode.name, in_flight))
        if not in_flight:
            self.findings.append(Finding("run", episode.name, "it struck no work in flight"))
        try:
            yield worker
        finally:
            worker.signal(signal.SIGCONT)
            await sending
            drained.cancel()

    async def _freeze_one(self, stages: Sequence[str], drained: asyncio.Task[None]) -> tuple[Process, int]:
        while True:
            worker = self.random.choice(self.deployment.workers(stages[0]))
            if await self.deployment.uncommitted(worker, stages) or drained.done():
                worker.signal(signal.SIGSTOP)
                await asyncio.sleep(_SETTLE_SECONDS)
                if (in_flight := await self.deployment.uncommitted(worker, stages)) or drained.done():
                    return worker, in_flight
                worker.signal(signal.SIGCONT)
            await asyncio.sleep(0.02)
