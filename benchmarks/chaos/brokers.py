"""Moving Kafka's partition leaders, and waiting for its replicas."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from aiokafka.protocol.admin import AlterPartitionReassignmentsRequest

from servers import Cluster

Partitions = dict[tuple[str, int], dict[str, Any]]  # as the brokers describe them, by topic and number


async def wait_until_in_sync(kafka: Cluster) -> None:
    """Until then, the loss of one more broker would stop writes by design."""
    await _wait_until(kafka, lambda partitions: all(len(p["isr"]) == len(p["replicas"]) for p in partitions.values()))


async def move_leaders(kafka: Cluster) -> None:
    """Gives every partition another leader, with no broker stopping. The groups' coordinators move with them."""
    topics: dict[str, list[tuple[int, list[int], dict[int, bytes]]]] = {}
    async with _admin(kafka) as admin:
        for (topic, number), partition in (before := await _partitions(admin)).items():
            followers = [broker for broker in partition["replicas"] if broker != partition["leader"]]
            topics.setdefault(topic, []).append((number, [*followers, partition["leader"]], {}))
        request = AlterPartitionReassignmentsRequest(30_000, [(name, each, {}) for name, each in topics.items()], {})
        reply = await admin._send_request(request)
    if reply.error_code or any(code for _, partitions, _ in reply.responses for _, code, *_ in partitions):
        raise RuntimeError(f"Kafka did not reorder the replicas: {reply}")
    await _wait_until(kafka, lambda now: all(now[key]["leader"] != each["leader"] for key, each in before.items()))


async def _wait_until(kafka: Cluster, holds: Callable[[Partitions], bool]) -> None:
    while True:
        with suppress(KafkaError, OSError):
            async with _admin(kafka) as admin:
                while not holds(await _partitions(admin)):
                    await asyncio.sleep(0.2)
                return
        await asyncio.sleep(0.2)


async def _partitions(admin: AIOKafkaAdminClient) -> Partitions:
    topics = await admin.describe_topics()
    return {(topic["topic"], each["partition"]): each for topic in topics for each in topic["partitions"]}


@asynccontextmanager
async def _admin(kafka: Cluster) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(bootstrap_servers=kafka.settings["kafka"])
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()
