"""The page acts on whom it shows, once, and reports what happened."""

import re

from playwright.async_api import expect

OSLO = "I live in Oslo."


async def test_changing_the_key_keeps_the_user_and_the_dialog_names_tenant_and_user(start, visit):
    api = await start(api_keys="reader:acme:read,admin:acme")
    api.http.headers["Authorization"] = "Bearer admin"
    for user in ("first", "second"):
        await api.say(OSLO, user_id=user)
    ui = await visit(api, "erase", user="second")
    ui.tolerated.append("401")
    await ui.enter("API key", "reader")
    await expect(ui.button("Erase user…")).to_be_disabled()
    await ui.press("Change key")
    await ui.enter("API key", "admin")
    await ui.press("Erase user…")
    await expect(ui.dialog).to_contain_text(re.compile(f"Tenant acme User second.*goes{OSLO}"))
    await ui.enter("Type the id to confirm", "second")
    await expect(ui.panel).to_contain_text("No user is open")
    assert (await api.facts("first"), await api.facts("second")) == ([OSLO], [])


async def test_erasing_a_session_lists_what_stays_and_says_if_nothing_matched(api, visit):
    await api.say(OSLO, session_id="s")
    await api.edit((await api.memories())[0], text="I live in Bergen.")
    ui = await visit(api, "erase")
    await ui.enter("Session id", "s ")
    await expect(ui.dialog).to_contain_text(re.compile("s␣.*Nothing stored matches"))
    await ui.confirm("Erase session")
    await expect(ui.notice).to_contain_text("Nothing matched")
    await ui.enter("Session id", "s")
    await expect(ui.rows("Memories affected")).to_have_text(["staysI live in Bergen."])
    await ui.confirm("Erase session")
    await expect(ui.notice).to_contain_text("Erased 1 turn")
    assert await api.facts() == ["I live in Bergen."]


async def test_a_double_click_is_one_action_and_the_queue_is_the_tenants(api, visit):
    for user in "uv":
        await api.say(OSLO, user_id=user)
        await api.call("PATCH", f"memories/{(await api.memories(user))[0]['id']}", {"confirmed": True}, user_id=user)
        await api.say("I live in Lima.", user_id=user)
    ui = await visit(api, "proposals")
    await expect(ui.rows("Proposals")).to_have_count(2)
    await ui.button("Approve").first.dblclick(delay=150)
    await expect(ui.notice).to_have_text("Approved.")
    [left] = (await api.get("/v1/proposals"))["proposals"]
    await api.call("POST", f"proposals/{left['id']}/reject", user_id=left["user_id"])
    await ui.press("Keep both")
    await expect(ui.notice).to_have_text("It had already been rejected. Nothing changed.")

    await ui.show("Memories")
    await ui.button("Hide").dblclick(delay=150)
    await expect(ui.notice).to_have_text("Hidden from searches.")
    assert sum("/v1/memories/" in url for url in ui.requested) == 1


async def test_a_backdated_turn_is_history_and_its_date_shows_while_it_applies(api, visit):
    await api.say(OSLO)
    ui = await visit(api)
    await ui.page.get_by_text("Options").click()
    await ui.field("Said at: day").fill("2020-01-05")
    await ui.page.get_by_text("Options").click()
    await ui.enter("Turn", "I live in Rome.")
    await expect(ui.rows("Turns sent").first).to_contain_text("historyI live in Rome.")
    await expect(ui.page.get_by_role("note")).to_contain_text("Turns are dated 5 Jan 2020, 12:00:00")


async def test_a_turn_whose_reply_was_lost_is_stored_once(api, visit):
    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    ui = await visit(api)
    ui.tolerated.append("ERR_FAILED")
    await ui.page.route(re.compile(r"/v1/turns\?"), lose_the_reply, times=2)
    await ui.enter("Turn", OSLO)
    await ui.press("Send again")
    await expect(ui.button("Send again")).to_be_visible()
    await ui.enter("Turn", OSLO)
    await expect(ui.rows("Turns sent")).to_contain_text([f"new{OSLO}"])
    assert await api.texts(kinds=["turn"]) == [OSLO] and await api.dead_letters() == []


async def test_an_edit_of_a_memory_that_has_moved_on_shows_it_and_goes_on(api, visit):
    memory = await api.remember(OSLO)
    ui = await visit(api)
    ui.tolerated.append("409")
    await ui.press("Edit")
    await ui.dialog.get_by_label("Text").fill("I live in Bergen.")
    await api.edit(memory, text="I live in Rome.")
    await ui.press("Save")
    await expect(ui.dialog.get_by_role("alert")).to_contain_text("Version 2 says:I live in Rome.")
    await ui.confirm("Save anyway")
    assert await api.facts() == ["I live in Bergen."]


async def test_a_version_that_never_held_is_explained(api, visit):
    await api.say_each(OSLO, "We moved to Busan last week.")
    ui = await visit(api)
    await expect(ui.field("As of")).to_be_enabled()
    await ui.field("As of").press("Home")
    await expect(ui.panel.get_by_role("note")).to_contain_text(re.compile(f"{OSLO}.*no time at which it held"))


async def test_an_odd_id_is_made_visible_and_a_day_is_the_same_in_every_zone(api, visit):
    await api.say("We moved to Busan on 14 March 2025.", timestamp="2025-04-01T10:00:00+09:00")
    ui = await visit(api, user=None, timezone_id="America/Los_Angeles")
    await ui.enter("Any user id", "u ")
    await expect(ui.page.get_by_role("note")).to_contain_text("“u␣”")
    await ui.press("Open “u”")
    await expect(ui.rows("Memories")).to_contain_text("since 14 Mar 2025")
