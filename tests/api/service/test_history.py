import asyncio

from support.processes import memstream


async def test_an_edit_keeps_what_it_does_not_mention_and_a_revert_appends(start, anywhere):
    api = await start(**anywhere)
    memory = await api.remember("I drink tea.", type="preference", metadata={"a": 1, "b": 2})
    edited = await api.edit(memory, text="I drink coffee.", metadata={"b": None, "c": 3}, version=1, reason="asked")
    assert (edited["version"], edited["type"], edited["metadata"]) == (2, "preference", {"a": 1, "c": 3})
    assert "version 2" in (await api.edit(memory, 409, text="I drink milk.", version=1))["detail"]
    assert (await api.edit(memory, text="I drink coffee."))["version"] == 2

    path = f"memories/{memory['id']}"
    assert (await api.call("DELETE", path))["text"] == "I drink coffee."
    await api.call("GET", path, expect=404)
    await api.edit(memory, 409, text="I drink milk.")
    assert await api.texts() == []
    await api.call("POST", f"{path}/revert", {"version": 9}, expect=404)
    assert (await api.call("POST", f"{path}/revert", {"version": 1}))["metadata"] == {"a": 1, "b": 2}
    assert await api.texts() == ["I drink tea."]
    assert [(v["op"], v["current"], v["reason"]) for v in await api.history(memory)] == [
        ("add", False, None),
        ("update", False, "asked"),
        ("delete", False, None),
        ("update", True, "revert to version 1"),
    ]


async def test_of_edits_against_one_version_exactly_one_wins_and_others_all_land(api):
    memory = await api.remember("Zero.")

    def patch(**body):
        return api.http.patch(f"/v1/memories/{memory['id']}?user_id=u", json=body)

    replies = await asyncio.gather(*(patch(text=f"Edit {n}.", version=1) for n in range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 5
    await asyncio.gather(*(patch(metadata={str(n): n}) for n in range(6)))
    assert (await api.memories())[0]["metadata"] == {str(n): n for n in range(6)}


async def test_a_correction_outdates_its_turn_and_holds_against_a_turn_from_the_future(api):
    await api.say("I live in Oslo.", timestamp="2099-01-01")
    await api.edit((await api.memories())[0], text="I live in Bergen.")
    assert [(r["text"], r["outdated"]) for r in await api.search("Where do I live?")] == [
        ("I live in Bergen.", False),
        ("I live in Oslo.", True),
    ]


async def test_a_change_of_properties_moves_nothing_in_time(api):
    await api.say_each(
        *({"content": "I live in Oslo.", "timestamp": t, "event_id": t} for t in ("2020-01-01", "2024-01-01"))
    )
    (before,) = await api.memories()
    after = await api.edit(before, labels=["home"])
    assert after == before | {"labels": ["home"], "version": 2, "recorded_at": after["recorded_at"]}
    assert not any(result["outdated"] for result in await api.search("Where do I live?"))


async def test_the_past_can_be_read_compared_and_blamed(api):
    await api.say({"content": "I live in Oslo.", "event_id": "e1", "timestamp": "2020-01-01"})
    dropped = await api.remember("I own a Volvo.")
    then = dropped["recorded_at"]
    await asyncio.sleep(0.01)
    await api.say({"content": "I live in Busan.", "event_id": "e2", "timestamp": "2024-01-01"}, "I love kayaking.")
    await api.call("DELETE", f"memories/{dropped['id']}")
    home = f"memories/{(await api.memories())[0]['id']}"

    believed = await api.call("GET", "memories", known_at=then)
    assert [memory["text"] for memory in believed["memories"]] == ["I live in Oslo.", "I own a Volvo."]
    assert (await api.call("GET", home, known_at=then))["text"] == "I live in Oslo."
    assert sorted(await api.texts(kinds=["fact"], known_at=then)) == ["I live in Oslo.", "I own a Volvo."]
    diff = await api.call("GET", "diff", since=then)
    assert [[each["text"] for each in diff[part]] for part in ("added", "removed")] == [
        ["I love kayaking."],
        ["I own a Volvo."],
    ]
    assert diff["changed"] == [await api.call("GET", f"{home}/diff")]
    assert [(w["change"], w["text"]) for w in diff["changed"][0]["words"]] == [
        ("same", "I live in"),
        ("removed", "Oslo."),
        ("added", "Busan."),
    ]
    by_truth = await api.call("GET", "diff", since="2021-01-01", until="2024-06-01", by="valid")
    assert (len(by_truth["changed"]), by_truth["added"], by_truth["removed"]) == (1, [], [])

    blamed = (await api.call("GET", f"{home}/blame"))["versions"][-1]
    assert (blamed["actor"], blamed["reason"]) == ("resolver", "home has one value at a time")
    assert [(turn["sources"], turn["text"]) for turn in blamed["turns"]] == [(["e2"], "I live in Busan.")]
    first = await api.call("GET", "log", limit=3)
    rest = await api.call("GET", "log", cursor=first["next_cursor"])
    assert [v["op"] for v in first["versions"] + rest["versions"]] == ["delete", "add", "update", "add", "add"]
    assert rest["next_cursor"] is None


async def test_a_trace_tells_which_versions_a_context_used(start, anywhere):
    api = await start(**anywhere)
    memory = await api.remember("I drink tea.")
    trace = f"traces/{(await api.context('What do I drink?'))['trace_id']}"
    await api.edit(memory, text="I drink coffee.")
    assert [(i["id"], i["version"], i["text"]) for i in (await api.call("GET", trace))["items"]] == [
        (memory["id"], 1, "I drink tea.")
    ]
    await api.call("GET", "traces/0", expect=404)


async def test_a_memory_sent_twice_under_one_key_is_added_once(api):
    once, again = [await api.remember("I drink tea.", idempotency_key="k") for _ in range(2)]
    assert [once] == [again] == await api.memories()
    await api.call("POST", "memories", {"user_id": "u", "text": "Other.", "idempotency_key": "k"}, expect=409)


async def test_the_command_line_edits_compares_checks_moves_and_erases(api, tmp_path):
    async def run(*arguments, code=0):
        found, output, errors = await memstream(*arguments, url=api.url, user="u")
        assert found == code, errors
        return output + errors

    await api.say("I live in Oslo.")
    id = (await api.memories())[0]["id"]
    assert "v2" in await run("edit", id, "I live in Bergen.", "--label", "home", "--expect", 1)
    assert "I live in [-Oslo.-] {+Bergen.+}" in await run("diff", id)
    assert "user: I live in Oslo." in await run("blame", id)

    checks = tmp_path / "checks.yaml"
    checks.write_text("\ufeff- Query: Where do I live?\r\n  finds: bergen\r\n  not: [Oslo]\r\n", encoding="utf-8")
    assert "1 passed, 0 failed" in await run("test", checks)
    await run("revert", id, 1)
    assert "did not find: bergen" in await run("test", checks, code=1)
    checks.write_text('[{"query": "Where?", "find": "Oslo"}]')
    assert "expectation 1: find" in await run("test", checks, code=2)

    await run("export", file := tmp_path / "u.jsonl")
    await run("erase", "user", "u")
    assert await run("memories") == "no memories\n"
    await run("import", file)
    assert (await run("log")).count(id) == 3
