"""The HTTP contract."""

import json

import pytest


async def test_a_turn_is_acknowledged_once_durable_and_processed_after_a_restart(start):
    api = await start(stages=[])
    reply = await api.send("I live in Oslo.")
    [event_id] = reply.json()["event_ids"]
    assert (reply.status_code, await api.status(event_id)) == (202, {"state": "pending"})
    assert (await api.send("Hello.", wait="searchable", timeout=0.05)).status_code == 202
    await api.stop()
    api = await start()
    await api.reaches("resolved", event_id)
    assert await api.facts() == ["I live in Oslo."]


async def test_a_superseded_turn_is_marked_and_ranks_below_what_holds_now(start, anywhere):
    api = await start(**anywhere)
    old, new = await api.say(
        {"content": "I live in Oslo.", "timestamp": "2022-01-01"},
        {"content": "We moved to Busan.", "timestamp": "2025-01-01"},
    )

    async def found(query, **options):
        return [(r["kind"], r["sources"][0], r["outdated"]) for r in await api.search(query, **options)]

    for query in ("Where do I live?", "I live in Oslo."):
        assert await found(query) == [("fact", new, False), ("turn", new, False), ("turn", old, True)]
    assert await found("Where do I live?", kinds=["turn"], limit=1) == [("turn", new, False)]
    assert sorted(await found("Where do I live?", as_of="2023-01-01")) == [("fact", old, False), ("turn", old, False)]
    assert await found("Where do I live?", as_of="2020-01-01") == []


async def test_search_finds_by_meaning_and_by_stemmed_keyword(api):
    dog, code, _ = await api.say("Our spaniel chewed the sofa.", "Deploying XK-4471 failed.", "The train was late.")
    assert (await api.search("pet damage to furniture"))[0]["sources"] == [dog]
    assert (await api.search("deployed 4471"))[0]["sources"] == [code]
    assert len(await api.search('" OR * NEAR(', limit=2)) == 2


async def test_an_added_memory_is_stored_as_given_and_expires_against_now(api):
    fields = {"type": "project", "expires_at": "2999-01-01T00:00:00Z", "metadata": {"ticket": 7}}
    first, second = [await api.remember("Ships on Friday", **fields) for _ in range(2)]
    assert first.items() >= (fields | {"text": "Ships on Friday", "version": 1, "sources": []}).items()
    assert await api.memories() == [first, second]
    assert await api.get(f"/v1/memories/{first['id']}", user_id="u") == first
    assert len(await api.search("ships")) == 2
    assert await api.search("ships", now="3000-01-01") == []


async def test_listing_pages_through_current_facts_only(api):
    texts = [f"fact {number}" for number in range(6)]
    for text in texts:
        await api.remember(text)
        await api.remember("expired", expires_at="2001-01-01")
    pages = [await api.get("/v1/memories", user_id="u", limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await api.get("/v1/memories", user_id="u", limit=2, cursor=cursor))
    assert [[memory["text"] for memory in page["memories"]] for page in pages] == [texts[:2], texts[2:4], texts[4:]]


async def test_both_headline_metrics_count_and_hold_no_user_data(api):
    async def counts():
        name = "memstream_ingest_to_available_seconds_count"
        lanes = [await api.metric(name, lane=lane) for lane in ("turn", "fact")]
        return [*lanes, await api.metric("memstream_search_seconds_count")]

    before = await counts()
    await api.say("I live in Oslo.", {"role": "assistant", "content": "Noted."}, user_id="zeppelin")
    await api.search("Oslo", "zeppelin")
    assert [after - earlier for after, earlier in zip(await counts(), before, strict=True)] == [2, 1, 1]
    assert "zeppelin" not in (await api.http.get("/metrics")).text


async def test_a_tenant_cannot_be_chosen_over_http(api):
    await api.say("I live in Oslo.", tenant="other")
    assert await api.facts() == ["I live in Oslo."]


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("/v1/turns", {"turns": [{"content": "x"}]}, 422, "turns[0].user_id"),
        ("/v1/turns", {"turns": [{"user_id": "u", "content": "x"}] * 1001}, 422, "turns"),
        ("/v1/turns?wait=forever", {"turns": []}, 422, "wait"),
        ("/v1/turns", [], 422, "body"),
        ("/v1/search", {"user_id": "u", "query": " "}, 422, "query"),
        ("/v1/search", {"user_id": "u", "query": "x", "limit": 201}, 422, "limit"),
        ("/v1/search", {"user_id": "u", "query": "x", "kinds": ["dream"]}, 422, "kinds[0]"),
        ("/v1/search", {"user_id": "u", "query": "x", "colour": "red"}, 422, "colour"),
        ("/v1/search", {"user_id": "u", "query": "x", "min_relevance": 1.1}, 422, "min_relevance"),
        ("/v1/search", {"user_id": "u", "query": "x", "profile": False}, 422, "profile"),
        ("/v1/memories", {"user_id": "u", "text": "x", "type": "wish"}, 422, "type"),
        ("/v1/memories?user_id=u&cursor=x", None, 422, "cursor"),
        ("/v1/memories?user_id=", None, 422, "user_id"),
        ("/v1/memories/none/history?user_id=u", None, 404, "id"),
        ("/v1/turns/status?user_id=u", None, 422, "event_id"),
        ("/v1/dead-letters/replay", {"ids": ["none"]}, 404, "ids"),
    ],
)
async def test_an_error_is_a_problem_document_that_names_the_field(api, path, body, status, field):
    reply = await (api.http.get(path) if body is None else api.http.post(path, json=body))
    assert reply.headers["content-type"] == "application/problem+json"
    assert (reply.status_code, reply.json()["status"], reply.json()["field"]) == (status, status, field)


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        (b"{", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b'{"turns": []}', {"Content-Type": "text/plain"}, 415),
        (b'{"turns": []}', {"Host": "rebound.example"}, 403),
        (b"[" + b"0," * 500_001, {}, 413),
    ],
    ids=["cut short", "too deep", "not declared as JSON", "foreign host", "too large"],
)
async def test_a_bad_request_is_refused_at_the_door(api, content, headers, status):
    reply = await api.http.post("/v1/turns", content=content, headers={"Content-Type": "application/json"} | headers)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")


async def test_the_profile_is_what_a_context_opens_with(api):
    await api.say("I am allergic to peanuts.", "I live in Oslo.")
    profile, context = await api.get("/v1/profile", user_id="u"), await api.context("Thanks!")
    assert ("peanuts" in profile["text"], "Oslo" in profile["text"]) == (True, True)
    assert {(each["section"], each["relevance"]) for each in profile["items"]} == {("profile", None)}
    assert context["items"][: len(profile["items"])] == profile["items"]
    assert "Profile:" not in (await api.context("Thanks!", profile=False))["text"]
    assert await api.get("/v1/profile", user_id="nobody") == {"text": "", "tokens": 0, "items": []}


async def test_the_profile_takes_each_filter_from_the_query_string(api):
    metadata = {"team": "a,b & c", "n": 7}
    allergy = await api.remember("I am allergic to peanuts.", agent_id="chef", timestamp="2020-01-01")
    tea = await api.remember("I prefer tea.", type="preference", metadata=metadata)
    for filters, expected in [
        ({}, [allergy, tea]),
        ({"types": "preference"}, [tea]),
        ({"types": "profile, preference"}, [allergy, tea]),
        ({"types": ["profile", "event,preference"]}, [allergy, tea]),
        ({"kinds": "turn,summary"}, []),
        ({"kinds": ["fact", "turn"]}, [allergy, tea]),
        ({"agent_id": "chef"}, [allergy]),
        ({"metadata": json.dumps(metadata)}, [tea]),
        ({"metadata": '{"n": "7"}'}, []),
        ({"as_of": "2021-01-01T00:00:00+09:00"}, [allergy]),
        ({"known_at": "2021-01-01"}, []),
        ({"now": "2999-01-01", "max_tokens": 5}, []),
    ]:
        items = (await api.get("/v1/profile", user_id="u", **filters))["items"]
        assert [each["id"] for each in items] == [each["id"] for each in expected], filters


async def test_a_profile_filter_that_cannot_be_read_is_refused_by_name(api):
    for name, value in [
        ("user_id", ""),
        ("query", "tea"),
        ("kinds", "fact,dream"),
        ("kinds", ""),
        ("types", "wish"),
        ("metadata", "{"),
        ("metadata", ""),
        ("metadata", "[1]"),
        ("metadata", '"{}"'),
        ("metadata", "[" * 3000),
        ("as_of", "soon"),
        ("max_tokens", 0),
    ]:
        reply = await api.http.get("/v1/profile", params={"user_id": "u", name: value})
        assert (reply.status_code, reply.json()["field"].partition("[")[0]) == (422, name), value


async def test_messages_are_read_as_each_provider_writes_them(api):
    await api.say("I live in Oslo.", "My cello needs new strings.")
    question, options = "Where do I live?", {"now": "2999-01-01", "limit": 3}
    asked = {"role": "user", "content": question}
    call = {"id": "c", "type": "function", "function": {"name": "cello", "arguments": "{}"}}
    openai_step = [
        {"role": "assistant", "content": None, "refusal": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "cello strings"},
    ]
    anthropic_step = [
        {"role": "assistant", "content": [{"type": "text", "text": "A cello?"}, {"type": "tool_use", "name": "cello"}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "cello strings"}]},
    ]
    responses_step = [
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "A cello?"}]},
        {"type": "function_call", "name": "cello", "arguments": "{}"},
        {"type": "function_call_output", "output": "cello strings"},
    ]
    expected = await api.search(question, **options)
    for number, messages in enumerate(
        [
            [asked],
            [{"content": question}],
            [{"role": "Human", "content": [{"type": "text", "text": question}]}],
            [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": question}]}],
            [{"role": "system", "content": "cello " * 200_000}, {"role": "developer", "content": "cello"}, asked],
            [asked, {"role": "user", "content": None}],
            [asked, *openai_step],
            [asked, *anthropic_step],
            [asked, *responses_step],
            [asked, *(openai_step + anthropic_step + responses_step) * 30],
            [*openai_step * 4999, asked],
        ]
    ):
        assert await api.search(None, messages=messages, **options) == expected, number


@pytest.mark.parametrize("path", ["/v1/search", "/v1/context"])
async def test_a_request_without_one_readable_question_is_refused_by_name(api, path):
    asked = {"role": "user", "content": "Hello."}
    for number, (body, status, field) in enumerate(
        [
            ({}, 422, "query"),
            ({"messages": []}, 422, "query"),
            ({"query": "x", "messages": [asked]}, 422, "query"),
            ({"messages": [{"role": "system", "content": "Be brief."}]}, 422, "messages"),
            ({"messages": [{"role": "user", "content": None}, {"role": "tool", "content": "x"}]}, 422, "messages"),
            ({"messages": "Hello."}, 422, "messages"),
            ({"messages": asked}, 422, "messages"),
            ({"messages": [asked] * 10_001}, 422, "messages"),
            ({"messages": ["Hello."]}, 422, "messages[0]"),
            ({"messages": [asked, None]}, 422, "messages[1]"),
            ({"messages": [{"role": ["user"], "content": "x"}]}, 422, "messages[0].role"),
            ({"messages": [{"content": 7}]}, 422, "messages[0].content"),
            ({"messages": [{"content": [{"type": "text"}]}]}, 422, "messages[0].content"),
            ({"messages": [*[asked] * 99, {"content": {"text": "x"}}]}, 422, "messages[99].content"),
            ({"messages": [{"content": "x " * 600_000}]}, 413, "messages[0].content"),
        ]
    ):
        reply = await api.post(path, {"user_id": "u", **body})
        assert (reply.status_code, reply.json()["field"]) == (status, field), number


async def test_a_message_of_any_words_is_searched_for(api):
    await api.say("I live in Oslo.")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    for content in ([image], "\ud83d\0", "?" * 1000, "x" * 100_000, "\n" * 1000 + "."):
        for messages in (
            [{"role": "assistant", "content": content}],
            [{"content": content}, {"role": "assistant", "content": content}, {"content": "Why?"}],
        ):
            assert "Oslo" in (await api.context(None, messages=messages))["text"]
