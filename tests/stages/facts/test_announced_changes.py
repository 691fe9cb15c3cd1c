"""An announced change ends what it replaces on its date, whatever happens to either memory meanwhile."""

from datetime import UTC, datetime

import pytest

from support.story import Story, dated

NIGHTS, DAYS = "I work night shifts.", "From February I work day shifts (2026-02)"


async def announce(story):
    await story.say("I work night shifts", NIGHTS, on="2025-11-01")
    change = dated("From February I work day shifts.", "in February", "2026-02")
    return await story.say(
        "I switch to day shifts in February", change, decide=[("day", "UPDATE", "night")], on="2025-12-10"
    )


async def call_off(story, **turn):
    return await story.say(
        "The switch is off", "The switch is off.", decide=[("off", "DELETE", "day shifts")], on="2026-01-10", **turn
    )


async def announce_far(story):
    await story.say("I work at Acme", "I work at Acme.", on="2026-01-05")
    change = dated("From March 2090 I work at Globex.", "March 2090", "2090-03")
    await story.say("I join Globex in March 2090", change, decide=[("Globex", "UPDATE", "Acme")], on="2026-02-05")


async def test_detail_before_the_date_keeps_the_end(story):
    await announce(story)
    await story.say(
        "My nights are on ward 3",
        "I work night shifts on ward 3.",
        decide=[("ward", "UPDATE", "night")],
        on="2026-01-05",
    )
    assert await story.facts("2026-03-01") == [DAYS]


@pytest.mark.parametrize("how", ["edit", "delete_revert"])
async def test_touching_the_old_fact_keeps_the_end(story, how):
    await announce_far(story)
    old = await story.find("Acme")
    if how == "edit":
        await story.api.edit(old, text="I work at Acme Ltd.")
    else:
        await story.api.call("DELETE", f"memories/{old['id']}")
        await story.api.call("POST", f"memories/{old['id']}/revert", {"version": 1})
    assert len(facts := await story.facts("2090-06-01")) == 1, facts


@pytest.mark.parametrize("how", ["delete", "erase", "hide", "sensitive"])
async def test_a_concealed_announcement_does_not_show_its_date(start, endpoint, how):
    api = await start(api_keys="app:default:admin+sensitive, low:default:write", **endpoint.as_model)
    api.http.headers["Authorization"] = "Bearer app"
    await announce_far(story := Story(api, endpoint))
    new = await story.find("Globex")
    if how == "delete":
        await api.call("DELETE", f"memories/{new['id']}")
    elif how == "erase":
        await api.call("POST", f"memories/{new['id']}/erase")
    else:
        await api.edit(new, **{"hidden" if how == "hide" else how: True})
    api.http.headers["Authorization"] = "Bearer low"
    assert "2090" not in (text := await story.context("Where do I work?")), text


async def test_deleting_the_announcement_keeps_the_old_fact(story):
    await announce_far(story)
    await story.api.call("DELETE", f"memories/{(await story.find('Globex'))['id']}")
    assert await story.facts("2090-06-01") == ["I work at Acme."]


async def test_an_edited_announcement_can_be_called_off(story):
    await announce_far(story)
    await story.api.edit(await story.find("Globex"), text="From March 2090 I work at Globex Inc.", confirmed=False)
    await story.say("The Globex job is off", "The new job is off.", decide=[("off", "DELETE", "Globex")])
    assert await story.facts("2090-06-01") == ["I work at Acme."]


async def test_a_change_that_was_announced_twice_can_be_called_off(story):
    await announce(story)
    again = dated("I start on days in February.", "in February", "2026-02")
    await story.say(
        "As I said I start on days in February",
        again,
        decide=[("start", "NOOP", "day shifts"), ("start", "UPDATE", "night")],
        on="2025-12-20",
    )
    await call_off(story)
    assert await story.api.facts() == [NIGHTS]


async def test_a_second_announcement_keeps_the_end_when_the_first_is_erased(story):
    await announce(story)
    again = dated("From February I work day shifts.", "in February", "2026-02")
    await story.say("I switch to day shifts in February", again, on="2025-12-20")
    await story.api.call("DELETE", "sessions", session_id="2025-12-10")
    assert await story.api.facts() == [DAYS]


@pytest.mark.parametrize("how", ["rewind", "delete_message", "edit_message", "revert"])
async def test_an_undone_call_off_restores_the_end(story, how):
    await announce(story)
    hello = await story.say("Hello there", on="2026-01-10")
    off = await call_off(story)
    if how == "rewind":
        await story.api.call(
            "POST", "sessions/rewind", {"user_id": "u", "session_id": "2026-01-10", "event_id": hello}, user_id=None
        )
    elif how == "delete_message":
        await story.api.say({"event_id": off, "op": "delete"})
    elif how == "edit_message":
        await story.say("Nice weather", event_id=off, op="edit")
    else:
        await story.api.call("POST", f"memories/{(await story.find('day shifts'))['id']}/revert", {"version": 1})
    assert await story.api.facts() == [DAYS]


async def test_a_change_can_be_called_off_while_the_rest_of_its_announcement_holds(story):
    await story.say("I work night shifts", NIGHTS, on="2025-11-01")
    change = dated("From February I work day shifts and lead the team.", "February", "2026-02")
    await story.say(
        "From February days, and I lead the team", change, decide=[("day", "UPDATE", "night")], on="2025-12-10"
    )
    await story.say(
        "The switch is off",
        "The switch is off.",
        decide=[("off", "DELETE", "day shifts", "From February I lead the team.")],
        on="2026-01-10",
    )
    assert NIGHTS in await story.api.facts()


@pytest.mark.parametrize("targets", [["Berlin"], ["Oslo", "Berlin"], ["Oslo"]])
async def test_two_changes_in_a_row_each_hold_from_their_date(story, targets):
    await story.say("I live in Oslo", "I live in Oslo.", on="2025-11-01")
    await story.say(
        "I move to Berlin in February",
        dated("From February I live in Berlin.", "February", "2026-02"),
        decide=[("Berlin", "UPDATE", "Oslo")],
        on="2025-12-01",
    )
    await story.say(
        "And in September I move on to Paris",
        dated("From September I live in Paris.", "September", "2026-09"),
        decide=[("Paris", "UPDATE", t) for t in targets],
        on="2025-12-10",
    )
    facts = " ".join(await story.facts("2026-05-01"))
    assert "Berlin" in facts and "Oslo" not in facts, facts


async def test_a_statement_that_arrives_after_the_announcement_of_its_end_holds_until_then(story):
    await story.say(
        "I switch to day shifts in February",
        dated("From February I work day shifts.", "in February", "2026-02"),
        on="2025-12-10",
    )
    await story.say("I work night shifts", NIGHTS, decide=[("night", "UPDATE", "day shifts")], on="2025-11-01")
    assert NIGHTS in await story.facts("2026-01-15")


async def test_an_event_that_changes_a_decision_waits(story):
    await story.say("We chose MongoDB", {"text": "We use MongoDB.", "type": "decision"}, on="2025-11-01")
    await story.say(
        "We migrate to Postgres on 1 March",
        dated("We migrate to Postgres on 1 March.", "1 March", "2026-03-01", "event"),
        decide=[("Postgres", "UPDATE", "MongoDB")],
        on="2025-12-10",
    )
    assert "We use MongoDB." in await story.facts("2026-01-15")


async def test_call_off_survives_export(story):
    await announce(story)
    await call_off(story)
    assert (
        await story.api.http.post("/v1/import", params={"user_id": "v"}, content=await story.api.export())
    ).status_code == 200
    assert await story.api.facts("v") == [NIGHTS]


async def test_end_survives_export(story):
    await announce(story)
    assert (
        await story.api.http.post("/v1/import", params={"user_id": "v"}, content=await story.api.export())
    ).status_code == 200
    assert await story.api.facts("v") == [DAYS]


async def test_a_change_that_is_called_off_no_longer_stands_beside_a_confirmed_memory(story):
    await story.api.remember(NIGHTS, timestamp="2025-11-01T12:00:00Z")
    await story.say(
        "I switch to day shifts in February",
        dated("From February I work day shifts.", "in February", "2026-02"),
        decide=[("day", "UPDATE", "night")],
        on="2025-12-10",
    )
    await call_off(story)
    assert "said later" not in (text := await story.context("thanks")), (text, await story.proposals())


async def test_an_announced_end_follows_its_part_into_the_rest(story):
    await story.say("I live in Oslo and work at Acme", "I live in Oslo and work at Acme.", on="2025-11-01")
    await story.say(
        "I join Globex in June",
        dated("From June I work at Globex.", "June", "2026-06"),
        decide=[("Globex", "UPDATE", "Acme", "I live in Oslo.")],
        on="2025-12-01",
    )
    await story.say(
        "I moved to Bergen",
        "I live in Bergen.",
        decide=[("Bergen", "UPDATE", "Acme", "I work at Acme."), ("Bergen", "DELETE", "I live in Oslo.")],
        on="2026-01-10",
    )
    assert "Acme" not in (facts := " ".join(await story.facts("2026-07-01"))), facts


async def test_a_change_can_come_early(story):
    await announce(story)
    await story.say(
        "I started days already",
        "I work days now.",
        decide=[("now", "UPDATE", "day shifts"), ("now", "UPDATE", "night")],
        on="2026-01-10",
    )
    assert await story.facts("2026-01-15") == ["I work days now."]


async def test_a_detail_without_a_date_keeps_the_end(story):
    await announce(story)
    await story.say(
        "The day shifts will be on ward 3",
        "My day shifts will be on ward 3.",
        decide=[("ward", "UPDATE", "day shifts")],
        on="2026-01-10",
    )
    assert NIGHTS not in (facts := await story.api.facts()), facts


async def test_a_detail_with_the_date_keeps_the_end_until_it_is_called_off(story):
    await announce(story)
    await story.say(
        "From February days on ward 3",
        dated("From February I work day shifts on ward 3.", "February", "2026-02"),
        decide=[("ward", "UPDATE", "day shifts")],
        on="2026-01-10",
    )
    assert NIGHTS not in await story.api.facts()
    await call_off(story, timestamp="2026-01-20T12:00:00Z")
    assert await story.api.facts() == [NIGHTS]


async def test_hiding_the_old_fact_for_a_while_keeps_the_end(story):
    await announce_far(story)
    await story.api.edit(old := await story.find("Acme"), hidden=True)
    await story.api.edit(old, hidden=False)
    assert len(await story.facts("2090-06-01")) == 1


async def test_the_end_is_not_known_before_its_announcement(story):
    await story.say("I work night shifts", NIGHTS, on="2025-11-01")
    then = datetime.now(UTC).isoformat()
    await story.say(
        "I switch to day shifts in February",
        dated("From February I work day shifts.", "in February", "2026-02"),
        decide=[("day", "UPDATE", "night")],
        on="2025-12-10",
    )
    assert await story.api.texts("shifts", kinds=["fact"], known_at=then) == [NIGHTS]


async def test_the_end_is_not_shown_as_of_an_earlier_time(story):
    await announce(story)
    assert "until" not in (text := await story.context("shifts", as_of="2025-11-15T00:00:00Z")), text


async def test_an_abandoned_announcement_ends_nothing(story):
    await story.say("I work night shifts", NIGHTS, on="2025-11-01")
    hello = await story.say("Hello", on="2025-12-10")
    await story.say(
        "I switch to day shifts in February",
        dated("From February I work day shifts.", "in February", "2026-02"),
        decide=[("day", "UPDATE", "night")],
        on="2025-12-10",
    )
    await story.api.call(
        "POST", "sessions/rewind", {"user_id": "u", "session_id": "2025-12-10", "event_id": hello}, user_id=None
    )
    assert await story.api.facts() == [NIGHTS]


async def test_erasing_the_old_fact_keeps_the_announcement(story):
    await announce_far(story)
    await story.api.call("POST", f"memories/{(await story.find('Acme'))['id']}/erase")
    assert await story.api.facts() == ["From March 2090 I work at Globex."]
    assert "I join Globex in March 2090" in await story.api.texts("Globex", kinds=["turn"])
