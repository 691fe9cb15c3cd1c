"""What a cluster's administrator does to topics, through librdkafka."""

import asyncio

from confluent_kafka import admin

from memstream.log.kafka.client import qualified
from support.client import eventually


def client(settings):
    return admin.AdminClient({"bootstrap.servers": settings.kafka})


async def results(futures):
    return await asyncio.to_thread(lambda: [future.result() for future in futures.values()])


async def config_of(settings, topic):
    kafka = client(settings)
    [found] = await results(kafka.describe_configs([admin.ConfigResource("TOPIC", qualified(settings, topic))]))
    return {name: entry.value for name, entry in found.items()}


async def create_topics(settings, topics, config, copies=1):
    kafka, names = client(settings), {qualified(settings, topic) for topic in topics}
    await results(kafka.create_topics([admin.NewTopic(name, 1, copies, config=config) for name in names]))
    await eventually(lambda: names <= kafka.list_topics(timeout=30).topics.keys())


async def set_cap(settings, topic, size):
    entry = admin.ConfigEntry("max.message.bytes", str(size), incremental_operation=admin.AlterConfigOpType.SET)
    kafka, resource = client(settings), admin.ConfigResource("TOPIC", qualified(settings, topic))
    resource.add_incremental_config(entry)
    await results(kafka.incremental_alter_configs([resource]))

    async def the_broker_knows():
        return (await config_of(settings, topic))["max.message.bytes"] == str(size)

    await eventually(the_broker_knows)


async def read_all(log, topic):
    return [message async for message in log.read(topic, *await log.bounds(topic))]
