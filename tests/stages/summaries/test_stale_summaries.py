"""A summary that states what is no longer believed is withheld at once, and comes back without it."""

from collections import defaultdict

import pytest

from memstream.runtime.topology import EVERYTHING
from support.client import eventually
from support.endpoint import always, error, fact, quote_users, retold
from support.remains import in_store

BROAD = {"kinds": ["summary"], "features": ["levels"], "limit": 50}
OSLO = {"content": "I live in Oslo and I love kayaking.", "session_id": "a", "timestamp": "2024-01-01", "event_id": "e"}
CHESS = {"content": "I love chess.", "session_id": "b", "timestamp": "2024-02-01"}
BUSAN = {"content": "I live in Busan.", "session_id": "c", "timestamp": "2024-06-01"}


def without(*stages):
    return [stage for stage in EVERYTHING if stage not in stages]


async def summaries(api, user_id="u", **options):
    """Their texts by session, and the overview's under that name."""
    found = await api.search("anything", user_id, **BROAD, **options)
    texts = defaultdict(list)
    for result in sorted(found, key=lambda result: result["timestamp"]):
        texts["overview" if result.get("overview") else result["session_id"]].append(result["text"])
    return {name: " ".join(own) for name, own in texts.items()}


async def shown(api, *names, having="", **options):
    async def found():
        texts = await summaries(api, **options)
        return all(having in texts[name] if name in texts else False for name in names) and texts

    return await eventually(found)


async def settled(api):
    async def idle():
        await api.node.backlog.refresh()
        return not any(lag.messages for lag in api.node.backlog.lags.values())

    await eventually(idle)


async def home(api):
    return next(memory for memory in await api.memories() if "live in" in memory["text"])


async def retract(api):
    await api.call("DELETE", f"memories/{(await home(api))['id']}")


async def correct(api):
    await api.edit(await home(api), text="I live in Busan.")


async def end(api):
    await api.edit(await home(api), expires_at="2024-03-01T00:00:00Z")


async def move(api):
    await api.say(BUSAN)


async def move_in_the_same_session(api):
    await api.say(BUSAN | {"session_id": "a"})


async def approve(api):
    await api.edit(await home(api), confirmed=True)
    await api.say(BUSAN)
    [proposal] = (await api.call("GET", "proposals"))["proposals"]
    await api.call("POST", f"proposals/{proposal['id']}/approve")


async def edit_the_turn(api):
    await api.say({"event_id": "e", "op": "edit", "content": "I love kayaking."})


@pytest.fixture(params=["cached", "too large to cache"])
def reading(request):
    return {"summary_delay": 0, "cache_mb": 512 * (request.param == "cached")}


@pytest.fixture
async def summarized(start, reading):
    """The settings of a stopped service whose summaries and overview tell of Oslo."""
    api = await start(**reading)
    await api.say_each(OSLO | {"content": "I live in Oslo, Norway. I love kayaking."}, CHESS)
    await shown(api, "a", "overview", having="Oslo")
    await api.stop()
    return reading


@pytest.fixture
async def echoing(start, endpoint):
    """A model that repeats all that it is given to summarize."""
    endpoint.script |= {"extraction": quote_users, "summary": retold}
    return await start(**endpoint.as_model, summary_delay=0)


@pytest.mark.parametrize("change", [retract, correct, end, move, move_in_the_same_session, approve, edit_the_turn])
async def test_a_summary_is_withheld_until_it_is_rebuilt_and_the_overview_until_it_follows(start, summarized, change):
    async def compacted():
        body = {"user_id": "u", "session_id": "a", "max_tokens": 500}
        return (await api.call("POST", "sessions/compact", body))["summary"]

    api = await start(**summarized, stages=without("summarizer", "reflector"))
    await change(api)
    assert (list(await summaries(api)), await compacted()) == (["b"], "")
    assert "Oslo" not in (await api.context("Summarize my life", kinds=["summary"], features=["levels"]))["text"]
    await api.stop()

    api = await start(**summarized, stages=without("reflector"))
    assert "overview" not in await shown(api, "a", having="kayaking")
    assert "kayaking" in await compacted()
    await api.stop()

    assert "Oslo" not in str(await shown(await start(**summarized), "a", "b", "overview"))


async def test_what_was_true_or_known_then_is_still_shown(start, summarized):
    api = await start(**summarized, stages=without("summarizer"))
    before = max(result["recorded_at"] for result in await api.search("anything", **BROAD))
    await move(api)
    for then in ({"as_of": "2024-03-01"}, {"known_at": before}):
        assert "Oslo" in (await summaries(api, **then))["a"]
        assert "Oslo" in (await summaries(api, **then))["overview"]
    assert list(await summaries(api, as_of="2024-07-01")) == ["b"]


async def test_a_revert_brings_the_statement_back_and_takes_out_its_successor(start):
    api = await start(summary_delay=0)
    await api.say_each(OSLO, BUSAN)
    assert "Oslo" not in str(await shown(api, "a", "c"))
    await api.call("POST", f"memories/{(await home(api))['id']}/revert", {"version": 1})
    assert "Busan" not in str(await summaries(api))
    await shown(api, "a", having="Oslo")


@pytest.mark.parametrize("has_a_summary", [True, False])
async def test_a_turn_that_is_summarized_only_after_its_correction_loses_the_statement(start, has_a_summary):
    api = await start(summary_delay=3600)
    if has_a_summary:
        await api.say(*(f"I love riddle{n}." for n in range(10)), session_id="a", timestamp="2023-01-01")
        await shown(api, "a", having="riddle9")
    await api.say_each(OSLO, BUSAN | {"session_id": "a"})
    await api.say(*(f"I love puzzle{n}." for n in range(10)), session_id="a")
    assert "Oslo" not in (await shown(api, "a", having="puzzle0"))["a"]


async def test_an_outdated_turn_that_a_rebuild_does_not_reach_is_not_folded_in_later(start, monkeypatch):
    monkeypatch.setattr("memstream.stages.summaries.sessions.TURNS_PER_REBUILD", 1)
    api = await start(summary_delay=3600)
    await api.say(*(f"I love riddle{n}." for n in range(10)), session_id="a")
    await shown(api, "a", having="riddle9")
    await api.say_each(OSLO, BUSAN | {"session_id": "a"})
    await shown(api, "a", having="Busan")
    await api.say(*(f"I love puzzle{n}." for n in range(10)), session_id="a")
    assert "Oslo" not in (await shown(api, "a", having="puzzle0"))["a"]


@pytest.mark.parametrize("city", ["Oslo", "Lima"], ids=["a repeat", "another statement"])
async def test_an_old_statement_that_arrives_late_stays_out(start, city):
    api = await start(summary_delay=0)
    await api.say_each(OSLO, BUSAN)
    await settled(api)
    await api.say(f"I live in {city}. I love figs.", session_id="late", timestamp="2024-03-01")
    assert city not in str(await shown(api, "late", having="figs"))


async def test_a_project_that_ran_out_and_a_new_label_change_no_summary(start):
    api = await start(summary_delay=0)
    await api.say("I am working on the atlas.", "I live in Oslo.", session_id="a", timestamp="2020-01-01")
    await settled(api)
    [before] = await api.search("anything", **BROAD)
    await api.edit(await home(api), labels=["home"])
    await settled(api)
    [after] = await api.search("anything", **BROAD)
    assert ("atlas" in after["text"], after["version"]) == (True, before["version"])


async def test_the_model_gets_the_session_without_the_statement_and_is_told_what_to_leave_out(echoing, endpoint):
    api, both = echoing, OSLO["content"]
    endpoint.once["extraction"].append(
        lambda _: {"facts": [fact("I live in Oslo.", quote=both), fact("I love kayaking.", quote="I love kayaking")]}
    )
    await api.say_each(OSLO, {"content": "What a fine city!", "role": "assistant", "session_id": "a"}, CHESS)
    await shown(api, "a", "overview", having="fine city")
    assert not any("outdated" in call for call in endpoint.calls["summary"])

    working = endpoint.script["summary"]
    endpoint.script["summary"] = lambda _: error(503)
    await correct(api)
    await eventually(api.stalled)
    assert list(await summaries(api)) == ["b"]

    endpoint.script["summary"] = working
    texts = await shown(api, "a", "overview", having="kayaking")
    assert "Oslo" not in str(texts)
    assert endpoint.calls["summary"][-1]["outdated"] == ["I live in Oslo."]

    await api.say("I love figs.", session_id="a")
    assert "Oslo" not in str(await shown(api, "a", "overview", having="figs"))
    assert "Oslo" not in str(endpoint.calls["summary"][-1]["earlier"])


async def test_a_change_costs_one_rebuild_and_a_new_fact_or_a_repeat_costs_none(echoing, endpoint, monkeypatch):
    api = echoing
    await api.say_each(
        OSLO | {"content": "I live in Oslo."}, {"content": "Thanks.", "role": "assistant", "session_id": "a"}
    )
    await settled(api)
    before = len(endpoint.calls["summary"])
    endpoint.once["resolution"].append(always("UPDATE"))
    await move(api)
    await settled(api)
    assert len(endpoint.calls["summary"]) == before + 2  # the new session, and the old one again

    looks = []
    monkeypatch.setattr("memstream.stages.summaries.summarizer.revisions", looks.append)
    for turn in (CHESS | {"session_id": "c"}, BUSAN | {"timestamp": "2024-07-01"}):
        await api.say(turn)
        await settled(api)
    assert (looks, len(endpoint.calls["summary"])) == ([], before + 4)


async def test_a_session_that_the_model_refuses_does_not_hold_up_the_others(echoing, endpoint):
    api = echoing
    for session, aside in (("a", "Nonsense."), ("b", "Thanks.")):
        await api.say_each("I live in Oslo.", {"content": aside, "role": "assistant"}, session_id=session)
    await settled(api)
    working = endpoint.script["summary"]
    endpoint.script["summary"] = lambda asked: "no summary" if "Nonsense" in str(asked) else working(asked)
    await retract(api)
    assert await shown(api, "b", having="Thanks") == {"b": "Thanks."}


async def test_erasing_a_memory_after_a_rebuild_leaves_none_of_it(start):
    api = await start(summary_delay=0)
    await api.say_each(OSLO, CHESS, BUSAN)
    await settled(api)
    await api.call("POST", f"memories/{(await home(api))['id']}/erase")
    await shown(api, "overview", having="chess")
    assert await in_store(api.node.store, "Oslo") == await in_store(api.node.store, "Busan") == []


@pytest.mark.parametrize("rebuilt", [True, False])
async def test_an_imported_summary_is_judged_as_it_was_at_home(start, tmp_path, rebuilt):
    api = await start(summary_delay=0)
    await api.say(OSLO)
    await shown(api, "a", having="Oslo")
    await api.stop()
    api = await start(summary_delay=0, stages=without() if rebuilt else without("summarizer"))
    await correct(api)
    if rebuilt:
        await shown(api, "a")
    abroad = await start(data=tmp_path / "abroad", stages=without("summarizer") if rebuilt else without())
    assert (await abroad.http.post("/v1/import", content=await api.export(), params={"user_id": "v"})).is_success
    assert await shown(abroad, "a", user_id="v") == {"a": "2024-01-01 User: I love kayaking."}
