"""Conversations, the context preview, health, policy and usage, behind a scripted model."""

import re

import pytest
from playwright.async_api import expect

from support.endpoint import error, fact

OSLO = "I live in Oslo."


@pytest.fixture
async def api(start, anywhere, endpoint):
    return await start(**anywhere, **endpoint.as_model)


async def test_a_result_opens_its_conversation_and_a_link_shows_the_same_view(api, endpoint, visit):
    await api.say(*(f"Filler {n}." for n in range(40)), session_id="s", infer=False)
    endpoint.once["extraction"].append(
        lambda _: {"facts": [fact("Lives in Oslo.", quote=OSLO), fact("Owns a yacht.", quote="yacht")]}
    )
    await api.say(OSLO, session_id="s", name="Speaker A", speaker_id="a1")
    ui = await visit(api)
    await expect(ui.rows("Memories")).to_contain_text("said by Speaker A (a1)")
    await ui.show("Search")
    await ui.field("Kind").select_option("Facts")
    await ui.enter("Query", "Oslo")
    await expect(ui.texts("Results")).to_have_text(["Lives in Oslo."])

    again = await visit(api)
    await again.page.goto(ui.page.url)
    await expect(again.field("Query")).to_have_value("Oslo")
    await expect(again.texts("Results")).to_have_text(["Lives in Oslo."])

    await ui.link("Conversation").click()
    await expect(ui.panel.locator("li[aria-current]")).to_contain_text(
        re.compile("Speaker A.*newLives in Oslo.refused.*yacht")
    )
    await ui.press("Show earlier")
    await expect(ui.rows("Turns")).to_have_count(41)
    await ui.link("← All sessions").click()
    await expect(ui.rows("Sessions")).to_contain_text("41 turns")
    for _ in range(2):
        await ui.page.go_back()
    await expect(ui.texts("Results")).to_have_text(["Lives in Oslo."])


async def test_the_preview_is_the_block_that_a_model_gets(api, visit):
    await api.say(*(f"The launch checklist has item {n}." for n in range(12)), infer=False)
    ui = await visit(api, "context")
    await ui.field("Request").fill("What is on the launch checklist?")
    await ui.enter("Token budget", "100")
    context = await api.context("What is on the launch checklist?", max_tokens=100)
    await expect(ui.panel.get_by_role("status")).to_have_text(f"{context['tokens']} tokens of 100")
    assert await ui.field("Block").text_content() == context["text"]
    await expect(ui.rows("Left out").first).to_contain_text("over the budget")


async def test_health_says_why_facts_wait_while_the_model_refuses(api, endpoint, visit):
    endpoint.refuse = lambda _: error(401)
    ui = await visit(api, "graph")
    await ui.enter("Turn", OSLO)
    await expect(ui.field("Key and health")).to_contain_text(re.compile("Facts: delayed.*The extractor waits"))
    await expect(ui.rows("Turns sent")).to_contain_text("The extractor waits")
    endpoint.refuse = lambda _: None
    await expect(ui.rows("Turns sent")).to_contain_text(f"new{OSLO}", timeout=90_000)
    await expect(ui.field("Key and health")).not_to_contain_text("delayed")


async def test_a_policy_is_tried_and_saved_and_usage_is_shown(api, endpoint, visit):
    await api.say("Hello.")
    ui = await visit(api, "policy", user=None)
    await ui.page.get_by_label("Instructions").fill("Keep homes.")
    await ui.field("Sample turns, one a line").fill(OSLO)
    await ui.press("Try it")
    await expect(ui.texts("Sample facts")).to_have_text([OSLO])
    assert "Keep homes." in str(endpoint.requests) and (await api.get("/v1/policy"))["version"] == 0
    await ui.press("Save…")
    await ui.confirm("Save")
    await expect(ui.notice).to_have_text("Version 1 is in force.")
    assert (await api.get("/v1/policy"))["instructions"] == "Keep homes."
    await ui.show("Usage")
    await expect(ui.panel.get_by_role("row").nth(1).get_by_role("cell").nth(1)).to_have_text("1")
