"""Brokers that take smaller records than the topics' definitions ask for."""

import json
import random
import subprocess

import numpy as np
import pytest

import servers
from memstream.client.kafka import Publisher
from memstream.log.base import Message
from memstream.log.dead_letters import dead_letter, unsettled
from memstream.log.topics import CHANGES, COMMANDS, TOPICS, TURNS
from memstream.memory.messages import Command
from memstream.recovery.backends import open_log
from memstream.settings import Settings
from support.records import position
from support.topic_admin import config_of, create_topics, read_all

KIB, MIB = 2**10, 2**20
POLICY = """
public class Cap implements org.apache.kafka.server.policy.CreateTopicPolicy {
    public void configure(java.util.Map<String, ?> configs) {}
    public void close() {}
    public void validate(RequestMetadata topic) {
        if (Integer.parseInt(topic.configs().getOrDefault("max.message.bytes", "0")) > 8388608)
            throw new org.apache.kafka.common.errors.PolicyViolationException("max.message.bytes is too large.");
    }
}
"""


def chinese(size):
    """Its search terms are nearly four times its size, and it hardly compresses."""
    return "".join(random.Random(size).choices([chr(code) for code in range(0x4E00, 0x9FA5)], k=size // 3))


def worst_cases(size):
    return {"dense": chinese(size), "escaped": "\x01" * (size - 9) + " zeppelin"}


def managed_kafka(folder):
    """Like a managed service, it refuses to create a topic that takes over 8 MiB."""
    (folder / "Cap.java").write_text(POLICY)
    libraries = f"{servers.kafka_libraries()}/*"
    jars = ":".join(map(str, servers.kafka_libraries().glob("*.jar")))
    subprocess.run(["java", "com.sun.tools.javac.Main", "-cp", jars, "Cap.java"], cwd=folder, check=True)
    server = servers.kafka(folder, *servers.free_ports(2))
    with (folder / "server.properties").open("a") as properties:  # after formatting, which would not find the class
        properties.write("create.topic.policy.class.name=Cap\n")
    server.command = [f"{libraries}:{folder}" if each == libraries else each for each in server.command]
    return server


@pytest.fixture
async def capped(embedded, kafka):
    """Ready-made topics with Kafka's default limit, of which Memstream is not told."""
    await create_topics(Settings(**embedded | kafka.settings), TOPICS, {"message.timestamp.type": "LogAppendTime"})
    return kafka.settings


@pytest.fixture
async def api(start, capped, endpoint):
    return await start(**capped, **endpoint.as_embedder)


async def stored_turns(api, user_id="u"):
    lines = map(json.loads, (await api.export(user_id)).split("\n")[:-1])
    return {line["sources"][0]: line["text"] for line in lines if line["kind"] == "turn"}


async def test_a_broker_that_caps_topics_at_8_mib_takes_the_largest_turns(launch, start, embedded, endpoint):
    kafka = launch(managed_kafka)
    api = await start(**kafka.settings, **endpoint.as_embedder, stages=["indexer", "committer"])
    assert (await config_of(api.node.settings, CHANGES))["max.message.bytes"] == str(8 * MIB)
    turns = worst_cases(MIB)
    await api.say(*({"event_id": id, "content": text} for id, text in turns.items()), wait="searchable")
    assert (await stored_turns(api), await api.dead_letters()) == (turns, [])
    await api.stop()


async def test_the_setting_caps_new_topics_and_so_turns(start, kafka):
    api = await start(**kafka.settings, kafka_max_message_bytes=2 * MIB, stages=[])
    assert {(await config_of(api.node.settings, topic))["max.message.bytes"] for topic in TOPICS} == {str(2 * MIB)}
    assert "over the limit of 262,144" in (await api.send("x" * (256 * KIB + 1))).json()["detail"]


async def test_at_1_mib_a_turn_within_the_smaller_limit_gets_through_and_a_larger_is_refused_at_once(api):
    refusal = await api.send("small", "x" * (128 * KIB + 1))
    assert refusal.is_client_error
    assert "turns[1].content: is 131,073 bytes, over the limit of 131,072" in refusal.json()["detail"]
    assert await read_all(api.node.log, TURNS) == []

    turns, user = worst_cases(128 * KIB), "\x02" * 512
    extras = {"user_id": user, "metadata": {"note": "m" * 16_000}, "tool_text": "\x03" * 15_990 + " tool"}
    await api.say(*({"event_id": id, "content": text} for id, text in turns.items()), **extras)
    assert (await stored_turns(api, user), await api.dead_letters()) == (turns, [])
    assert (await api.cited("zeppelin", user))[0] == "escaped"


async def test_a_turn_with_very_long_vectors_keeps_its_text_and_is_found_at_both_ends(api, monkeypatch):
    embed = api.node.embedder.embed

    async def long_vectors(texts):
        return [np.resize(vector, 3072) for vector in await embed(texts)]

    monkeypatch.setattr(api.node.embedder, "embed", long_vectors)
    text = f"aardvark {'the budget was approved. ' * 5200} zeppelin"
    await api.say({"event_id": "long", "content": text}, wait="searchable")
    [change, *_] = await read_all(api.node.log, CHANGES)
    passages = json.loads(change.value)["records"][0]["passages"]
    assert ("aardvark" in passages[0]["terms"], "zeppelin" in passages[-1]["terms"]) == (True, True)
    assert (await stored_turns(api), await api.dead_letters()) == ({"long": text}, [])


async def test_a_larger_turn_on_the_topic_is_dead_lettered_with_the_limit(api, capped, embedded):
    turns = [{"event_id": "large", "content": "x" * 600_000}, {"event_id": "next", "content": "Hello."}]
    async with Publisher(capped["kafka"], namespace=embedded["namespace"]) as publisher:
        await publisher.publish({"user_id": "u", **turn} for turn in turns)
    await api.reaches("resolved", "next")
    assert "over the limit of 131,072" in (await api.reaches("failed", "large"))["reason"]


async def test_an_import_is_cut_to_fit_and_a_line_over_the_limit_stops_it(start, api, endpoint, tmp_path):
    source = await start(**endpoint.as_embedder, data=tmp_path / "source", stages=["indexer", "committer"])
    turns = {f"turn-{number}": chinese(60_000 + 3 * number) for number in range(5)}
    await source.say(*({"event_id": id, "content": text} for id, text in turns.items()), wait="searchable")
    fitting = await source.export()
    await source.say("x " * 70_000, wait="searchable")

    refusal = await api.http.post("/v1/import", content=await source.export())
    assert "line 6: text: is 140,000 bytes, over the limit of 131,072" in refusal.json()["detail"]
    assert await stored_turns(api) == {}
    assert (await api.http.post("/v1/import", content=fitting)).json() == {"imported": 5, "skipped": 0}
    assert await stored_turns(api) == turns


async def test_a_change_that_outgrows_its_command_is_announced_in_parts(api):
    user = "\x02" * 512  # which every record of a change repeats, and a command has once
    await api.remember("Likes tea.", user)
    assert await api.texts("tea", user) == ["Likes tea."]  # from now on the replica's cache depends on the changes
    [draft] = json.loads((await read_all(api.node.log, COMMANDS))[0].value)["drafts"]
    notes = [
        {key: draft[key] for key in ("actor", "timestamp")} | {"kind": "note", "path": f"/{n}"} for n in range(400)
    ]
    facts = [draft | {"text": text} for text in ("Likes oolong.", "Likes sencha.")]
    drafts = [each | {"id": f"{number:032x}"} for number, each in enumerate([facts[0], *notes, facts[1]])]
    command = Command(id="many", tenant="default", user_id=user, actor="api", drafts=drafts)

    assert (await api.node.feed.submit(command)).outcome == "applied"
    parts = [json.loads(message.value) for message in await read_all(api.node.log, CHANGES)][1:]
    assert len(parts) > 1
    assert [part["command_id"] for part in parts] == [""] * (len(parts) - 1) + ["many"]
    assert [record["id"] for part in parts for record in part["records"]] == [each["id"] for each in drafts]
    assert {"Likes oolong.", "Likes sencha."} <= set(await api.texts("tea", user, kinds=["fact"]))
    assert await api.dead_letters() == []


async def test_a_dead_letter_that_redaction_made_too_large_is_kept_by_its_position(embedded, capped):
    value = json.dumps({"content": f"{chinese(500_000)} sk-{'aB3' * 16}"}, ensure_ascii=False).encode()
    at = position(3, TURNS)
    async with open_log(Settings(**embedded | capped)) as log:
        await log.publish([dead_letter("indexer", Message(at, None, value, at), "no user")])
        assert [(letter.position, letter.value) for letter in await unsettled(log)] == [(at, None)]
