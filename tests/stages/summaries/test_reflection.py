import pytest

from support.client import eventually
from support.endpoint import always
from support.remains import in_store

INSIGHT = "The user spends their free time outdoors."


async def insights(api, **params):
    return [each["text"] for each in (await api.call("GET", "reflections", **params))["reflections"]]


@pytest.fixture
async def reflected(start, anywhere, endpoint):
    given = [
        {"text": INSIGHT, "evidence": [0, 1, 99]},
        {"text": "One is few.", "evidence": [0]},
        {"text": "They went to Peru.", "evidence": [0, 1]},
    ]
    endpoint.script["reflection"] = lambda _: {"insights": given}
    api = await start(**anywhere, **endpoint.as_model, reflect_after=1.5, summary_delay=0)
    await api.say_each(
        *(
            {"content": f"I love {x}.", "event_id": x, "timestamp": "2020-01-01"}
            for x in ("hiking", "kayaking", "chess")
        )
    )
    await eventually(lambda: insights(api))
    return api


async def test_an_insight_cites_its_facts_and_goes_with_them(reflected, endpoint):
    api = reflected
    hiking, kayaking, _ = await api.memories()
    assert [len(call["facts"]) for call in endpoint.calls["reflection"]] == [3]
    assert await insights(api) == [INSIGHT]

    async def found(**options):
        results = await api.search("How do I spend my free time?", limit=50, **options)
        return [result["cites"] for result in results if result["kind"] == "reflection"]

    assert await eventually(found) == [[hiking["id"], kayaking["id"]]]
    assert "Insights:" in (await api.context("How do I spend my free time?"))["text"]
    assert await found(features=[]) == await found(as_of="2019-01-01") == []
    await api.edit(hiking, labels=["sport"])
    assert await found()
    await api.edit(hiking, hidden=True)
    assert await found() == await insights(api) == []
    await api.edit(hiking, hidden=False)

    await api.call("DELETE", f"memories/{kayaking['id']}")
    assert await found() == await insights(api) == []
    assert await insights(api, withdrawn=True) == await insights(api, as_of="2021-01-01") == [INSIGHT]
    await api.say({"event_id": "kayaking", "op": "delete"})
    assert await in_store(api.node.store, "outdoors") == []


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize("change", ["a later turn", "a correction", "an end", "an edited turn"])
async def test_an_insight_is_withheld_once_a_fact_that_it_cites_changes(start, endpoint, cached, change):
    endpoint.once["reflection"].append(lambda _: {"insights": [{"text": INSIGHT, "evidence": [0, 1]}]})
    api = await start(**endpoint.as_model, reflect_after=1, summary_delay=0, cache_mb=512 * cached)
    await api.say_each(*({"content": f"I love {x}.", "event_id": x} for x in ("hiking", "kayaking")))
    await eventually(lambda: api.texts(kinds=["reflection"]))
    hiking = (await api.memories())[0]
    if change == "a later turn":
        endpoint.once["resolution"].append(always("UPDATE"))
        await api.say("I hate hiking.")
    elif change == "an edited turn":
        await api.say({"event_id": "hiking", "op": "edit", "content": "I love chess."})
    else:
        await api.edit(
            hiking, **{"text": "I love chess."} if change == "a correction" else {"expires_at": "2020-01-01"}
        )
    assert await api.texts(kinds=["reflection"]) == await insights(api) == []


async def test_what_needs_a_model_says_so(api):
    assert "--llm-model" in (await api.call("GET", "reflections"))["note"]
    refusal = await api.call("POST", "search", {"user_id": "u", "query": "Who?", "features": ["plan"]}, expect=422)
    assert (refusal["field"], "--llm-model" in refusal["detail"]) == ("features", True)


async def test_a_plan_gives_each_part_of_a_question_its_share(modelled, endpoint):
    await modelled.say(
        *(f"Train fact {n}: night trains have bunks." for n in range(6)), "The cat is called Miso.", infer=False
    )
    question = "What do I know of night trains and their bunks, and of my pet?"
    endpoint.script["planning"] = lambda _: {"searches": ["What is the cat called?", question, ""]}
    assert "Miso" not in str(await modelled.search(question, limit=3))
    results = await modelled.search(question, limit=3, features=["plan"], explain=True)
    assert (results[1]["text"], len(endpoint.calls["planning"])) == ("The cat is called Miso.", 1)
    assert [r["score"] for r in results] == sorted((r["score"] for r in results), reverse=True)
    assert all(sum(r["explain"].values()) == pytest.approx(r["score"], abs=0.01) for r in results)
    endpoint.script["planning"] = lambda _: "nonsense"
    assert len(await modelled.search(question, limit=3, features=["plan"])) == 3
