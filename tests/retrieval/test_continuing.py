"""Contexts for a request that carries on earlier work, and for one over many turns. No model is used."""

import re

import pytest

from memstream.retrieval.context.sentences import sentences
from memstream.text.context_block import without_echoes
from support.chat import SMALL_TALK

PLAN = (
    "What a lovely idea! Here is the plan for the shed:\n1. Pour four concrete footings, 40 cm deep.\n"
    "2. Frame the walls in larch.\n3. Cover the roof with bitumen shingles.\n\nShall I go on?"
)
RACES = {
    "How many races have I run?": "I ran the {} half marathon today and my legs are gone.",
    "Wie viele Rennen bin ich gelaufen?": "Heute bin ich den Halbmarathon in {} gelaufen, meine Beine sind hin.",
    "我一共跑过几次比赛？": "今天我跑完了{}的半程马拉松比赛，腿都没了。",
}
TOWNS = ["Lyon", "Graz", "Cork", "Turku", "Split", "Ghent", "Bari", "Porto"]


async def run_races(api, said):
    await api.say(*SMALL_TALK, timestamp="2024-01-01")
    for month, town in enumerate(TOWNS, start=2):
        reply = {"role": "assistant", "content": "Congratulations on the race! Rest and eat well."}
        await api.say(said.format(town), reply, session_id=town, timestamp=f"2024-{month:02}-09", infer=False)


async def test_a_request_that_continues_a_project_gets_what_the_assistant_worked_out(api):
    await api.say(*SMALL_TALK, timestamp="2025-02-01")
    asked, answer = "I want to build a garden shed this spring.", {"role": "assistant", "content": PLAN}
    await api.say(asked, answer, session_id="shed", timestamp="2025-03-01")
    context = await api.context("Good news, the timber has arrived! What's the next step for the shed?", explain=True)
    assert all(step in context["text"] for step in ("concrete footings", "larch", "bitumen shingles"))
    assert all(item["reasons"] for item in [*context["items"], *context.get("left_out", ())])
    assert "larch" not in (await api.context("thanks!"))["text"]


@pytest.mark.parametrize("question", RACES)
async def test_a_count_gets_every_item_in_order_of_time(api, question):
    await run_races(api, RACES[question])
    text = (await api.context(question))["text"]
    assert re.findall("|".join(TOWNS), text) == TOWNS
    assert "The list is cut" not in text and text.count("Congratulations") <= 1


async def test_a_list_that_does_not_fit_says_how_many_are_missing(api):
    question, said = next(iter(RACES.items()))
    await run_races(api, said)
    context = await api.context(question, max_tokens=200)
    [missing] = re.findall(r"\(The list is cut: (\d+) more did not fit\.\)\n</memory>", context["text"])
    assert int(missing) >= sum(town not in context["text"] for town in TOWNS) > 0
    assert context["tokens"] <= 200 and without_echoes(context["text"]) == ""


@pytest.mark.parametrize("start", [0, 450, 900])
def test_an_extract_and_its_lead_in_are_cut_between_words(start):
    text = f"{'unpunctuated rambling ' * 30}like this: {'somewhat lengthier wording ' * 30}\nAnother paragraph follows."
    found = list(sentences(text, start, len(text), is_users=True, max_chars=200))
    spans = [span for each in found for span in (each.span, each.lead_in) if span]
    assert len(found) > 2 and {word for span in spans for word in text[slice(*span)].split()} <= set(text.split())
