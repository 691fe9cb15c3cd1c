import pytest

SAID = [f"Message {number}." for number in range(7)]


@pytest.fixture(params=[512, 0], ids=["cached", "too large to cache"])
async def api(request, start):
    api = await start(cache_mb=request.param)
    await api.say(
        *({"content": text, "event_id": str(n)} for n, text in enumerate(SAID)),
        session_id="long",
        timestamp="2025-01-01",
    )
    await api.say(
        "I live in Oslo.", {"content": "Noted.", "role": "assistant"}, session_id="short", timestamp="2025-02-01"
    )
    await api.say("Hello.", timestamp="2025-03-01", name="Guest", speaker_id="g1")
    return api


async def texts(api, **query):
    page = await api.call("GET", "turns", **query)
    return [turn["text"] for turn in page["turns"]], page


async def test_sessions_come_latest_first_a_page_at_a_time(api):
    first = await api.call("GET", "sessions", limit=2)
    rest = await api.call("GET", "sessions", cursor=first["next_cursor"])
    listed = [(each["session_id"], each["turns"], each["opening"]) for each in first["sessions"] + rest["sessions"]]
    assert listed == [(None, 1, "Hello."), ("short", 2, "I live in Oslo."), ("long", 7, SAID[0])]
    assert rest["next_cursor"] is None and first["sessions"][0]["speakers"][0]["name"] == "Guest"


async def test_turns_are_paged_in_both_directions_around_an_event(api):
    middle, page = await texts(api, around="3", limit=3)
    assert middle == SAID[2:5]
    assert (await texts(api, around="3", cursor=page["next_cursor"]))[0] == SAID[5:]
    assert (await texts(api, around="3", cursor=page["previous_cursor"]))[0] == SAID[:2]
    assert (await texts(api, session_id="long", latest=True, limit=2))[0] == SAID[5:]
    assert (await texts(api, sessionless=True))[0] == ["Hello."] and len((await texts(api))[0]) == 10
    await api.call("GET", "turns", around="unknown", expect=404)
    await api.call("GET", "turns", cursor="3", expect=422)


async def test_an_edited_turn_keeps_its_place_and_a_deleted_one_is_gone(api):
    await api.say(
        {"op": "edit", "event_id": "1", "content": "Changed."}, {"op": "delete", "event_id": "2"}, session_id="long"
    )
    found, page = await texts(api, session_id="long", limit=3)
    assert found == [SAID[0], "Changed.", SAID[3]] and [turn["edited"] for turn in page["turns"]] == [
        False,
        True,
        False,
    ]


async def test_a_turn_comes_with_its_facts_and_is_concealed_with_them(api):
    turn = (await texts(api, session_id="short", include_status=True))[1]["turns"][0]
    assert [fact["outcome"] for fact in turn["status"]["facts"]] == ["added"]
    await api.edit((await api.memories())[0], hidden=True)
    assert (await texts(api, session_id="short"))[0] == ["Noted."]
    assert "Oslo" not in str(await api.call("GET", "sessions"))
    await api.call("GET", "turns", around=turn["event_id"], expect=404)


async def test_search_filters_by_speaker_role_labels_and_time(api):
    await api.remember("Likes figs.", labels=["Food"])
    assert await api.texts("hello", speaker="g1") == await api.texts("hello", speaker="guest") == ["Hello."]
    assert await api.texts("noted", role="assistant") == ["Noted."]
    assert await api.texts("figs", labels=["food", "drink"]) == ["Likes figs."]
    found = await api.texts("Oslo", since="2025-02-01", until="2025-03-01", kinds=["turn"])
    assert sorted(found) == ["I live in Oslo.", "Noted."]
    body = {"user_id": "u", "query": "a", "since": "2025-02-01", "until": "2025-01-01"}
    assert (await api.call("POST", "search", body, user_id=None, expect=422))["field"] == "until"
