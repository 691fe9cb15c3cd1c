"""Topics that are deleted and recreated, and a log that is put back."""

import pytest

from memstream.errors import Misconfigured
from support.client import eventually
from support.kafka_topics import produce, recreate
from support.recovery import copy_of, erasures_since, fails, refuses, settled, succeeds, turns_of


async def stored(api, count, user_id="u"):
    async def has_them():
        return len(found := await turns_of(api, user_id)) >= count and found

    return await eventually(has_them)


@pytest.mark.parametrize("topic", ["turns", "commands", "changes"])
async def test_a_topic_recreated_under_running_processes_stops_them_and_loses_no_later_turn(start, cluster, topic):
    api = await start(**cluster)
    await produce(cluster, {"user_id": "u", "content": "Before."}, {"user_id": "erased", "content": "A secret."})
    await stored(api, 1, "erased")
    await api.call("DELETE", "users", user_id="erased")

    await recreate(cluster, topic)
    await produce(cluster, {"user_id": "u", "content": "Meanwhile."}, {"user_id": "erased", "content": "Back again."})
    await refuses(api, f"recreated since this store last followed the log: {topic}. To go on, stop every process")
    await api.call("DELETE", "users", expect=503)
    assert "these stages are running" in await fails("store", "adopt", **cluster)
    await api.stop()
    assert f"new to the store: {topic}." in await succeeds("store", "adopt", **cluster)

    api = await start(**cluster)
    await api.say("I live in Oslo.")
    await settled(api)
    assert await turns_of(api) == ["Before.", "I live in Oslo.", "Meanwhile."]
    assert (await api.facts(), await turns_of(api, "erased")) == (["I live in Oslo."], ["Back again."])
    assert (await api.dead_letters(), (await api.get("/readyz"))["status"]) == ([], "ok")


async def test_topics_recreated_between_runs_stop_start_up_until_they_are_adopted(start, cluster):
    api = await start(**cluster)
    await api.say("I live in Oslo.")
    await api.call("DELETE", "users", user_id="returning")
    await api.stop()

    for topic in ("turns", "backfill", "changes", "candidates", "commands"):
        await recreate(cluster, topic)
        with pytest.raises(Misconfigured, match=f"recreated.*{topic}.*`memstream store adopt`"):
            await start(**cluster)
    assert "memstream store adopt" in await fails("store", "replay", **cluster)
    output = await succeeds("store", "adopt", **cluster)
    assert erasures_since(output) and "memstream extract --all" in output
    assert await succeeds("store", "adopt", **cluster) == "the store already follows this log\n"

    api = await start(**cluster)
    await api.say("I moved to Busan.")
    turn = {"user_id": "returning", "content": "Long ago."}
    assert (await api.post("/v1/turns", {"turns": [turn]}, backfill=True, wait="searchable")).status_code == 200
    [memory] = await api.memories()
    assert [version["text"] for version in await api.history(memory)] == ["I live in Oslo.", "I moved to Busan."]
    assert await turns_of(api, "returning") == ["Long ago."]


async def test_turns_whose_commands_were_lost_with_their_topic_are_read_again(start, cluster):
    api = await start(**cluster, stages=["indexer"])
    await api.send("Acknowledged.")
    await eventually(lambda: api.node.log.committed("indexer", "turns"))
    await api.stop()
    await recreate(cluster, "commands", partitions=3)
    await succeeds("store", "adopt", **cluster)
    assert await stored(await start(**cluster), 1) == ["Acknowledged."]


async def test_an_older_copy_of_the_embedded_log_stops_start_up_until_it_is_adopted(start, embedded):
    api = await start(stages=[])
    await api.send("A secret.", user_id="erased")
    await api.stop()
    put_back = copy_of(embedded, "log")
    api = await start()
    await api.say_each("I live in Oslo.", "I like tea.")
    await api.call("DELETE", "users", user_id="erased")
    await api.stop()

    put_back()
    with pytest.raises(Misconfigured, match=r"the log went back in time.*`memstream store adopt`"):
        await start()
    assert "Repeat every erasure" not in await succeeds("store", "adopt", **embedded)
    api = await start()
    await api.say("I moved to Busan.")
    await api.say("Back again.", user_id="erased")
    assert (await api.facts(), await turns_of(api, "erased")) == (["I moved to Busan.", "I like tea."], ["Back again."])
