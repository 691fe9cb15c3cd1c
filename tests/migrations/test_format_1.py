"""The two files are a data folder as the release with format version 1 left it, with one command still queued."""

import pytest

from support.client import eventually
from support.reindexing import finished, old_records
from support.remains import on_disk, stored

FORMAT = 1


async def test_its_records_and_its_queued_command_gain_statements(upgraded):
    await upgraded.reaches("resolved", "queued")
    await finished(upgraded)
    assert await old_records(upgraded.node.store) == []
    turns = [record for record in await stored(upgraded.node.store) if record.kind == "turn"]
    assert {"oslo", "queued"} <= {turn.sources[0] for turn in turns if turn.statements}


async def test_it_opens_whole_and_takes_every_later_kind_of_change(upgraded, old):
    api = upgraded
    await api.reaches("resolved", "queued")
    assert await api.facts() == ["We moved to Busan.", "Answer briefly.", "I love kayaking."]
    assert [(v["text"], v["metadata"]) for v in await api.history((await api.memories())[0])] == [
        ("I live in Oslo.", {"channel": "web"}),
        ("We moved to Busan.", {}),
    ]
    assert "Oslo" not in await api.summaries()
    assert [letter["event_ids"] for letter in await api.dead_letters()] == [["oslo"]]
    assert (await api.call("GET", "users", user_id=None))["users"] == ["u", "room"]
    await api.say("Charge 4111 1111 1111 1111 please.", event_id="card", session_id="s2")  # a retry, not a conflict

    await api.say({"event_id": "busan", "op": "delete"})
    assert (await api.facts())[0] == "I live in Oslo."
    await api.summarized("2022-06-01 User: I live in Oslo.")
    await api.call("DELETE", "speakers", speaker="p7", user_id=None)
    assert await api.facts("room") == ["I work at Acme."]
    assert on_disk(old["data"], "quince") == on_disk(old["data"], "to Busan") == []


@pytest.mark.parametrize("cached", [True, False])
async def test_a_summary_that_was_already_stale_is_withheld_and_then_rebuilt(old, start, cached):
    api = await start(**old, stages=["committer"], cache_mb=512 * cached)
    assert "Oslo" not in await api.summaries()
    assert "Oslo" in str(await api.texts(kinds=["summary"], as_of="2023-01-01"))
    await api.stop()

    api = await start(**old)

    async def is_gone():
        return "Oslo" not in str(await api.texts(kinds=["summary"], as_of="2023-01-01"))

    await eventually(is_gone)
