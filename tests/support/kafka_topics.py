"""What an operator or another producer does to a deployment's topics."""

from contextlib import asynccontextmanager

import orjson
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete

from support.client import eventually


@asynccontextmanager
async def admin_of(settings):
    client = AIOKafkaAdminClient(bootstrap_servers=settings["kafka"])
    await client.start()
    try:
        yield client
    finally:
        await client.close()


async def recreate(settings, *topics, partitions=None):
    names = {f"{settings['namespace']}.{topic}" for topic in topics}
    async with admin_of(settings) as admin:

        async def listed():
            return names & set(await admin.list_topics())

        async def are_gone():
            return not await listed()

        async def are_back():
            return await listed() == names

        await admin.delete_topics(list(names))
        await eventually(are_gone)
        await admin.create_topics([NewTopic(name, partitions or settings["partitions"], 1) for name in names])
        await eventually(are_back)


async def expire(settings, topic, ends):
    """Removes the messages below these offsets, as retention does."""
    name = f"{settings['namespace']}.{topic}"
    async with admin_of(settings) as admin:
        await admin.delete_records({TopicPartition(name, number): RecordsToDelete(end) for number, end in ends.items()})


async def produce(settings, *turns, partition=0):
    """Sends turns straight to Kafka, so that they get default event ids."""
    async with AIOKafkaProducer(bootstrap_servers=settings["kafka"], acks="all") as producer:
        for turn in turns:
            await producer.send_and_wait(f"{settings['namespace']}.turns", orjson.dumps(turn), partition=partition)
