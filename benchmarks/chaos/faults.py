"""The faults. Each strikes, lets `meanwhile` send traffic into the damage, and then puts things back."""

import asyncio
import random
import signal
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from chaos.cluster import FACT_LANE, TURN_LANE, Deployment, Servers
from chaos.endpoint import Endpoint
from chaos.findings import Finding
from servers import Server

Meanwhile = Callable[[], Awaitable[None]]
Fault = Callable[[Meanwhile], Awaitable[None]]


class Faults:
    def __init__(self, deployment: Deployment, servers: Servers, model: Endpoint, rng: random.Random) -> None:
        self._deployment, self._model, self._random = deployment, model, rng
        self.findings: list[Finding] = []
        self.all: dict[str, Fault] = {
            "kill -9 a turn lane worker": partial(self._kill, TURN_LANE),
            "kill -9 a fact lane worker": partial(self._kill, FACT_LANE),
            "pause a turn lane worker": partial(self._pause, TURN_LANE),
            "pause a fact lane worker": partial(self._pause, FACT_LANE),
            "add a worker and remove it": self._add_and_remove,
            "kill -9 and restart the broker": partial(self._restart, servers.kafka),
            "kill -9 and restart the store": partial(self._restart, servers.weaviate),
            "take the model away": self._take_the_model_away,
        }

    async def _kill(self, stages: Sequence[str], meanwhile: Meanwhile) -> None:
        self._random.choice(self._deployment.workers(stages[0])).kill()
        await asyncio.gather(meanwhile(), self._deployment.start("worker", *stages))

    async def _pause(self, stages: Sequence[str], meanwhile: Meanwhile) -> None:
        """It wakes only when its peer has done its work, and more: whatever it then writes is late."""
        worker = self._random.choice(self._deployment.workers(stages[0]))
        worker.signal(signal.SIGSTOP)
        await asyncio.gather(meanwhile(), asyncio.sleep(self._deployment.settings.kafka_session_timeout + 1))
        await self._deployment.catch_up(stages)
        worker.signal(signal.SIGCONT)

    async def _add_and_remove(self, meanwhile: Meanwhile) -> None:
        worker = await self._deployment.start("worker", *TURN_LANE, *FACT_LANE)
        await meanwhile()
        if code := await worker.stop():
            self.findings.append(Finding("run", worker.output.stem, f"exited with {code} on SIGTERM"))

    async def _restart(self, server: Server, meanwhile: Meanwhile) -> None:
        server.stop(grace=0)
        await meanwhile()
        await asyncio.to_thread(server.start)

    async def _take_the_model_away(self, meanwhile: Meanwhile) -> None:
        """The turn lane has to finish its work without it."""
        await self._model.stop()
        await meanwhile()
        await self._deployment.catch_up(TURN_LANE)
        await self._model.start()
