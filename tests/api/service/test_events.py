import asyncio
import json
from pathlib import Path

import jsonschema
from aiokafka import AIOKafkaConsumer
from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event

from support.endpoint import fact
from support.kafka_topics import admin_of

SCHEMA = Path(__file__).parents[3] / "topics/schemas/event.json"
TYPES = ["fact.added", "fact.updated", "proposal.waiting", "fact.retracted"]


async def make_each_change(api):
    await api.say("I live in Oslo.")
    [memory] = await api.memories()
    await api.edit(memory, text="I live in Bergen.")
    await api.say("I live in Busan.")
    await api.call("DELETE", f"memories/{memory['id']}")


async def events(api, **query):
    return await api.call("GET", "events", **{"user_id": None} | query)


def types_of(found):
    return [event["type"].removeprefix("memstream.").removesuffix(".v1") for event in found]


async def test_events_are_paged_in_order_without_text_and_resume_where_they_ended(start, anywhere):
    api = await start(**anywhere)
    await make_each_change(api)
    first = await events(api, limit=3)
    rest = await events(api, cursor=first["next_cursor"])
    found = first["events"] + rest["events"]
    assert types_of(found) == TYPES and rest["next_cursor"] is None
    assert [event["data"].get("version") for event in found] == [1, 2, None, 3]
    assert not any(city in json.dumps(found) for city in ("Oslo", "Bergen", "Busan"))
    await api.call("DELETE", "users")
    [erased] = (await events(api, cursor=rest["resume_cursor"]))["events"]
    assert (erased["subject"], erased["data"]["scope"]) == (found[0]["subject"], "user")
    assert '"u"' not in json.dumps(await events(api))
    await events(api, cursor="made up", expect=422)


async def test_a_key_gets_only_the_events_of_what_it_may_read(start):
    api = await start(api_keys="a:acme,b:other,bound:acme:read:v")
    for user_id in "uv":
        await api.call("POST", "memories", {"user_id": user_id, "text": "Likes tea."}, key="a", user_id=None)
    seen = {
        key: sorted(each["data"]["user_id"] for each in (await events(api, key=key))["events"])
        for key in ("a", "b", "bound")
    }
    assert seen == {"a": ["u", "v"], "b": [], "bound": ["v"]}
    await events(api, key="bound", user_id="u", expect=403)


async def test_the_topic_is_off_until_asked_for_and_then_has_the_same_events_as_cloudevents(start, cluster):
    topic, api = f"{cluster['namespace']}.events", await start(**cluster)
    async with admin_of(cluster) as admin:
        assert topic not in await admin.list_topics()
    await api.stop()
    api = await start(**cluster, events=True)
    await make_each_change(api)
    async with AIOKafkaConsumer(topic, bootstrap_servers=cluster["kafka"], auto_offset_reset="earliest") as consumer:
        records = [await asyncio.wait_for(consumer.getone(), 60) for _ in TYPES]
    assert [json.loads(record.value) for record in records] == (await events(api))["events"]
    for record in records:
        jsonschema.validate(json.loads(record.value), json.loads(SCHEMA.read_text()))
        event = from_kafka_event(KafkaMessage(dict(record.headers), record.key, record.value))
        assert event.get_subject() == record.key.decode()


async def test_a_proposed_sensitive_fact_is_announced_only_to_keys_that_may_read_it(start, endpoint):
    endpoint.script["extraction"] = lambda _: {
        "facts": [fact("Takes insulin.", quote="I take insulin", labels=["sensitive"])]
    }
    api = await start(**endpoint.as_model, api_keys="a:acme:admin,plain:acme:read")
    policy = {"categories": ["sensitive"], "approval": [{"ops": ["add"]}]}
    await api.call("PUT", "policy", policy, user_id=None, key="a")
    await api.call(
        "POST",
        "turns",
        {"turns": [{"user_id": "u", "content": "I take insulin."}]},
        key="a",
        user_id=None,
        wait="resolved",
    )
    seen = {key: types_of((await events(api, key=key))["events"]) for key in ("a", "plain")}
    assert seen == {"a": ["proposal.waiting"], "plain": []}
