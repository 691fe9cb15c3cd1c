"""All that one namespace holds in Kafka and Weaviate, as JSON, and back. None of Memstream's code converts it.

Topics, groups and collections are named without the namespace, so a dump can be loaded under any.
"""

import json
from contextlib import asynccontextmanager

import httpx
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from memstream.log.kafka.control import open_kafka_control
from memstream.settings import Settings
from support.client import eventually

_SET_ON_THE_TOPIC = 1  # a source of configuration
# A dump's records must not expire, however old it gets.
_KEPT = {"retention.ms": "-1"}
_TIMES_AS_GIVEN = {"message.timestamp.type": "CreateTime", "message.timestamp.after.max.ms": str(2**63 - 1)}


async def dump(settings):
    async with _admin(settings) as admin:
        return {
            "cluster_id": (await admin.describe_cluster())["cluster_id"],
            "topics": await _dump_topics(settings, admin),
            "groups": await _dump_groups(settings, admin),
            "collections": await _dump_collections(settings),
        }


async def load(dumped, settings):
    """Each record gets its offset and its time again. Only Kafka's ids in the store's stamp are changed."""
    async with _admin(settings) as admin:
        await _load_topics(dumped["topics"], settings, admin)
        cluster_id = (await admin.describe_cluster())["cluster_id"]
    await _load_groups(dumped["groups"], settings)
    stamp = json.dumps(dumped["collections"]["stamp"]).replace(dumped["cluster_id"], cluster_id)
    recorded = json.loads(dumped["collections"]["stamp"]["objects"][0]["properties"]["body"])
    async with open_kafka_control(Settings(kafka=settings["kafka"], namespace=settings["namespace"])) as control:
        topic_ids = await control.topic_ids()
    for name, topic in recorded.get("topics", {}).items():
        stamp = stamp.replace(topic["id"], topic_ids[name])
    await _load_collections(dumped["collections"] | {"stamp": json.loads(stamp)}, settings)


async def drop_collections(settings):
    async with _weaviate(settings) as http:
        for name in _own(await _schemas(http), _collection_prefix(settings)):
            (await http.delete(f"/schema/{name}")).raise_for_status()


def queued(dumped, group, topic):
    """How many records the group had not finished."""
    committed = {partition: offset for name, partition, offset in dumped["groups"].get(group, []) if name == topic}
    return sum(each["offset"] >= committed.get(each["partition"], 0) for each in dumped["topics"][topic]["records"])


@asynccontextmanager
async def _admin(settings):
    admin = AIOKafkaAdminClient(bootstrap_servers=settings["kafka"])
    await admin.start()
    try:
        yield admin
    finally:
        await admin.close()


def _weaviate(settings):
    headers = {"Authorization": f"Bearer {settings['weaviate_api_key']}"}
    return httpx.AsyncClient(base_url=f"{settings['weaviate']}/v1", headers=headers, timeout=120, trust_env=False)


def _collection_prefix(settings):
    return f"{settings['namespace'].capitalize()}_"


async def _schemas(http):
    return {each["class"]: each for each in (await http.get("/schema")).raise_for_status().json()["classes"]}


def _own(names, prefix):
    return {name: name.removeprefix(prefix) for name in sorted(names) if name.startswith(prefix)}


async def _dump_topics(settings, admin):
    topics = {}
    for name, short in _own(await admin.list_topics(), f"{settings['namespace']}.").items():
        [described] = await admin.describe_topics([name])
        [reply] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
        config = {key: value for key, value, _, source, *_ in reply.resources[0][-1] if source == _SET_ON_THE_TOPIC}
        count = len(described["partitions"])
        topics[short] = {"partitions": count, "config": config, "records": await _read(settings, name, count)}
    return topics


async def _read(settings, topic, partition_count):
    records = []
    async with AIOKafkaConsumer(bootstrap_servers=settings["kafka"], auto_offset_reset="earliest") as consumer:
        for partition in (TopicPartition(topic, number) for number in range(partition_count)):
            consumer.assign([partition])
            end = (await consumer.end_offsets([partition]))[partition]
            while await consumer.position(partition) < end:
                records.append(await consumer.getone())
    return [
        {
            "partition": each.partition,
            "offset": each.offset,
            "time": each.timestamp,
            "key": each.key and each.key.decode(),
            "value": each.value.decode(),
            "headers": [[name, value.decode()] for name, value in each.headers],
        }
        for each in records
    ]


async def _load_topics(topics, settings, admin):
    named = {f"{settings['namespace']}.{name}": topic for name, topic in topics.items()}
    await admin.create_topics(
        [
            NewTopic(name, topic["partitions"], 1, topic_configs=topic["config"] | _KEPT | _TIMES_AS_GIVEN)
            for name, topic in named.items()
        ]
    )
    async with AIOKafkaProducer(bootstrap_servers=settings["kafka"], enable_idempotence=True) as producer:
        deliveries = [
            (await _send(producer, name, record), record) for name, each in named.items() for record in each["records"]
        ]
        for delivery, record in deliveries:
            assert (await delivery).offset == record["offset"]
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, each["config"] | _KEPT) for name, each in named.items()]
    await admin.alter_configs(resources)

    async def broker_sets_times_again():
        replies = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name) for name in named])
        entries = (entry for reply in replies for resource in reply.resources for entry in resource[-1])
        return {value for key, value, *_ in entries if key == "message.timestamp.type"} == {"LogAppendTime"}

    await eventually(broker_sets_times_again)


async def _send(producer, topic, record):
    key, headers = record["key"] and record["key"].encode(), [(name, text.encode()) for name, text in record["headers"]]
    return await producer.send(topic, record["value"].encode(), key, record["partition"], record["time"], headers)


async def _dump_groups(settings, admin):
    groups, prefix = {}, f"{settings['namespace']}."
    for name, short in _own((name for name, *_ in await admin.list_consumer_groups()), prefix).items():
        offsets = await admin.list_consumer_group_offsets(name)
        groups[short] = sorted([at.topic.removeprefix(prefix), at.partition, to.offset] for at, to in offsets.items())
    return groups


async def _load_groups(groups, settings):
    prefix = f"{settings['namespace']}."
    for name, committed in groups.items():
        if offsets := {TopicPartition(prefix + topic, partition): offset for topic, partition, offset in committed}:
            options = {"bootstrap_servers": settings["kafka"], "group_id": prefix + name, "enable_auto_commit": False}
            async with AIOKafkaConsumer(**options) as consumer:
                consumer.assign(list(offsets))
                await consumer.commit(offsets)


async def _dump_collections(settings):
    collections = {}
    async with _weaviate(settings) as http:
        schemas = await _schemas(http)
        for name, short in _own(schemas, _collection_prefix(settings)).items():
            query = {"class": name, "include": "vector", "limit": 10_000}
            found = (await http.get("/objects", params=query)).raise_for_status().json()["objects"]
            objects = [{key: each[key] for key in ("id", "properties", "vectors") if key in each} for each in found]
            collections[short] = {"schema": schemas[name] | {"class": short}, "objects": objects}
    return collections


async def _load_collections(collections, settings):
    async with _weaviate(settings) as http:
        for short, collection in collections.items():
            named = {"class": _collection_prefix(settings) + short}
            (await http.post("/schema", json=collection["schema"] | named)).raise_for_status()
            reply = await http.post(
                "/batch/objects", json={"objects": [each | named for each in collection["objects"]]}
            )
            assert {each["result"]["status"] for each in reply.json()} == {"SUCCESS"}, reply.text
