"""A reply does not depend on whether its user was cached all along, is loaded anew, or is read in pages."""

import asyncio
import gc
import random
from contextlib import contextmanager

import pytest

from memstream.memory.ids import owner_of
from memstream.memory.tags import Tags
from memstream.retrieval.cache import loading, paged
from memstream.retrieval.cache import users as cache
from memstream.retrieval.cache.working_set import WorkingSet
from support.client import eventually
from support.forgetting import keyed

OWNER = owner_of("default", "u")
SAID = [
    "I live in Oslo.",
    "I moved to Busan. The harbour is loud at night.",
    "I am allergic to penicillin. Boots help in the rain.",
    "I love kayaking. Yesterday we saw two seals.",
    "I work at Acme.",
    "I love chess.",
    "Where can I buy a kettle?",
    "Please forget that I love kayaking.",
    "The printer jammed again last week.",
]
ANSWERS = [
    "Since you live in Oslo, try the fjord.",
    "Noted. You are allergic to penicillin.",
    "Kayaking is fun!",
    "Sure.",
]
QUERIES = ["Where do I live?", "Suggest a medicine for me", "What did Ann say about kayaking last week?"]
FILTERS = [
    {},
    {"speaker": "Ann"},
    {"until": "2025-01-15"},
    {"as_of": "2025-01-12"},
    {"session_id": "a", "role": "user"},
    {"metadata": {"n": 1}},
    {"features": ["graph", "links", "levels"]},
]
KEYS = ["admin", "reader"]


@pytest.fixture
async def api(start):
    return await keyed(start)


async def step(api, draw, number, events):
    """One thing that a platform might do. It may be refused, as an edit of an erased turn is."""

    async def call(method, path, body=None, **params):
        reply = await api.http.request(method, f"/v1/{path}", json=body, params={"user_id": "u", **params})
        assert reply.status_code in (200, 404, 409), reply.text
        assert reply.status_code == 200 or "field" in reply.json() or reply.status_code == 409, reply.text

    what = draw.choice(["say"] * 5 + ["edit", "delete", "mark", "mark", "forget", "erase", "session", "rewind"])
    memories, when = await api.memories(), f"2025-01-{draw.randint(1, 28):02}"
    if what == "say" or len(events) < 6 or not memories:
        said = {"content": draw.choice(SAID), "name": draw.choice(["Ann", "Bo"]), "metadata": {"n": number % 2}}
        answer = {"content": draw.choice(ANSWERS), "role": "assistant"}
        turns = [turn | {"event_id": f"e{number}-{n}"} for n, turn in enumerate([said, answer])]
        await api.send(*turns, session_id=draw.choice("abc"), timestamp=when, wait="resolved")
        events += [turn["event_id"] for turn in turns]
    elif what == "edit":
        await api.send({"event_id": draw.choice(events), "op": "edit", "content": draw.choice(SAID)}, wait="resolved")
    elif what == "delete":
        events.remove(event := draw.choice(events))
        await api.send({"event_id": event, "op": "delete"}, wait="resolved")
    elif what == "mark":
        await call(
            "PATCH",
            f"memories/{draw.choice(api.seen or memories)['id']}",
            {draw.choice(["hidden", "sensitive"]): draw.random() < 0.7},
        )
    elif what == "forget":
        await call("DELETE", f"memories/{draw.choice(memories)['id']}")
    elif what == "erase":
        await call("POST", f"memories/{draw.choice(api.seen or memories)['id']}/erase")
    elif what == "session":
        await call("DELETE", "sessions", session_id=draw.choice("abc"))
    else:
        await call("POST", "sessions/rewind", {"user_id": "u", "event_id": draw.choice(events)})
    api.seen = (api.seen + memories)[-6:]


async def replies(api, draw):
    found = []
    for key in KEYS:
        asked = {"user_id": "u", "now": "2025-02-01T00:00:00Z", "explain": True}
        dialogue = [{"role": "user", "content": text} for text in (SAID[0], draw.choice(QUERIES))]
        for method, path, body in [
            ("POST", "search", asked | {"query": draw.choice(QUERIES), "limit": 50} | draw.choice(FILTERS)),
            ("POST", "context", asked | {"query": draw.choice(QUERIES)} | draw.choice(FILTERS)),
            ("POST", "context", asked | {"messages": dialogue}),
            ("GET", draw.choice(["profile", "sessions", "turns"]), None),
        ]:
            headers = {"Authorization": f"Bearer {key}"}
            reply = await api.http.request(method, f"/v1/{path}", json=body, params={"user_id": "u"}, headers=headers)
            assert reply.status_code == 200, reply.text
            found.append(reply.json() | {"trace_id": None})
    return found


@contextmanager
def with_new_cache(api, budget):
    searcher = api.service.searcher
    object.__setattr__(
        searcher, "cache", cache.Cache(api.node.store, budget, lambda *_: asyncio.sleep(0), api.node.embedder)
    )
    try:
        yield
    finally:
        object.__setattr__(searcher, "cache", api.service.cache)


def flat(reply):
    """By path, so that a failure names the value that differs."""
    if isinstance(reply, dict | list):
        pairs = reply.items() if isinstance(reply, dict) else enumerate(reply)
        return {(key, *path): leaf for key, value in pairs for path, leaf in flat(value).items()}
    return {(): reply}


@pytest.mark.parametrize("seed", [0, 1, 15])
async def test_any_history_gives_the_same_replies(api, monkeypatch, seed):
    draw, events, api.seen, own, loads = random.Random(seed), [], [], api.service.cache, []
    apply, load, held_back = own.apply, own._loader.load, []

    def out_of_order(owner, records):
        held_back.append((owner, records))
        while held_back and draw_order.random() < 0.6:
            apply(*held_back.pop(draw_order.randrange(len(held_back))))

    draw_order = random.Random(seed)
    monkeypatch.setattr(own, "apply", out_of_order if seed % 2 else apply)
    monkeypatch.setattr(own._loader, "load", lambda *given: loads.append(given[:2]) or load(*given))
    monkeypatch.setattr(paged, "PAGE", 7)
    monkeypatch.setattr(loading, "PAGE", 7)
    for number in range(24):
        await step(api, draw, number, events)

        async def both(number=number):
            """Tried again if a summary was stored meanwhile."""
            stored = await api.node.store.find([Tags(OWNER).memory()])
            await api.service.flush("u", 60)
            while held_back:
                apply(*held_back.pop())
            found = [await replies(api, random.Random(number))]
            with with_new_cache(api, 10**8):
                found.append(await replies(api, random.Random(number)))
            with with_new_cache(api, 0):
                found.append(await replies(api, random.Random(number)) if number % 6 == 5 else found[0])
            return stored == await api.node.store.find([Tags(OWNER).memory()]) and not held_back and found

        warm, cold, in_pages = await eventually(both)
        assert flat(warm) == flat(cold)
        assert flat(in_pages) == flat(cold)
    assert len(loads) == len(set(loads))


@pytest.mark.parametrize("erased", ["a turn", "a sentence", "a session", "the user"])
async def test_what_is_erased_leaves_the_cache_without_a_search_or_a_new_load(api, erased):
    gc.collect()  # only what earlier tests left; an old set must go without it
    await api.say("The kettle leaks.", session_id="b", name="Bo")
    await api.say("I am allergic to quokkas. Boots help in the rain.", session_id="a", event_id="e")
    await api.search("allergy")
    misses = await api.metric("memstream_cache_lookups_total", result="miss")

    def holds_it():
        sets = [each for each in gc.get_objects() if type(each) is WorkingSet]
        return "quokka" in str([(each.items, list(each.postings), each.fact_records) for each in sets])

    assert holds_it()
    if erased == "a turn":
        await api.say({"event_id": "e", "op": "delete"})
    elif erased == "a sentence":
        await api.call("POST", f"memories/{(await api.memories())[0]['id']}/erase")
    else:
        await api.call(
            "DELETE",
            *(["users"] if erased == "the user" else ["sessions"]),
            session_id="a" if erased == "a session" else None,
        )
    await eventually(lambda: not holds_it(), 10)
    assert ("Boots help in the rain." in await api.texts()) == (erased == "a sentence")
    assert await api.metric("memstream_cache_lookups_total", result="miss") == misses
