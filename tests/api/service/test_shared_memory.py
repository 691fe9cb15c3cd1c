import json

import pytest

from support.processes import memstream

QUESTION = "When is the launch?"


@pytest.fixture
async def team(start):
    keys = [{"key": "admin"}, {"key": "bound", "rights": "read", "user_id": "u", "shared": ["team"]}]
    api = await start(api_keys=json.dumps(keys))
    api.http.headers["Authorization"] = "Bearer admin"
    await api.say("I will be on holiday during the launch.", event_id="same")
    await api.say("The launch is on March 14.", user_id="team", event_id="same", name="(from u)")
    await api.remember("Always announce the launch in French.", "team", type="rule")
    await api.remember("Is allergic to peanuts.", "team")
    await api.remember("The launch budget is cut.", "team", sensitive=True)
    await api.call("PUT", "blocks/persona", {"text": "A pirate."}, user_id="team")
    return api


async def test_shared_ids_are_ranked_with_the_users_own_and_give_no_rules_blocks_or_profile(team):
    results = await team.search(QUESTION, shared=["team", "team", "u", "nobody"], kinds=["turn"])
    assert sorted(each["user_id"] for each in results) == ["team", "u"]
    assert (
        results[0]["score"] >= results[1]["score"] and len(await team.search(QUESTION, shared=["team"], limit=1)) == 1
    )
    context = await team.context(QUESTION, shared=["team"], min_relevance=0)
    assert (
        "(from u) user: I will be on holiday" in context["text"]
        and "] (from team) (from u): The launch" in context["text"]
    )
    assert "French" not in context["text"] and "pirate" not in context["text"]
    assert {item["section"] for item in context["items"] if item["user_id"] == "team"} <= {"turn", "fact", "summary"}
    assert (await team.context(QUESTION, shared=["team"], max_tokens=70))["tokens"] <= 70


async def test_a_bound_key_reads_only_the_ids_on_its_list_and_only_by_sharing(team):
    async def search(expect=200, **fields):
        body = {"user_id": "u", "query": "launch budget"} | fields
        return json.dumps(await team.call("POST", "search", body, key="bound", user_id=None, expect=expect))

    assert "March 14" in (found := await search(shared=["team"])) and "budget" not in found
    await search(403, shared=["other"])
    await search(403, user_id="team")


async def test_a_trace_has_the_shared_lines_until_they_are_erased(team):
    trace = f"traces/{(await team.context(QUESTION, shared=['team'], min_relevance=0))['trace_id']}"
    assert {item["user_id"] for item in (await team.call("GET", trace))["items"]} == {"u", "team"}
    await team.call("DELETE", "users", user_id="team")
    assert {item["user_id"] for item in (await team.call("GET", trace))["items"]} == {"u"}


async def test_a_context_explains_what_it_left_out(api):
    await api.say(*(f"The launch checklist has item number {n} about the rollout." for n in range(12)), infer=False)
    tight = await api.context("launch checklist", max_tokens=120, explain=True, min_relevance=0)
    assert {each["reason"] for each in tight["left_out"]} == {"budget"} and len(
        tight["items"] + tight["left_out"]
    ) == 12
    strict = await api.context("zebra", explain=True, min_relevance=1)
    assert {each["reason"] for each in strict["left_out"]} == {"irrelevant"}
    assert "left_out" not in await api.context("launch checklist", max_tokens=120)


async def test_the_command_line_takes_shared_ids(team):
    _, output, _ = await memstream(
        "context", "--user", "u", "--shared", "team", QUESTION, url=team.url, api_key="admin"
    )
    assert "(from team)" in output
