from datetime import UTC, datetime, timedelta

import pytest

from memstream.stages.retention.sweeper import sweep
from support.chat import SMALL_TALK
from support.client import eventually
from support.endpoint import fact


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


@pytest.fixture(params=["cached", "too large to cache"])
async def reading(request, start):
    if request.param == "cached":
        return await start(summary_delay=0)
    return await start(summary_delay=0, cache_mb=0)


async def test_rules_come_first_whatever_the_query(reading):
    await reading.say(*SMALL_TALK)
    rule = await reading.remember("Never suggest shellfish.", type="rule")
    await reading.remember("Speak like a pirate.", type="rule", agent_id="pirate")
    await reading.remember("Use capitals.", type="rule", expires_at="2020-01-01")
    context = await reading.context("Why is the printer jammed?", limit=1, session_id="talk-0", agent_id="clerk")
    assert [item["id"] for item in context["items"]] == [rule["id"]]
    context = await reading.context("Why is the printer jammed?", limit=1, max_tokens=120)
    assert context["text"].splitlines()[1] == "Rules:"
    assert [item["kind"] for item in context["items"]][:3] == ["fact", "fact", "turn"]


async def test_project_state_expires_by_its_own_date_or_the_default_and_a_repeat_renews_it(api):
    await api.say_each(
        {"content": "I am working on the atlas.", "timestamp": days_ago(100)},
        {"content": "I am training for a race next week.", "timestamp": days_ago(30)},
        {"content": "I am learning Korean.", "timestamp": days_ago(100)},
        {"content": "I am learning Korean.", "timestamp": days_ago(20)},
        {"content": "I live in Oslo.", "timestamp": days_ago(5000)},
    )
    assert await api.facts() == ["I am learning Korean.", "I live in Oslo."]
    assert sorted(await api.texts(kinds=["fact"])) == await api.facts()
    assert "I am working on the atlas." in await api.texts(kinds=["fact"], as_of=days_ago(50))
    assert (await api.remember("Ship it.", type="project"))["expires_at"] > days_ago(-89)


async def test_a_reference_says_when_it_applies(modelled, endpoint):
    found = [
        fact("The runbook is in the blue binder.", type="reference", applies_when="when the boiler trips"),
        fact("The fuses are in the shed.", type="reference", applies_when="during a hurricane"),
    ]
    endpoint.script["extraction"] = lambda _: {"facts": found}
    await modelled.say("The runbook is in the blue binder, for when the boiler trips. The fuses are in the shed.")
    assert [memory["applies_when"] for memory in await modelled.memories()] == ["when the boiler trips", None]
    context = await modelled.context("boiler", kinds=["fact"], limit=1)
    assert "blue binder. (applies when: when the boiler trips)" in context["text"]


async def test_hiding_a_memory_hides_its_turns_and_summary_at_every_time(reading):
    await reading.say("I am allergic to quince.", session_id="a", timestamp="2020-01-01")
    await reading.say("I live in Oslo.", session_id="b")
    await reading.summarized("quince")
    memory = (await reading.memories())[0]
    await reading.edit(memory, hidden=True)
    for options in ({}, {"as_of": "2021-01-01"}, {"known_at": memory["recorded_at"]}):
        assert "quince" not in str(await reading.texts("quince", **options))
    assert await reading.facts() == ["I live in Oslo."]
    assert len((await reading.call("GET", "memories", include_hidden=True))["memories"]) == 2
    await reading.edit(memory, hidden=False, labels=["health"])
    assert "I am allergic to quince." in await reading.texts("quince", kinds=["turn"])
    assert [each["id"] for each in (await reading.call("GET", "memories", label="health"))["memories"]] == [
        memory["id"]
    ]


async def test_retention_removes_old_turns_and_spares_their_facts(start, anywhere):
    api = await start(**anywhere, retain="Turn=30d, trace=1", sweep_interval=0.2)
    await api.send({"content": "I live in Oslo. Zanzibar!", "timestamp": days_ago(40)}, "Hello.")

    async def swept():
        return await api.texts(kinds=["turn"]) == ["Hello."]

    await eventually(swept)
    assert await api.facts() == ["I live in Oslo."]
    trace = f"traces/{(await api.context('Where?'))['trace_id']}"
    await api.call("GET", trace)
    await sweep(api.node.resources, datetime.now(UTC) + timedelta(days=2))
    assert "trace" not in await api.export()


async def test_a_turn_that_arrives_old_waits_for_its_facts_but_no_longer_than_its_retention(start, anywhere):
    api = await start(**anywhere, retain="turn=30d", stages=["indexer", "committer"])
    await api.say("I live in Oslo.", timestamp=days_ago(40), wait="searchable")
    await api.say("I love opera.", timestamp=days_ago(40), infer=False)
    assert await sweep(api.node.resources, datetime.now(UTC)) == 1
    assert await api.texts(kinds=["turn"]) == ["I live in Oslo."]
    assert await sweep(api.node.resources, datetime.now(UTC) + timedelta(days=31)) == 1
    assert await api.texts(kinds=["turn"]) == []


async def test_nothing_is_removed_by_default(api):
    await api.say("I love kayaking.", timestamp="1990-01-01")
    assert await sweep(api.node.resources, datetime.now(UTC)) == 0


async def test_capacity_evicts_what_is_old_and_unused_before_the_rest(start):
    api = await start(capacity=4)
    await api.remember("Answer briefly.", type="rule", timestamp=days_ago(900))
    await api.say("I live in Oslo.", timestamp=days_ago(900))
    for thing, age in (("kayaking", 300), ("pottery", 300), ("chess", 200), ("opera", 1)):
        await api.say(f"I love {thing}.", timestamp=days_ago(age))
    used = await api.context("kayaking", types=["preference"], limit=1, profile=False)
    await api.call("GET", f"traces/{used['trace_id']}")
    assert await sweep(api.node.resources, datetime.now(UTC)) == 2
    assert await api.facts() == ["Answer briefly.", "I live in Oslo.", "I love kayaking.", "I love opera."]
