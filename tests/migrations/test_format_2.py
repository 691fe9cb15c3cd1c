"""The two files are a data folder as the release with format version 2 left it. `2-sent.json` is what it was sent."""

import json
from pathlib import Path

import pytest

from support.processes import memstream

FORMAT = 2
SENT = json.loads((Path(__file__).parent / "2-sent.json").read_text(encoding="utf-8"))


async def turns_of(api, user_id):
    lines = map(json.loads, (await api.export(user_id)).splitlines())
    return {line["sources"][0]: line for line in lines if line["kind"] == "turn"}


async def test_it_opens_whole_and_its_proposals_are_listed_for_the_tenant(upgraded):
    [memory] = await upgraded.memories()
    assert (memory["text"], memory["sources"], memory["quote"]) == ("I live in Oslo.", ["oslo", "again"], None)
    assert await upgraded.texts("Oslo", agent_id="support", kinds=["fact"]) == ["I live in Oslo."]
    assert [(each["outcome"], each["text"]) for each in (await upgraded.status("again"))["facts"]] == [
        ("repeated", "I live in Oslo.")
    ]
    proposals = (await upgraded.call("GET", "proposals", user_id=None))["proposals"]
    assert [each["user_id"] for each in proposals] == ["p", "q"]
    await upgraded.call("POST", f"proposals/{proposals[1]['id']}/approve", user_id="q")
    assert await upgraded.facts("q") == ["I live in Nantes."]


@pytest.mark.parametrize("no_redact", [None, "all", "passwords"])
async def test_a_turn_that_is_sent_again_is_still_a_retry(start, old, no_redact):
    api = await start(**old, no_redact=no_redact)
    before = await turns_of(api, "r")
    await api.say(*SENT["turns"])
    await api.say("The last one.", user_id="r", event_id="last")
    assert await api.dead_letters() == []
    assert {id: turn for id, turn in (await turns_of(api, "r")).items() if id != "last"} == before

    for event_id, content in [("ports", "The hosts are 5173 5432 6379 8000."), ("use", "Cancelling it.")]:
        [turn] = [each for each in SENT["turns"] if each["event_id"] == event_id]
        reply = await api.send(turn | {"content": content}, wait="searchable")
        assert "conflict" in reply.json()["failed"][0]["reason"]


async def test_a_file_that_is_imported_again_keeps_its_ids_and_adds_only_what_was_refused(start, old, tmp_path):
    api = await start(**old)
    for (name, text), user_id, added in zip(SENT["files"].items(), "fghi", (2, 2, 0, 0), strict=True):
        before = await turns_of(api, user_id)
        (file := tmp_path / name).write_text(text, encoding="utf-8")
        code, _, errors = await memstream("ingest", file, "--url", api.url, "--user", "i")
        after = await turns_of(api, user_id)
        assert (code, len(after) - len(before)) == (0, added), errors
        assert before and before.items() <= after.items()
