"""A context is true while a proposal waits, and after it is rejected."""

import pytest

from support.endpoint import retold
from support.story import Story

DALLAS, SEATTLE = "I live in Dallas.", "I live in Seattle."
MOVE = [(SEATTLE, "UPDATE", "Dallas")]


async def decide(story, verb, **body):
    return await story.api.call("POST", f"proposals/{(await story.proposals())[0]['id']}/{verb}", **body)


@pytest.mark.parametrize(("key", "home"), [("own", "I moved to Seattle."), ("app", "Lives in Dallas")])
@pytest.mark.parametrize("how", ["edit", "add"])
async def test_what_a_user_writes_with_their_own_key_does_not_lock(start, key, home, how):
    api = await start(api_keys="app:default:admin, own:default:write:u")
    api.http.headers["Authorization"] = "Bearer app"
    if how == "edit":
        await api.say("I live in Austin.")
        await api.call("PATCH", f"memories/{(await api.memories())[0]['id']}", {"text": "Lives in Dallas"}, key=key)
    else:
        await api.call("POST", "memories", {"user_id": "u", "text": "Lives in Dallas"}, key=key, user_id=None)
    await api.say("I moved to Seattle.")
    assert await api.facts() == [home]
    assert len((await api.call("GET", "proposals"))["proposals"]) == (key == "app")


@pytest.mark.parametrize(
    ("verb", "body", "homes", "is_marked"),
    [
        ("approve", {}, [SEATTLE], False),
        ("reject", {}, [DALLAS], True),
        ("reject", {"keep": True}, [DALLAS, SEATTLE], False),
    ],
)
async def test_the_newer_statement_stands_beside_the_confirmed_one_until_it_is_decided(
    story, verb, body, homes, is_marked
):
    await story.api.remember(DALLAS, timestamp="2026-01-05T12:00:00Z")
    moved = await story.say("I moved to Seattle", SEATTLE, decide=MOVE, on="2026-02-05")
    assert f"{DALLAS} (said later, on 2026-02-05: «I moved to Seattle»)" in await story.context("thanks")
    assert (await story.api.search("home", kinds=["fact"]))[0]["said_later"] == "I moved to Seattle"
    assert "Seattle" not in await story.context("thanks", as_of="2026-02-01T00:00:00Z")
    await decide(story, verb, **body)
    assert "said later" not in await story.context("thanks")
    assert await story.api.facts() == homes
    assert (await story.turn(moved, "Seattle"))["outdated"] == is_marked


@pytest.mark.parametrize("how", ["repeat", "edit the turn", "delete the turn", "edit the memory"])
async def test_the_newer_statement_goes_once_it_is_no_longer_the_last_word(story, how):
    memory = await story.api.remember(DALLAS)
    moved = await story.say("I moved to Seattle", SEATTLE, decide=MOVE)
    if how == "repeat":
        await story.say(DALLAS, DALLAS)
    elif how == "edit the turn":
        await story.say("Hello there", event_id=moved, op="edit")
    elif how == "delete the turn":
        await story.api.say({"event_id": moved, "op": "delete"})
    else:
        await story.api.edit(memory, text="I live in Plano.")
    assert "Seattle" not in await story.context("thanks")


async def test_a_change_that_a_policy_holds_back_is_not_shown(story):
    await story.api.call("PUT", "policy", {"approval": [{"ops": ["update"]}]}, user_id=None)
    await story.api.remember(DALLAS)
    await story.say("I moved to Seattle", SEATTLE, decide=MOVE)
    assert "Seattle" not in await story.context("thanks")


async def test_a_rejection_undoes_what_its_statement_changed_and_nothing_else(story):
    await story.api.remember("I have a dog.")
    await story.say("I have a cat and a bike", "I have a cat and a bike.")
    gone = [("no pets", "DELETE", "dog"), ("no pets", "DELETE", "cat", "I have a bike.")]
    await story.say("No pets now, and I like tea", "I have no pets.", "I like tea.", decide=gone)
    assert sorted(await story.api.facts()) == ["I have a bike.", "I have a dog.", "I have no pets.", "I like tea."]
    await decide(story, "reject")
    assert await story.api.facts() == ["I have a dog.", "I have a cat and a bike.", "I like tea."]


async def test_a_rejection_takes_the_turns_other_words_for_the_same_change(story):
    await story.api.remember(DALLAS)
    await story.say("I moved to Seattle, and I like tea", SEATTLE, "I moved to Seattle.", "I like tea.", decide=MOVE)
    await decide(story, "reject")
    assert await story.api.facts() == [DALLAS, "I like tea."]


async def test_a_rejected_statement_leaves_its_summary(start, endpoint):
    endpoint.script["summary"] = retold
    story = Story(api := await start(summary_delay=0.1, **endpoint.as_model), endpoint)
    await api.remember(DALLAS)
    await story.say("I moved to Seattle. Tea is nice.", {"text": SEATTLE, "quote": "I moved to Seattle."}, decide=MOVE)
    await api.summarized("Seattle")
    await decide(story, "reject")
    assert "Seattle" not in " ".join(await api.summaries())
    await api.summarized("Tea")


async def test_what_still_holds_waits_with_its_change(story):
    await story.api.remember("I use Remix and MongoDB.")
    await story.say("On Postgres now", "I use Postgres.", decide=[("Postgres", "UPDATE", "MongoDB", "I use Remix.")])
    assert await story.api.facts() == ["I use Remix and MongoDB."]
    await decide(story, "approve")
    assert await story.api.facts() == ["I use Postgres.", "I use Remix."]
    assert (await story.api.texts("Remix", kinds=["fact"]))[0] == "I use Remix."


async def test_an_approved_change_still_waits_for_its_date(story):
    await story.api.remember(DALLAS, timestamp="2026-01-05T12:00:00Z")
    change = {"text": "From 2090 I live in Seattle.", "when": "2090", "date": "2090"}
    await story.say("I move to Seattle in 2090", change, decide=[("Seattle", "UPDATE", "Dallas")])
    await decide(story, "approve")
    assert (await story.api.facts(), await story.facts("2090-06-01")) == ([DALLAS, change["text"]], [change["text"]])


async def test_the_newer_statement_stays_within_the_filters(story):
    await story.api.remember(DALLAS, metadata={"app": "mail"})
    await story.say("I moved to Seattle", SEATTLE, decide=MOVE, metadata={"app": "chat"})
    assert "Seattle" in await story.context("thanks")
    assert (await story.context("thanks", metadata={"app": "mail"})).endswith(f"{DALLAS}\n</memory>")
