import asyncio
import re

import pytest

from support.embedders import ENGLISH
from support.mem0_client import AuthenticationError, MemoryNotFoundError, connect, mem0, texts


@pytest.fixture
async def client(api):
    return await connect(api)


def changes(reply):
    return [(each["event"], each["memory"]) for each in reply["results"]]


async def test_a_conversation_becomes_memories_that_change_and_keep_their_history(api, client):
    said = [{"role": "user", "content": "I live in Oslo."}, {"role": "assistant", "content": "Oslo it is."}]
    added = await client.add(said, user_id="u", metadata={"channel": "web"})
    assert changes(added) == [("ADD", "I live in Oslo.")]
    assert changes(await client.add("I live in Oslo.", user_id="u")) == []
    moved = await client.add({"role": "user", "content": "I live in Busan."}, filters={"user_id": "u"})
    assert changes(moved) == [("UPDATE", "I live in Busan.")]

    id = added["results"][0]["id"]
    assert moved["results"][0]["id"] == id
    assert await client.found("Where do I live?", user_id="u") == await api.facts() == ["I live in Busan."]
    await client.delete(id)
    assert [(each["event"], each["old_memory"], each["new_memory"]) for each in await client.history(id)] == [
        ("ADD", None, "I live in Oslo."),
        ("UPDATE", "I live in Oslo.", "I live in Busan."),
        ("DELETE", "I live in Busan.", None),
    ]
    assert await client.found("Oslo or Busan?", user_id="u") == await client.listed(user_id="u") == []
    for call in (client.get, client.delete):
        with pytest.raises(MemoryNotFoundError):
            await call(id)

    assert changes(await client.add("I live in Busan.", user_id="u")) == [("ADD", "I live in Busan.")]
    assert await client.found("Busan", user_id="u") == ["I live in Busan."]


async def test_both_apis_see_and_edit_the_same_memories(api, client):
    user = "team/a b?é%2F"
    await api.remember("Prefers aisle seats", user)
    id = await client.keep("Allergic to peanuts", user_id=user, run_id="r", metadata={"source": "form"})
    assert re.fullmatch(r"[\w-]+", id, re.ASCII)
    assert await client.listed(user_id=user) == await api.facts(user) == ["Prefers aisle seats", "Allergic to peanuts"]

    updated = await client.update(id, text="Allergic to cashews", metadata={"checked": True})
    assert updated == await client.get(id)
    assert (updated["user_id"], updated["run_id"]) == (user, "r")
    assert updated["updated_at"] > updated["created_at"]
    native = (await api.memories(user))[1]
    assert (native["text"], native["session_id"]) == ("Allergic to cashews", "r")
    assert native["metadata"] == updated["metadata"] == {"source": "form", "checked": True}

    await client.delete_users(user_id=user)
    assert await api.facts(user) == []


async def test_without_infer_no_model_extracts_from_the_messages_and_a_system_prompt_is_not_kept(modelled, endpoint):
    client = await connect(modelled)
    said = [{"role": role, "content": f"Said by the {role}"} for role in ("system", "user", "assistant")]
    assert texts(await client.add(said, user_id="u", infer=False)) == ["Said by the user", "Said by the assistant"]
    assert "Said by" not in endpoint.everything_sent
    assert texts(await client.add("Likes kayaks", user_id="u", async_mode=False)) == ["Likes kayaks"]
    assert "kayaks" in endpoint.everything_sent
    assert {purpose for purpose, calls in endpoint.calls.items() if "Said by" in str(calls)} == {"resolution"}


async def test_a_message_that_gave_no_fact_is_found_changed_and_deleted_like_a_memory(api, client):
    assert texts(await client.add("The boiler is serviced on Fridays.", user_id="u")) == []
    (found,) = (await client.search("boiler", filters={"user_id": "u"}))["results"]
    assert found["categories"] == ["turn"]
    assert await client.found("boiler", user_id="u", categories={"ne": "turn"}) == []

    await client.update(found["id"], text="The boiler is serviced on Mondays.")
    assert await client.found("boiler", user_id="u") == ["The boiler is serviced on Mondays."]
    assert [each["event"] for each in await client.history(found["id"])] == ["ADD", "UPDATE"]
    await client.delete(found["id"])
    assert await client.found("boiler", user_id="u") == await api.search("boiler") == []


async def test_search_ranks_cuts_and_filters_before_it_cuts(api, client):
    await api.say(*(f"Tea number {n} is a green tea." for n in range(220)), wait="searchable", infer=False)
    await client.keep("Owns a red bicycle", user_id="u", metadata={"rank": 7})
    results = (await client.search("green tea", filters={"user_id": "u"}, top_k=3, fields=["score"]))["results"]
    assert [set(each) for each in results] == [{"id", "score"}] * 3
    assert 1 >= results[0]["score"] >= results[1]["score"] >= results[2]["score"] > 0
    assert await client.found("green tea", user_id="u", metadata={"rank": {"gt": 5}}) == ["Owns a red bicycle"]

    for query, similar in [("red bicycle", ["Owns a red bicycle"]), ("quantum chromodynamics", [])]:
        assert texts(await client.search(query, filters={"user_id": "u"}, threshold=0.4)) == similar
    assert await api.metric("memstream_search_seconds_count", transport="mem0") >= 4


@pytest.mark.parametrize("settings", [{}, {"cache_mb": 0}, ENGLISH])
async def test_a_threshold_means_the_same_with_any_embedder_and_in_any_language(start, settings):
    client = await connect(await start(**settings))
    for text in ("Owns a red bicycle", "저는 고양이를 키워요.", "我喜欢爬山。"):
        await client.keep(text, user_id="u")
    unrelated = [(query, []) for query in ("income tax rates", "환율이 얼마예요?", "汇率是多少？")]
    for query, similar in [("red bicycle", ["Owns a red bicycle"]), *unrelated]:
        assert texts(await client.search(query, filters={"user_id": "u"}, threshold=0.4)) == similar


async def test_pages_cover_every_memory_once(client):
    notes = [f"Note {n}" for n in range(5)]
    await client.add([{"content": note} for note in notes], user_id="u", infer=False)
    pages = [await client.get_all(filters={"user_id": "u"}, page=page, page_size=2) for page in (1, 2, 3, 4)]
    assert [texts(page) for page in pages] == [notes[:2], notes[2:4], notes[4:], []]
    assert {page["count"] for page in pages} == {5}
    assert [bool(page["next"]) for page in pages] == [True, True, False, False]
    assert (pages[0]["previous"], "page=1" in pages[1]["previous"], "page=3" in pages[1]["next"]) == (None, True, True)


async def test_the_filter_grammar_selects_the_same_in_get_all_and_search(client):
    ids = {}
    for text, timestamp, options in [
        ("Apple", "2024-01-10T18:00:00Z", {"agent_id": "chef", "metadata": {"n": 1, "tags": ["red"], "ok": True}}),
        ("Banana", "2024-02-10T18:00:00Z", {"run_id": "r1", "metadata": {"n": 2.5, "from": {"city": "Quito"}}}),
        ("Cherry", "2024-03-10T18:00:00Z", {"app_id": "shop", "metadata": {"n": "3", "ok": 1}}),
    ]:
        ids[text] = await client.keep(text, user_id="u", timestamp=timestamp, **options)
    await client.keep("Damson", user_id="v", agent_id="chef")

    for filters, initials in [
        ({"agent_id": "chef"}, "A"),
        ({"agent_id": "*"}, "A"),
        ({"agent_id": None}, "BC"),
        ({"agent_id": {"ne": "chef"}}, "BC"),
        ({"OR": [{"run_id": {"in": ["r1", "r2"]}}, {"app_id": "shop"}]}, "BC"),
        ({"NOT": [{"run_id": "*"}, {"app_id": "*"}]}, "A"),
        ({"NOT": {"AND": [{"run_id": "*"}, {"app_id": "*"}]}}, "ABC"),
        ({"created_at": {"gte": "2024-02-10", "lte": "2024-03-10"}}, "BC"),
        ({"created_at": {"gt": "2024-02-10"}}, "C"),
        ({"created_at": {"lt": "2024-02-10T20:00:00+03:00"}}, "A"),
        ({"updated_at": "2024-02-10"}, "B"),
        ({"keywords": {"contains": "an"}}, "B"),
        ({"keywords": {"contains": "apple"}}, ""),
        ({"keywords": {"icontains": "apple"}}, "A"),
        ({"categories": {"contains": "profile"}}, "ABC"),
        ({"memory_ids": [ids["Apple"], ids["Cherry"]]}, "AC"),
        ({"metadata": {"n": {"gte": 1, "lt": 10}}}, "AB"),
        ({"metadata": {"n": {"nin": [1, "3"]}}}, "B"),
        ({"metadata": {"ok": True}}, "A"),
        ({"metadata": {"ok": "*"}}, "AC"),
        ({"metadata": {"tags": "red"}}, "A"),
        ({"metadata": {"from": {"city": {"icontains": "QUI"}}}}, "B"),
        ({"metadata.n": 2.5}, "B"),
    ]:
        whole = {"AND": [{"user_id": "u"}, filters]}
        assert "".join(text[0] for text in await client.listed(**whole)) == initials, filters
        assert "".join(sorted(text[0] for text in await client.found("fruit", **whole))) == initials, filters

    assert await client.listed(agent_id="chef") == ["Apple", "Damson"]
    assert sorted(await client.found("fruit", OR=[{"user_id": "v"}, {"run_id": "r1"}])) == ["Banana", "Damson"]
    assert await client.listed(user_id={"ne": "u"}) == ["Damson"]
    assert len(await client.listed(user_id="*")) == 4
    assert texts(await client.get_all(filters={"user_id": "u"}, start_date="2024-02-01", end_date="2024-02-10")) == [
        "Banana"
    ]
    cherry = await client.get(ids["Cherry"])
    assert (cherry["app_id"], cherry["metadata"]) == ("shop", {"n": "3", "ok": 1})


async def test_an_agent_or_a_run_needs_no_user(client):
    id = await client.keep("Answer briefly", agent_id="helper")
    await client.add("I live in Oslo.", run_id="r1")
    await client.keep("Likes tea", user_id="helper")
    await client.keep("Likes jam", user_id="helper", agent_id="helper")
    memory = await client.get(id)
    assert (memory["user_id"], memory["agent_id"]) == (None, "helper")
    assert await client.found("style", agent_id="helper", user_id=None) == ["Answer briefly"]
    assert await client.found("home", run_id="r1") == ["I live in Oslo."]
    entities = {(each["type"], each["name"]) for each in (await client.users())["results"]}
    assert entities == {("agent", "helper"), ("run", "r1"), ("user", "helper")}

    await client.delete_users(agent_id="helper")
    assert await client.listed(OR=[{"agent_id": "*"}, {"user_id": "*"}]) == ["Likes tea"]
    await client.reset()
    assert (await client.users())["results"] == await client.listed(run_id="r1") == []


async def test_a_filter_that_names_no_user_is_refused_among_too_many(api, client):
    await api.say(*({"user_id": f"u{n}", "content": ""} for n in range(501)), wait="searchable", infer=False)
    await client.keep("Answer briefly", agent_id="helper")
    await client.refuses("more than 500 users", "get_all", filters={"agent_id": "helper"})
    assert await client.listed(agent_id="helper", user_id=None) == ["Answer briefly"]


async def test_a_fact_that_is_repeated_belongs_to_both_runs(client):
    for run in ("r1", "r2"):
        await client.add("I live in Oslo.", user_id="u", run_id=run)
    assert await client.listed(user_id="u", run_id="r2") == await client.listed(user_id="u") == ["I live in Oslo."]


async def test_delete_all_removes_what_matches_with_its_messages_and_nothing_else(api, client):
    await client.add("I live in Oslo. I love tea.", user_id="u", run_id="r1")
    await client.add([{"content": "I love jazz."}, {"content": "The gate code changed."}], user_id="u", run_id="r2")
    await client.keep("Likes jam", user_id="v", run_id="r3")

    await client.delete_all(filters={"AND": [{"user_id": "u"}, {"keywords": "tea"}]})
    assert await client.listed(user_id="u") == ["I live in Oslo.", "I love jazz."]
    await client.delete_all(run_id="r2")
    assert await client.found("jazz, tea and the gate", user_id="u") == ["I live in Oslo."]
    await client.delete_all(user_id="u")
    assert await client.found("Oslo", user_id="u") == await api.search("Oslo") == []
    assert await client.listed(user_id="v") == ["Likes jam"]
    assert changes(await client.add("I live in Oslo.", user_id="u")) == [("ADD", "I live in Oslo.")]
    assert await client.found("Oslo", user_id="u") == ["I live in Oslo."]


async def test_delete_all_with_no_readable_filter_deletes_nothing(client):
    await client.keep("Likes jam", user_id="u")
    for cause, options in [
        ("name at least one", {}),
        ("name at least one", {"filters": {"keywords": "jam"}}),
        ("user_id", {"user_id": ""}),
        ("more than once", {"user_id": ["v", "u"]}),
        ("filters", {"user_id": "u", "filters": {}}),
        ("filters", {"user_id": "u", "filters": {"run_id": object()}}),
        ("filters", {"user_id": "u", "filters": "[" * 5000}),
        ("filters", {"filters": {"OR": [{"user_id": "v"}, {}]}}),
        ("AND needs", {"filters": {"user_id": "u", "AND": []}}),
        ("colour", {"user_id": "u", "colour": "red"}),
    ]:
        await client.refuses(cause, "delete_all", **options)
    assert await client.listed(user_id="u") == ["Likes jam"]


async def test_a_batch_with_a_wrong_id_changes_nothing(client):
    one, two = [await client.keep(text, user_id=user) for text, user in [("One", "u"), ("Two", "v")]]
    with pytest.raises(MemoryNotFoundError, match=r"memories\.1"):
        await client.batch_delete([{"memory_id": one}, {"memory_id": "0f8fad5b-d9cb-469f-a165-70867728950e"}])
    await client.refuses("text", "batch_update", [{"memory_id": one, "text": "Lost"}, {"memory_id": two}])
    assert await client.listed(user_id=["u", "v"]) == ["One", "Two"]

    await client.batch_update([{"memory_id": one, "text": "Uno"}, {"memory_id": two, "metadata": {"n": 2}}])
    assert ((await client.get(one))["memory"], (await client.get(two))["metadata"]) == ("Uno", {"n": 2})
    await client.batch_delete([{"memory_id": one}, {"memory_id": two}])
    assert await client.listed(user_id="*") == []


async def test_an_expired_memory_is_listed_only_on_request_until_its_date_is_cleared(client):
    id = await client.keep("Has a voucher", user_id="u", expiration_date="2020-01-31")
    assert await client.listed(user_id="u") == []
    assert texts(await client.search("voucher", filters={"user_id": "u"}, reference_date="2020-01-01")) == []
    (expired,) = (await client.get_all(filters={"user_id": "u"}, show_expired=True))["results"]
    assert expired["expiration_date"] == "2020-01-31"
    await client.update(id, expiration_date=None)
    assert await client.found("voucher", user_id="u") == ["Has a voucher"]


async def test_what_is_not_supported_is_refused_by_name(api, client):
    id, mine, deep = await client.keep("Likes jam", user_id="u"), {"user_id": "u"}, {"user_id": "u"}
    for _ in range(50):
        deep = {"AND": [deep]}
    image = {"content": [{"type": "image_url", "image_url": {"url": "cat.png"}}]}
    for cause, call, arguments, options in [
        ("custom_instructions", "add", ["Hello"], mine | {"custom_instructions": "Only food"}),
        ("enable_graph", "add", ["Hello"], mine | {"enable_graph": True}),
        ("expiration_date", "add", ["Hello"], mine | {"expiration_date": "2031-01-01"}),
        ("image_url", "add", [image], mine),
        (r"messages\.1\.role", "add", [[{"content": "Hello"}, {"role": "cat", "content": "Mew"}]], mine),
        ("user_id", "add", ["Hello"], {}),
        ("given twice", "add", ["Hello"], mine | {"filters": {"user_id": "v"}}),
        ("timestamp", "update", [id], {"timestamp": 1700000000}),
        ("rerank", "search", ["jam"], {"filters": mine, "rerank": True}),
        ("top_k", "search", ["jam"], {"filters": mine, "top_k": 201}),
        ("name at least one", "search", ["jam"], {}),
        ("colour", "search", ["jam"], {"filters": mine | {"colour": "red"}}),
        ("regex", "get_all", [], {"filters": {"user_id": {"regex": "."}}}),
        ("created_at", "get_all", [], {"filters": mine | {"created_at": {"gte": "soon"}}}),
        ("more than 8 deep", "get_all", [], {"filters": deep}),
        ("more than 100 conditions", "get_all", [], {"filters": {"OR": [mine] * 101}}),
        ("at most 1,000", "get_all", [], {"filters": {"user_id": {"in": list(range(1001))}}}),
        ("feedback", "feedback", [id, "POSITIVE"], {}),
        ("webhooks", "get_webhooks", ["default"], {}),
        ("profiles", "get_profile", ["u"], {}),
    ]:
        await client.refuses(cause, call, *arguments, **options)
    assert [result["text"] for result in await api.search("hello")] == ["Likes jam"]
    assert not [path for path in (await api.get("/openapi.json"))["paths"] if "mem0" in path or "mcp" in path]


async def test_an_id_gives_no_more_than_the_key_allows(start):
    api = await start(api_keys="root:a:admin,reader:a:read,own:a:write:v,other:b:admin")
    root, reader, own, other = [await connect(api, key) for key in ("root", "reader", "own", "other")]
    with pytest.raises(ValueError, match="not known"):
        await connect(api, "wrong")
    id = await root.keep("Likes jam", user_id="u")

    with pytest.raises(MemoryNotFoundError):
        await other.get(id)
    for refused in (
        lambda: own.get(id),
        lambda: own.delete_all(user_id="u"),
        lambda: own.delete_users(user_id="v"),
        lambda: reader.delete(id),
        lambda: reader.delete_all(user_id="nobody"),
        lambda: reader.add("Hello", user_id="u"),
    ):
        with pytest.raises(AuthenticationError):
            await refused()
    await own.keep("Likes tea", agent_id="helper")
    await own.delete_all(user_id="*", run_id="none")
    assert (
        texts(await own.get_all()) == await own.listed(user_id="*") == await root.listed(user_id="v") == ["Likes tea"]
    )
    assert (await reader.get(id))["memory"] == "Likes jam"
    assert await other.listed(user_id="*") == []


async def test_a_sensitive_memory_is_out_of_reach_of_a_key_that_may_not_see_it(start):
    api = await start(api_keys="root:a:admin,writer:a:write")
    root, writer = await connect(api, "root"), await connect(api, "writer")
    id = (await root.add("I live in Oslo.", user_id="u"))["results"][0]["id"]
    api.http.headers["Authorization"] = "Bearer root"
    (native,) = await api.memories()
    await api.http.patch(f"/v1/memories/{native['id']}", params={"user_id": "u"}, json={"sensitive": True})

    assert await writer.listed(user_id="u") == await writer.found("Oslo", user_id="u") == []
    with pytest.raises(MemoryNotFoundError):
        await writer.history(id)
    await writer.delete_all(user_id="u")
    assert await root.found("Oslo", user_id="u") == ["I live in Oslo."]


async def test_the_async_client_works_too(api):
    async with await asyncio.to_thread(mem0.AsyncMemoryClient, api_key="anything", host=f"{api.url}/mem0") as client:
        id = (await client.add("I live in Oslo.", user_id="u"))["results"][0]["id"]
        await client.batch_update([{"memory_id": id, "text": "Lives in Bergen"}])
        assert texts(await client.search("home", filters={"user_id": "u"})) == ["Lives in Bergen"]
        assert texts(await client.get_all(filters={"user_id": "u"}, page=1, page_size=5)) == ["Lives in Bergen"]
        await client.delete_all(filters={"user_id": "u"})
        assert texts(await client.search("home", filters={"user_id": "u"})) == []
