import pytest

from support.client import eventually
from support.remains import in_store


async def overview(api, having=""):
    async def found():
        results = await api.search("anything", kinds=["summary"], features=["levels"], limit=50)
        return next((r["text"] for r in results if r.get("overview") and having in r["text"]), None)

    return await eventually(found)


async def test_sessions_roll_up_and_a_question_gets_its_level(start, anywhere):
    api = await start(**anywhere, summary_delay=0)
    said = ["I started the atlas project.", "I sold a zanzibarite map for the atlas.", "I finished the atlas project."]
    for month, text in enumerate(said, start=1):
        await api.say(text, session_id=f"s{month}", timestamp=f"2025-0{month}-01", event_id=f"e{month}")
    assert await overview(api, "finished") == "\n".join(f"2025-0{n}-01 User: {t}" for n, t in enumerate(said, start=1))

    async def first(query, **options):
        result = (await api.search(query, now="2025-06-01", **options))[0]
        return result["kind"], result["session_id"]

    assert await first("How has my project gone?") == ("summary", None)
    assert await first("Summarize February 2025") == ("summary", "s2")
    assert await first("What map did I sell?") == ("fact", "s2")
    assert (await first("How has my project gone?", features=[]))[0] != "summary"
    of_sessions = await api.search("How has my project gone?", kinds=["summary"])
    assert sorted(result["session_id"] for result in of_sessions) == ["s1", "s2", "s3"]

    await api.say("I started the globe project.", event_id="e1", op="edit")
    assert "started the atlas" not in await overview(api, "globe")
    await api.call("DELETE", "sessions", session_id="s2")
    assert await in_store(api.node.store, "zanzibarite") == []
    assert (await overview(api, "finished")).count("\n") == 1


@pytest.mark.parametrize("cached", [True, False])
async def test_compaction_gives_the_summary_the_latest_turns_and_the_pressure(start, cached):
    api = await start(summary_delay=0, cache_mb=512 * cached)
    turns = [{"content": f"Message number {n} of this session.", "event_id": f"e{n}", "role": "tool"} for n in range(9)]
    await api.say("I live in Oslo.", *turns, session_id="s")
    await api.say(
        "Another session.", {"event_id": "e7", "op": "edit", "content": "Edited."}, {"event_id": "e6", "op": "delete"}
    )
    await api.summarized("Oslo")

    async def compact(max_tokens):
        return await api.call("POST", "sessions/compact", {"user_id": "u", "session_id": "s", "max_tokens": max_tokens})

    whole = await compact(1000)
    assert (len(whole["turns"]), whole["left_out"], whole["level"]) == (9, 0, "ok")
    assert (await compact(whole["tokens"]))["level"] == "warning"
    tight = await compact(65)
    assert [turn["text"] for turn in tight["turns"]] == [turns[5]["content"], "Edited.", turns[8]["content"]]
    assert ("Oslo" in tight["summary"], tight["left_out"], tight["level"]) == (True, 6, "full")
    assert tight["tokens"] <= 65 < 65 * tight["pressure"]
    assert (await compact(1))["tokens"] == 0
