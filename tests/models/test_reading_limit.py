"""How much an endpoint reads is measured once, and no prompt is longer."""

import asyncio
import json

import pytest

from memstream.models.base import Prompt, PromptTooLong
from memstream.models.chat import reading_limit
from memstream.models.chat.model import ChatModel
from memstream.models.endpoint import Endpoint
from memstream.stages.facts.resolution.deciding import decisions
from memstream.stages.facts.resolution.forgetting_prompt import forgetting_prompt
from memstream.stages.facts.resolution.prompt import Decided, Decision
from memstream.stages.summaries.episodes_prompt import Episodes
from support.endpoint import Cutting, always, error, tokens


@pytest.fixture
async def chat(endpoint):
    connection = Endpoint(endpoint.url, None, 30, 8)
    yield lambda context=None: ChatModel(connection, "m", context=context)
    await connection.client.close()


def summary(words, **fields):
    return Prompt("summary", "Summarize.", {"summary": "", "messages": [{"text": "cat " * words}]}, Episodes, **fields)


def probes(endpoint):
    return [tokens(body) for body in endpoint.requests if '"passage"' in body["messages"][-1]["content"]]


def last_material(endpoint):
    return json.loads(endpoint.requests[-1]["messages"][-1]["content"])


async def test_a_usual_prompt_needs_no_probe_and_concurrent_long_ones_share_one(chat, endpoint):
    model = chat()
    await model.ask(summary(1900))
    assert probes(endpoint) == []
    await asyncio.gather(*(model.ask(summary(4000 + 10 * n)) for n in range(5)))
    await model.ask(summary(2500))
    assert [size > 4500 for size in probes(endpoint)] == [False, True]


@pytest.mark.parametrize("keeps", ["head", "tail", "ends"])
@pytest.mark.parametrize("limit", [2048, 2990, 4096, 4490, 8192])
async def test_prompts_come_near_the_limit_and_never_pass_it(chat, endpoint, keeps, limit):
    endpoint.refuse, model = Cutting(limit=limit, keeps=keeps), chat()
    for words in (limit + 5, 2 * limit):
        with pytest.raises(PromptTooLong) as raised:
            await model.ask(summary(words, is_divisible=True))
        assert 0.7 * limit < raised.value.room < limit


@pytest.mark.parametrize("reports", ["nothing", "constant", "full"])
async def test_a_model_that_cannot_repeat_codes_is_not_taken_for_a_cutting_endpoint(chat, endpoint, caplog, reports):
    endpoint.refuse, model = Cutting(reports=reports, repeats_codes=False), chat()
    await model.ask(summary(4000))
    sent = len(probes(endpoint))
    await model.ask(summary(4000))
    assert (last_material(endpoint), len(probes(endpoint))) == (summary(4000).material, sent)
    assert "cut a prompt" not in caplog.text


async def test_one_slip_of_the_model_is_not_taken_for_a_cut(chat, endpoint, caplog):
    endpoint.once["reading"].extend([endpoint.script["reading"], lambda _: {"codes": []}])
    await chat().ask(summary(4000))
    assert (last_material(endpoint), caplog.text) == (summary(4000).material, "")


@pytest.mark.parametrize("status", [500, 503])
async def test_a_failed_probe_holds_nothing_up_and_is_tried_again_later(chat, endpoint, monkeypatch, status):
    monkeypatch.setattr(reading_limit, "FIRST_PAUSE_SECONDS", 0)
    endpoint.once["reading"].append(lambda _: error(status))
    model, prompt = chat(), summary(4000, is_divisible=True)
    with pytest.raises(PromptTooLong):
        await model.ask(prompt)
    await model.ask(prompt)
    assert last_material(endpoint) == prompt.material


@pytest.mark.parametrize(("limit", "is_cut"), [(8192, False), (4096, True)])
async def test_the_configured_context_is_checked_without_passing_it(chat, endpoint, caplog, limit, is_cut):
    endpoint.refuse = Cutting(limit=limit)
    await chat(8192).ask(summary(9000))
    assert (max(probes(endpoint)) < 8192, tokens(endpoint.requests[-1]) < limit) == (True, True)
    assert ("cut a prompt" in caplog.text) == is_cut


async def test_a_context_that_shrinks_is_noticed_by_its_usage(chat, endpoint):
    endpoint.refuse, model = Cutting(reports="cut"), chat()
    await model.ask(summary(6000))
    endpoint.refuse.limit = 4096
    asked = await asyncio.gather(*(model.ask(summary(6000, is_divisible=True)) for _ in "ab"), return_exceptions=True)
    assert [type(each) for each in asked] == [PromptTooLong] * 2


async def test_a_low_count_that_is_no_cut_is_checked_only_once(chat, endpoint):
    endpoint.refuse, model = Cutting(reports="constant"), chat()
    for _ in range(3):
        await model.ask(summary(4000))
    assert (len(probes(endpoint)), len(endpoint.requests)) == (3, 6)


async def test_a_reflection_that_does_not_fit_keeps_the_latest_facts(chat, endpoint):
    endpoint.refuse = Cutting()
    facts = [{"n": n, "text": f"I play the cello in band {n}."} for n in range(100)]
    await chat(2048).ask(Prompt("reflection", "Reflect.", {"facts": facts}, Episodes))
    kept = last_material(endpoint)["facts"]
    assert (40 < len(kept) < 100, kept) == (True, facts[-len(kept) :])


async def test_a_resolution_that_does_not_fit_is_decided_in_parts(chat, endpoint):
    endpoint.script["resolution"] = always("UPDATE")
    memories = [{"n": n, "text": f"I play the cello in band {n}."} for n in range(200)]
    candidates = [{"n": 200 + n, "text": "I left.", "near": list(range(10 * n, 10 * n + 10))} for n in range(20)]
    prompt = Prompt("resolution", "Decide.", {"memories": memories, "candidates": candidates}, Decided[Decision])
    decided = await decisions(chat(2048), prompt)
    assert [(each.candidate, each.target) for each in decided] == [(200 + n, 10 * n) for n in range(20)]
    assert [line for call in endpoint.calls["resolution"] for line in call["memories"]] == memories


async def test_a_request_to_forget_is_shown_every_sentence_whole_in_a_small_context(chat, endpoint):
    def decide(material):
        targets = [("DELETE", line["n"]) for line in material["memories"] if "asthma" in line["text"]] or [("ADD", -1)]
        return {"decisions": [{"candidate": 60, "op": op, "target": target} for op, target in targets]}

    endpoint.script["resolution"] = decide
    sentences = [("user", f"{'so ' * 45}{'asthma' if n in (3, 59) else 'rain'}{' so' * 45}") for n in range(60)]
    decided = await decisions(chat(2048), forgetting_prompt("I have asthma.", [], sentences))
    assert [(each.op, each.target) for each in decided] == [("DELETE", 3), ("DELETE", 59)]
