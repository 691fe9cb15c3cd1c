"""The two files are a data folder as the release with format version 1 left it, with one command still queued."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import orjson
import pytest

from memstream.memory.records import Record
from memstream.memory.wire import decode
from memstream.runtime.seams import open_store
from memstream.settings import Settings
from support.remains import on_disk


@pytest.fixture
def old(embedded):
    embedded["data"].mkdir()
    for file in Path(__file__).parent.glob("1-*.gz"):
        (embedded["data"] / file.name[2:-3]).write_bytes(gzip.decompress(file.read_bytes()))
    return embedded | {"namespace": "memstream"}


@pytest.fixture(params=["sqlite", "weaviate", "rebuilt from its log"])
async def upgraded(request, old, start):
    file = old["data"] / "memstream.store.sqlite3"
    if request.param == "weaviate":  # the same records and stamp, under the same tags
        old |= request.getfixturevalue("weaviate").settings
        with closing(sqlite3.connect(file)) as db:
            records = [decode(Record, body) for (body,) in db.execute("SELECT body FROM records")]
            (stamp,) = db.execute("SELECT body FROM stamp").fetchone()
        assert orjson.loads(stamp)["format_version"] == 1
        async with open_store(Settings(**old)) as store:
            await store.write(records)
            await store.write_stamp(stamp)
    if request.param != "sqlite":
        file.unlink()
    return await start(**old)


async def test_it_opens_whole_and_takes_every_later_kind_of_change(upgraded, old):
    api = upgraded
    await api.reaches("resolved", "queued")
    assert await api.facts() == ["We moved to Busan.", "Answer briefly.", "I love kayaking."]
    assert [(v["text"], v["metadata"]) for v in await api.history((await api.memories())[0])] == [
        ("I live in Oslo.", {"channel": "web"}),
        ("We moved to Busan.", {}),
    ]
    assert "2022-06-01 User: I live in Oslo." in await api.summaries()
    assert [letter["event_ids"] for letter in await api.dead_letters()] == [["oslo"]]
    assert (await api.call("GET", "users", user_id=None))["users"] == ["u", "room"]
    await api.say("Charge 4111 1111 1111 1111 please.", event_id="card", session_id="s2")  # a retry, not a conflict

    await api.say({"event_id": "busan", "op": "delete"})
    assert (await api.facts())[0] == "I live in Oslo."
    await api.call("DELETE", "speakers", speaker="p7", user_id=None)
    assert await api.facts("room") == ["I work at Acme."]
    assert on_disk(old["data"], "quince") == on_disk(old["data"], "to Busan") == []
