"""The faults. Each strikes while work is in flight, lets more traffic run into the damage, and then recovers."""

import asyncio
import random
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from chaos.cluster import FACT_LANE, TURN_LANE, Deployment, Process, Servers
from chaos.endpoint import Endpoint
from chaos.findings import Finding
from servers import Server

_SETTLE_SECONDS = 0.05  # for a commit that a worker sent just before it was frozen


@dataclass(frozen=True)
class Episode:
    """One occurrence of a fault, and the traffic around it."""

    name: str
    before: Callable[[], Awaitable[None]]
    during: Callable[[], Awaitable[None]]
    lead_seconds: float  # of traffic before the fault may strike


class Faults:
    def __init__(self, deployment: Deployment, servers: Servers, model: Endpoint, rng: random.Random) -> None:
        self._deployment, self._model, self._random = deployment, model, rng
        self.findings: list[Finding] = []
        self.struck: list[tuple[str, int]] = []  # each fault, and the messages in flight in the worker that it met
        self.all: dict[str, Callable[[Episode], Awaitable[None]]] = {
            "kill -9 a turn lane worker": partial(self._kill, TURN_LANE),
            "kill -9 a fact lane worker": partial(self._kill, FACT_LANE),
            "pause a turn lane worker": partial(self._pause, TURN_LANE),
            "pause a fact lane worker": partial(self._pause, FACT_LANE),
            "add a worker and remove it": self._add_and_remove,
            "kill -9 and restart the broker": partial(self._restart, servers.kafka),
            "kill -9 and restart the store": partial(self._restart, servers.weaviate),
            "take the model away": self._take_the_model_away,
        }

    async def _kill(self, stages: Sequence[str], episode: Episode) -> None:
        async with self._work_in_flight(stages, episode) as worker:
            worker.kill()
        await asyncio.gather(episode.during(), self._deployment.start("worker", *stages))

    async def _pause(self, stages: Sequence[str], episode: Episode) -> None:
        """The worker wakes only after its peer has done its work and more, so whatever it then writes is late."""
        async with self._work_in_flight(stages, episode):
            await asyncio.gather(episode.during(), asyncio.sleep(self._deployment.settings.kafka_session_timeout + 1))
            await self._deployment.catch_up(stages)

    async def _add_and_remove(self, episode: Episode) -> None:
        added = await self._deployment.start("worker", *TURN_LANE, *FACT_LANE)
        async with self._work_in_flight(TURN_LANE, episode):
            added.terminate()
        if code := (await asyncio.gather(added.wait(), episode.during()))[0]:
            self.findings.append(Finding("run", added.output.stem, f"exited with {code} on SIGTERM"))

    async def _restart(self, server: Server, episode: Episode) -> None:
        async with self._work_in_flight(TURN_LANE, episode):
            server.stop(grace=0)
        await episode.during()
        await asyncio.to_thread(server.start)

    async def _take_the_model_away(self, episode: Episode) -> None:
        """The turn lane has to finish its work without the model."""
        async with self._work_in_flight(FACT_LANE, episode):
            await self._model.stop()
        await episode.during()
        await self._deployment.catch_up(TURN_LANE)
        await self._model.start()

    @asynccontextmanager
    async def _work_in_flight(self, stages: Sequence[str], episode: Episode) -> AsyncIterator[Process]:
        """Sends traffic, and freezes a worker at a moment when it has processed messages but not committed them."""

        async def send_and_drain() -> None:
            await sending
            await self._deployment.catch_up(dict.fromkeys([*TURN_LANE, *stages]))

        sending = asyncio.ensure_future(episode.before())
        drained = asyncio.create_task(send_and_drain())
        await asyncio.sleep(episode.lead_seconds)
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
            worker = self._random.choice(self._deployment.workers(stages[0]))
            if await self._deployment.uncommitted(worker, stages) or drained.done():
                worker.signal(signal.SIGSTOP)
                await asyncio.sleep(_SETTLE_SECONDS)
                if (in_flight := await self._deployment.uncommitted(worker, stages)) or drained.done():
                    return worker, in_flight
                worker.signal(signal.SIGCONT)
            await asyncio.sleep(0.02)
