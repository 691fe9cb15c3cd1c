"""Kafka and Weaviate for one run: one node of each, or three."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import servers
from servers import Cluster

# A partition's first replica takes over within a second, when it returns and when the replicas are reordered.
_PROMPT_ELECTIONS = {"leader.imbalance.check.interval.seconds": "1"}


@dataclass(frozen=True)
class Backends:
    kafka: Cluster
    weaviate: Cluster

    @property
    def settings(self) -> dict[str, Any]:
        return self.kafka.settings | self.weaviate.settings


def _define(folder: Path, replicated: bool) -> Backends:
    if replicated:
        kafka = servers.kafka_cluster(folder / "kafka", overrides=_PROMPT_ELECTIONS)
        return Backends(kafka, servers.weaviate_cluster(folder / "weaviate"))
    ports = servers.free_ports(8)
    nodes = servers.kafka(folder / "kafka", ports[0], ports[1]), servers.weaviate(folder / "weaviate", ports[2:])
    return Backends(*(Cluster([node], node.settings) for node in nodes))


@asynccontextmanager
async def start_backends(folder: Path, replicated: bool) -> AsyncIterator[Backends]:
    both = _define(folder, replicated)
    try:
        await asyncio.gather(asyncio.to_thread(both.kafka.start), asyncio.to_thread(both.weaviate.start))
        yield both
    finally:
        both.kafka.stop(grace=0)
        both.weaviate.stop(grace=0)
