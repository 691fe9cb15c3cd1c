"""Requests to forget. The model is scripted, so this tests what happens to its answer."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memstream.stages.retention.sweeper import sweep
from support.endpoint import fact, retold
from support.forgetting import memory_with, served, turns
from support.remains import in_store

SAID = "I got divorced in May. I have a cat."
ECHO = {"role": "assistant", "content": "I am sorry about your divorce. Cats are good company."}
PARAPHRASE = {"role": "assistant", "content": "Now that your marriage is over, take a trip. Lisbon is cheap."}
REQUEST = "Please forget what I told you about my divorce."
REPLY = {"role": "assistant", "content": "Done. It will not come up again."}
LEFT = ["I have a cat.", "Cats are good company.", "Lisbon is cheap."]


def extraction(material, kept=("I got divorced in May.", "I have a cat."), **request):
    said = [line for line in material["new"] if line["role"] == "user"]
    facts = [fact(text, line["n"], quote=text) for line in said for text in kept if text in line["text"]]
    asking = (line["n"] for line in said if REQUEST in line["text"])
    return {"facts": facts + [fact("I got divorced.", n, quote=REQUEST, type="forget", **request) for n in asking]}


def resolution(material):
    [*_, asked] = material["candidates"]
    is_request = asked.get("type") == "forget"
    about = [each["n"] for each in material["memories"] if "divorce" in each["text"] or "marriage" in each["text"]]
    return {"decisions": [{"candidate": asked["n"], "op": "DELETE", "target": n} for n in about if is_request]}


@pytest.fixture
def model(endpoint):
    endpoint.script |= {"extraction": extraction, "resolution": resolution}
    endpoint.script["summary"] = retold
    return endpoint.as_model | {"summary_delay": 0}


async def ask_to_forget(api):
    await api.say(SAID, ECHO, session_id="s1")
    await api.say(PARAPHRASE, session_id="s2")
    await api.say(REQUEST, session_id="s2")
    await api.say(REPLY, session_id="s2")


async def test_it_conceals_the_fact_its_echoes_the_request_and_its_reply_until_it_is_undone(start, anywhere, model):
    api = await start(**anywhere, **model)
    await ask_to_forget(api)
    assert (await api.facts(), await turns(api)) == (["I have a cat."], LEFT)
    await api.summarized("Lisbon")
    await api.summarized("good company")
    assert "divorce" not in await served(api, query="my divorce") and "marriage" not in await served(api)
    held = (await api.call("GET", "memories", include_all=True))["memories"]
    assert [each.get("state") for each in held] == ["forgotten", None]

    [request] = (await api.call("GET", "concealments"))["concealments"]
    assert (request["text"], request["memory_ids"]) == ("I got divorced.", [held[0]["id"]])
    await api.call("POST", f"concealments/{request['id']}/undo")
    assert await turns(api) == [SAID, ECHO["content"], PARAPHRASE["content"], REQUEST, REPLY["content"]]
    assert [(each["text"], each["confirmed"]) for each in await api.memories()] == [
        ("I got divorced in May.", False),
        ("I have a cat.", False),
    ]
    await api.summarized("divorce")


async def test_it_works_where_no_fact_was_drawn(start, model, endpoint):
    endpoint.script["extraction"] = lambda material: extraction(material, kept=())
    await ask_to_forget(api := await start(**model))
    assert await turns(api) == LEFT


async def test_it_goes_by_the_words_if_the_model_names_nothing(start, model, endpoint):
    endpoint.script["extraction"] = lambda material: extraction(material, kept=())
    endpoint.script["resolution"] = lambda _: {"decisions": []}
    await ask_to_forget(api := await start(**model))
    assert "divorce" not in str(await turns(api))


async def test_it_reaches_what_came_before_it_in_one_batch_and_not_what_came_after(start, model):
    api = await start(**model, gather_seconds=1)
    await api.say(SAID, ECHO, REQUEST, REPLY, "I got divorced in May.", session_id="s1")
    assert await turns(api) == [*LEFT[:2], "I got divorced in May."]
    assert await api.facts() == ["I have a cat.", "I got divorced in May."]


async def test_it_reaches_no_other_speaker(start, model):
    api = await start(**model)
    await api.say(SAID, speaker_id="a")
    await api.say(REQUEST, speaker_id="b")
    assert (await api.facts(), await turns(api)) == (["I got divorced in May.", "I have a cat."], [SAID])


@pytest.mark.parametrize(
    ("text", "marked"),
    [(f"He wrote: {REQUEST}", True), (f"Look:\n> {REQUEST}", False), (f"```\n{REQUEST}\n```", False)],
)
async def test_it_never_comes_from_pasted_text(start, model, endpoint, text, marked):
    endpoint.script["extraction"] = lambda material: extraction(material, from_other_text=marked)
    api = await start(**model)
    await api.say(SAID)
    [event_id] = await api.say(text)
    assert (await turns(api), len(await api.facts())) == ([SAID, text], 2)
    assert (await api.status(event_id))["refused"][0]["reason"] == "from_other_text"


async def test_the_rest_of_its_turn_and_of_the_reply_stays(start, model):
    api = await start(**model)
    await api.say(SAID)
    await api.say(f"{REQUEST} When is the train?")
    await api.say("I will not mention the divorce. It leaves at nine.", role="assistant")
    assert await turns(api) == ["I have a cat.", "When is the train?", "It leaves at nine."]


async def test_a_policy_makes_it_an_erasure_after_the_time_for_undoing(start, anywhere, model):
    api = await start(**anywhere, **model)
    await api.call("PUT", "policy", {"retain": {"forgotten": 7}}, user_id=None)
    await ask_to_forget(api)
    resources = replace(api.node.resources)
    assert await sweep(resources, datetime.now(UTC) + timedelta(days=6)) == 0
    assert "fact" in await in_store(api.node.store, "divorce")
    assert await sweep(resources, datetime.now(UTC) + timedelta(days=8)) == 1
    assert await in_store(api.node.store, "divorce") == await in_store(api.node.store, "marriage") == []
    assert (await api.facts(), await turns(api)) == (["I have a cat."], LEFT)
    assert await sweep(resources, datetime.now(UTC) + timedelta(days=9)) == 0


async def test_erasing_its_session_does_not_undo_it_or_keep_its_words(start, model):
    await ask_to_forget(api := await start(**model))
    await api.call("DELETE", "sessions", session_id="s2")
    assert "divorce" not in await served(api, query="my divorce")
    assert "concealment" not in await in_store(api.node.store, "divorce")


async def test_a_deleted_memory_is_not_shown_to_the_resolver(start, model, endpoint):
    api = await start(**model)
    await api.say(SAID)
    await api.call("DELETE", f"memories/{(await memory_with(api, 'divorced'))['id']}")
    endpoint.calls.clear()
    endpoint.script["extraction"] = lambda _: {"facts": [fact("I got married.", quote="I got married.")]}
    await api.say("I got married.")
    assert endpoint.calls["resolution"] and "divorce" not in endpoint.everything_sent
