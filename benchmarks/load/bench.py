"""A fresh deployment for each scenario, so that none inherits another's backlog."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from chaos.cluster import Deployment, Servers, deploy
from chaos.endpoint import Endpoint
from load.arrivals import Arrivals, deal, open_arrivals
from load.script import QuotingScript
from memstream.log.topics import TURNS
from memstream.memory.turns import Turn

USERS = 200
PATIENCE = 90.0
_WARM_UP_TURNS = 60


@dataclass(frozen=True)
class Rig:
    deployment: Deployment
    servers: Servers
    arrivals: Arrivals
    turns: Iterator[Turn]
    model: Endpoint
    script: QuotingScript

    async def start(self, *workers: Sequence[str]) -> None:
        """Returns once a few turns have been through, and every stage has its partitions."""
        await asyncio.gather(*(self.deployment.start("worker", *stages) for stages in workers))
        await self.arrivals.pile_up(TURNS, self.turns, _WARM_UP_TURNS)
        lingering = {"summarizer", "backfill"}
        await self.deployment.settle([stage for stages in workers for stage in stages if stage not in lingering])

    @property
    def pids(self) -> dict[str, int]:
        servers = {"Kafka": self.servers.kafka.process, "Weaviate": self.servers.weaviate.process}
        workers = {"+".join(each.arguments[1:]): each.pid for each in self.deployment.processes}
        return workers | {name: process.pid for name, process in servers.items() if process}


@dataclass(frozen=True)
class Bench:
    servers: Servers
    folder: Path
    turns: Sequence[Turn]
    scale: float  # of every duration and backlog
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    @asynccontextmanager
    async def rig(self) -> AsyncIterator[Rig]:
        """With default settings, and a model that takes 1 s a call."""
        async with Endpoint(script := QuotingScript(), lambda: 1.0) as model:
            own = {"namespace": f"load{next(self._numbers)}", "llm_model": "scripted", "llm_base_url": model.url}
            async with (
                deploy(self.servers.settings | own, self.folder) as deployment,
                open_arrivals(deployment.log) as arrivals,
            ):
                yield Rig(deployment, self.servers, arrivals, deal(self.turns, USERS), model, script)
