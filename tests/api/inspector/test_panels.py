import asyncio
import re

from playwright.async_api import expect

from memstream.retrieval.ranking.ranker import WEIGHTS
from support.endpoint import completion, echo_users

OSLO, BUSAN, ACME = "I live in Oslo.", "We moved to Busan.", "I work at Acme."
LAG = r"\d[\d.]* m?s"


async def move(api):
    await api.say(OSLO, timestamp="2022-06-01T10:00:00Z", session_id="spring", name="Speaker A")
    await api.say(BUSAN, timestamp="2025-03-14T10:00:00Z", session_id="autumn", name="Speaker A")


async def test_a_new_user_says_something_and_it_becomes_a_fact(api, visit):
    ui = await visit(api, user=None, timezone_id="Asia/Kolkata")
    await expect(ui.panel).to_contain_text("No user is open")
    await ui.enter("Any user id", "new")
    await expect(ui.panel).to_contain_text("No memories yet")
    await ui.page.get_by_text("Options").click()
    await ui.field("Said at: day").fill("2024-05-01")
    await ui.field("Said at: time").fill("09:30")
    await ui.enter("Turn", OSLO)
    latest = ui.rows("Turns sent").first
    await expect(latest).to_contain_text(re.compile(f"Searchable {LAG}Facts {LAG}new{OSLO}"))
    await expect(ui.texts("Memories")).to_have_text([OSLO])
    assert (await api.memories("new"))[0]["timestamp"] == "2024-05-01T09:30:00+05:30"

    await ui.press("Use the present")
    for said, drawn in ((OSLO, f"supports{OSLO}"), (BUSAN, "updated"), ("Is it raining?", "No new fact")):
        await ui.enter("Turn", said)
        await expect(latest).to_contain_text(drawn)


async def test_a_turn_is_searchable_while_the_model_thinks_and_one_that_fails_is_replayed(modelled, endpoint, visit):
    thought = asyncio.Event()

    async def hopeless(material):
        await thought.wait()
        return completion("no JSON") if material["new"][0]["text"] == OSLO else {"facts": []}

    endpoint.script["extraction"] = hopeless
    ui = await visit(modelled, "dead-letters", user="u")
    await expect(ui.panel).to_contain_text("No dead letters")
    await ui.enter("Turn", OSLO)
    await expect(ui.rows("Turns sent")).to_contain_text(re.compile(f"Searchable {LAG}Facts waiting"))
    thought.set()
    await expect(ui.rows("Turns sent")).to_contain_text("among the dead letters")
    await expect(ui.rows("Dead letters")).to_contain_text(["extractor"])

    endpoint.script["extraction"] = echo_users
    await ui.press("Replay")
    await expect(ui.panel).to_contain_text("No dead letters")
    await modelled.reaches("resolved", (await modelled.cited("Oslo", kinds=["turn"]))[0])
    assert await modelled.facts() == [OSLO]


async def test_search_gives_the_services_order_with_every_reason(api, visit):
    await move(api)
    ui = await visit(api, "search")
    await ui.enter("Query", "Where do I live?")
    results = await api.search("Where do I live?", explain=True)
    await expect(ui.texts("Results")).to_have_text([result["text"] for result in results])
    outdated = ui.rows("Results").filter(has_text="outdated")
    await expect(outdated).to_contain_text("It was moved down")
    await expect(outdated).to_contain_text("Adjustment for superseded facts−3.50")

    best = ui.rows("Results").first
    await expect(best.get_by_title("Relevance")).to_have_text(re.compile(r"\d+%"))
    shown = int((await best.get_by_title("Relevance").inner_text()).strip("<%"))
    assert abs(shown - 100 * results[0]["relevance"]) <= 1
    await expect(best.get_by_role("list").first.get_by_role("listitem")).to_have_text(results[0]["reasons"])
    await best.get_by_text("smaller signals").click()
    shares = await best.get_by_role("listitem").locator(".number").all_inner_texts()
    assert shares == [f"{share:+.2f}".replace("-", "−") for share in results[0]["explain"].values()]

    await ui.field("Kind").select_option("Facts")
    await expect(ui.rows("Results")).to_have_count(1)
    await ui.field("As of").press("ArrowLeft")
    await ui.field("As of").press("ArrowLeft")
    await expect(ui.texts("Results")).to_have_text([OSLO])


async def test_every_weighted_signal_has_a_name_and_an_unknown_one_keeps_its_own(api, visit):
    ui = await visit(api)
    known, unknown = [*WEIGHTS, "statement", "request_and_lasting", "merged"], ["novel", "request_and_novel"]
    named = "async (names) => names.map((await import('./inspector/panels/signals.js')).signalName)"
    assert set(await ui.page.evaluate(named, known)).isdisjoint(known)
    assert await ui.page.evaluate(named, unknown) == unknown


async def test_a_memory_is_confirmed_hidden_edited_and_retracted_but_never_over_a_newer_version(api, visit):
    await api.say(OSLO)
    ui = await visit(api)
    await ui.press("Confirm")
    await expect(ui.rows("Memories")).to_contain_text("confirmed")
    await ui.press("Hide")
    await expect(ui.rows("Memories")).to_contain_text("hidden")
    assert await api.search("Oslo") == []
    await ui.press("Unhide")
    await expect(ui.button("Hide")).to_be_visible()

    await ui.press("Edit")
    await ui.dialog.get_by_label("Text").fill("I live in Bergen.")
    await ui.confirm("Save")
    await expect(ui.texts("Memories")).to_have_text(["I live in Bergen."])

    ui.tolerated.append("409")
    await ui.press("Retract")
    [memory] = await api.memories()
    await api.http.patch(f"/v1/memories/{memory['id']}?user_id=u", json={"text": "I live in Rome."})
    await ui.press("Retract", ui.dialog)
    await expect(ui.dialog.get_by_role("alert")).to_contain_text("says:I live in Rome.")
    await ui.confirm("Cancel")
    await expect(ui.texts("Memories")).to_have_text(["I live in Rome."])

    await ui.press("Retract")
    await ui.dialog.get_by_label("Reason").fill("never true")
    await ui.confirm("Retract")
    await expect(ui.panel).to_contain_text("No memories yet")
    assert (await api.history(memory))[-1]["reason"] == "never true"


async def test_the_timeline_diffs_blames_and_reverts(api, visit):
    await move(api)
    [moved] = await api.facts()
    ui = await visit(api, "timeline")
    await expect(ui.texts("Timeline")).to_have_text([moved, OSLO])
    await ui.link("History", ui.rows("Timeline").last).click()
    diff = ui.page.get_by_role("region", name="Diff")
    await expect(diff.get_by_role("deletion").last).to_contain_text("Oslo.")
    await expect(diff.get_by_role("insertion").last).to_contain_text("Busan.")
    await expect(ui.rows("Versions").get_by_role("blockquote")).to_contain_text(["session autumn", "session spring"])

    await ui.press("Revert to v1")
    await ui.confirm("Revert")
    await expect(ui.texts("Versions")).to_have_text([OSLO, moved, OSLO])
    assert await api.facts() == [OSLO]
    await diff.get_by_label("From").select_option("v1")
    await expect(diff.get_by_role("cell")).to_have_text(["confirmed", "false", "true"])
    await ui.link("← All memories").click()
    await expect(ui.rows("Timeline")).to_have_count(3)


async def test_the_slider_shows_what_held_at_each_change_and_at_an_exact_time(api, visit):
    await move(api)
    now = await api.facts()
    ui = await visit(api)
    slider = ui.field("As of")
    await expect(slider).to_be_enabled()
    await slider.press("Home")
    await expect(ui.panel).to_contain_text("Nothing held at that time")
    await slider.press("ArrowRight")
    await expect(slider).to_have_attribute("aria-valuetext", "1 Jun 2022, 10:00:00")
    await expect(ui.texts("Memories")).to_have_text([OSLO])
    await expect(ui.button("Edit")).to_have_count(0)
    await ui.press("Back to now")
    await expect(ui.texts("Memories")).to_have_text(now)
    await ui.field("As of: day").fill("2025-03-14")
    await expect(ui.field("As of: time")).to_have_value("23:59:59")
    await ui.field("As of: time").fill("09:59:59")
    await expect(ui.texts("Memories")).to_have_text([OSLO])


async def test_proposals_are_counted_rejected_approved_and_kept_beside(api, visit):
    await api.say(OSLO)
    [memory] = await api.memories()
    await api.http.patch(f"/v1/memories/{memory['id']}?user_id=u", json={"confirmed": True})
    ui = await visit(api, "proposals")
    for city, choice, held in (
        ("Rome", "Reject", ["Oslo"]),
        ("Busan", "Approve", ["Busan"]),
        ("Lima", "Keep both", ["Busan", "Lima"]),
    ):
        await ui.enter("Turn", f"I live in {city}.")
        await expect(ui.rows("Turns sent").first).to_contain_text(f"proposedI live in {city}.")
        await expect(ui.page.get_by_role("tab", name="Proposals 1")).to_be_visible()
        await expect(ui.rows("Proposals").get_by_role("insertion")).to_contain_text(city)
        await ui.press(choice)
        await expect(ui.panel).to_contain_text("No open proposals")
        assert await api.facts() == [f"I live in {each}." for each in held]
    await ui.panel.get_by_label("Show").select_option("rejected")
    await expect(ui.rows("Proposals")).to_have_count(2)


async def test_the_graph_is_a_picture_and_a_table_that_follow_the_entity_and_the_time(api, visit):
    await move(api)
    await api.say(ACME, name="Speaker A")
    edges = (await api.get("/v1/graph", user_id="u"))["edges"]
    ui = await visit(api, "graph")
    picture, objects = ui.field("Entity graph"), ui.field("Edges").locator("td:nth-child(3)")
    await expect(objects).to_have_text([edge["object"] for edge in edges])
    await expect(picture.get_by_role("button")).to_have_count(3)

    await ui.button("Acme", picture).press("Enter")
    await expect(objects).to_have_text(["Acme"])
    await expect(ui.button("Acme", picture)).to_be_focused()
    await ui.press("Show all")
    await ui.field("As of: day").fill("2023-01-01")
    await expect(objects).to_have_text(["Oslo"])
    await ui.link("History").click()
    await expect(ui.rows("Versions")).to_have_count(2)


async def test_erasing_asks_first_and_leaves_no_text_on_the_page(api, visit):
    await api.say(OSLO, session_id="spring")
    await api.say("I like tea.", session_id="autumn")
    await api.say("I like jazz.", user_id="other")
    ui = await visit(api, user="u")
    await ui.enter("Turn", ACME)
    acme = ui.rows("Memories").filter(has_text="Acme")
    await ui.press("Erase", acme)
    await ui.page.keyboard.press("Escape")
    await expect(ui.dialog).to_have_count(0)
    assert ACME in await api.facts()

    await ui.show("Erase")
    await ui.field("Memory").select_option(label=ACME)
    await ui.press("Erase memory…")
    await ui.confirm("Erase memory")
    await expect(ui.field("Memory")).to_contain_text(OSLO)
    assert "Acme" not in await ui.page.content()

    await ui.enter("Session id", "spring")
    await ui.confirm("Erase session")
    assert await api.facts() == ["I like tea."]

    await ui.press("Erase user…")
    await expect(ui.button("Erase user")).to_be_enabled()
    await ui.enter("Type the id to confirm", "other")
    assert not [url for url in ui.requested if "users?user_id" in url]
    await ui.enter("Type the id to confirm", "u")
    await expect(ui.panel).to_contain_text("No user is open")
    await expect(ui.page.locator("header option:enabled")).to_have_text(["other"])
    assert (await api.search("tea"), await api.facts("other")) == ([], ["I like jazz."])
    assert "user=" not in ui.page.url


async def test_long_lists_are_paged_and_keep_their_length(api, visit):
    await asyncio.gather(*(api.remember(f"Note {number}.") for number in range(52)))
    await api.say(*({"user_id": f"u{number}", "content": "Hi", "infer": False} for number in range(200)))
    ui = await visit(api, user="u")
    await expect(ui.rows("Memories")).to_have_count(50)
    await ui.press("Show more")
    await expect(ui.rows("Memories")).to_have_count(52)
    await ui.press("Hide", ui.rows("Memories").last)
    await expect(ui.rows("Memories").nth(51)).to_contain_text("hidden")
    await ui.press("More users")
    await expect(ui.button("More users")).to_be_hidden()
    await expect(ui.page.locator("header option")).to_have_count(201)
