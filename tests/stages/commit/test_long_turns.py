"""A user with many long turns is searched, exported and erased a few megabytes at a time."""

import json

import numpy as np
import pytest

from memstream.memory.ids import owner_of, turn_id
from memstream.memory.tags import Tags
from memstream.memory.values import Passage, pack
from memstream.store.base import PAGE_BYTES
from support.records import direction, record
from support.served import count_served

OWNER = owner_of("default", "u")
TURNS, PASSAGES, TEXT = 40, 4, "The roof leaks again. " * 45_000
MOST_BYTES = PAGE_BYTES + 2 * len(TEXT)


def long_turn(number):
    packed = pack(direction(*np.random.default_rng(number).normal(size=384)))
    passages = [Passage(start=22 * n, end=22 * n + 21, packed=packed, terms="roof leak") for n in range(PASSAGES)]
    ids = {"id": turn_id(OWNER, f"e{number}"), "session_id": "kept" if number < 2 else "long"}
    return record(number, TEXT, role="assistant", passages=passages, index_version=1, **ids)


@pytest.fixture(params=["sqlite", "weaviate"])
async def api(request, start):
    api = await start(
        **request.getfixturevalue("weaviate").settings if request.param == "weaviate" else {}, partitions=1
    )
    await api.say("Hello.", user_id="other")  # so that the next command comes after the records below
    for number in range(TURNS):
        await api.node.store.write([long_turn(number)])
    return api


async def stored_turns(api):
    return [each.seq for each in await api.node.store.find([Tags(OWNER).everything()]) if each.kind == "turn"]


async def test_long_turns_are_searched_and_erased_in_pages(api, monkeypatch):
    served = count_served(api.node.store, monkeypatch)
    assert {result["text"] for result in await api.search("roof", limit=3)} == {TEXT}
    assert len((await api.service.cache.whole(OWNER)).items) == TURNS
    await api.call("DELETE", "sessions", session_id="long")
    assert await stored_turns(api) == [0, 1]
    assert served["largest"] <= MOST_BYTES


async def test_long_turns_are_exported_and_their_user_is_erased_in_pages(api, monkeypatch):
    served = count_served(api.node.store, monkeypatch)
    assert [json.loads(line)["text"] for line in (await api.export()).splitlines()] == [TEXT] * TURNS
    served.clear()
    await api.call("DELETE", "users")
    assert await stored_turns(api) == []
    assert served["largest"] <= MOST_BYTES
