"""What ranks where, and what each option lets through."""

import asyncio

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from memstream.api.service.reading import retrieval
from memstream.models.embedding.files import locate
from support.chat import SMALL_TALK
from support.endpoint import fact


def alone(content, event_id, timestamp="2024-06-01", **fields):
    """In a session of its own, so that it has no neighbours."""
    return {"content": content, "event_id": event_id, "session_id": event_id, "timestamp": timestamp, **fields}


@pytest.fixture
async def chat(api):
    await api.say(*SMALL_TALK)
    return api


async def test_an_answer_is_found_through_the_question_before_it(chat):
    await chat.say(
        {"name": "Noor", "content": "Which instrument are you learning these days?"},
        {"name": "Ines", "content": "The oboe, since the spring.", "event_id": "answer"},
        session_id="s",
    )
    assert "answer" in await chat.cited("What instrument is Ines learning?", limit=2)


async def test_naming_a_speaker_favours_what_they_said(chat):
    await chat.say(
        alone("The marathon was exhausting.", "ines", name="Ines"),
        alone("The marathon was exhausting.", "will", name="Will"),
    )
    assert (await chat.cited("How did Ines find the marathon?"))[0] == "ines"
    assert (await chat.cited("How did Will find the marathon?"))[0] == "will"
    [best] = await chat.search("How will the marathon go?", limit=1, explain=True)
    assert "speaker_named" not in best["explain"]


@pytest.mark.parametrize(
    ("when", "first"),
    [("last May", "may"), ("two weeks ago", "september"), ("on 12 May 2024", "may"), ("in the summer of 2023", "july")],
)
async def test_a_date_in_the_query_boosts_and_does_not_filter(chat, when, first):
    days = {"july": "2023-07-20", "may": "2024-05-12", "september": "2024-09-17", "october": "2024-10-01"}
    await chat.say(*(alone("We had dinner at the harbour.", name, day) for name, day in days.items()))
    cited = await chat.cited(f"What did we do for dinner {when}?", now="2024-10-01T12:00:00Z")
    assert cited[0] == first
    assert set(days) <= set(cited)


async def test_of_two_like_statements_the_later_comes_first_whichever_arrived_first(chat):
    await chat.say(
        alone("The team meeting is in room 12.", "middle", "2024-05-01"),
        alone("The team meeting is in room 14.", "latest", "2024-06-01"),
        alone("The team meeting is in room 9.", "earliest", "2024-04-01"),
    )
    assert (await chat.cited("Which room is the team meeting in?"))[:3] == ["latest", "middle", "earliest"]


async def test_a_needle_is_found_among_near_duplicates_that_came_later(api):
    await api.say(
        *({"content": f"Order {4400 + n} has shipped.", "event_id": n, "timestamp": 1.7e9 + n} for n in range(30))
    )
    assert [(await api.cited(f"Has order {4400 + n} shipped?"))[0] for n in (0, 1, 17, 29)] == ["0", "1", "17", "29"]


async def test_recency_counts_against_now(chat):
    await chat.say(alone("The roof leaks.", "e", "2024-06-01"))
    shares = [
        (await chat.search("roof", now=now, explain=True))[0]["explain"]["recency"]
        for now in ("2024-06-02", "2025-06-01")
    ]
    assert shares[0] > shares[1] > 0


async def test_importance_counts(modelled, endpoint):
    importance = {"Ines": 10, "Noor": 1}
    endpoint.script["extraction"] = lambda material: {
        "facts": [fact(line["text"], line["n"], importance=importance[line["speaker"]]) for line in material["new"]]
    }
    await modelled.say(*(alone("I keep bees.", name, name=name) for name in importance))
    results = await modelled.search("bees", kinds=["fact"], explain=True)
    assert {result["name"]: result["explain"]["importance"] for result in results} == {"Ines": 0.6, "Noor": 0.06}


async def test_explain_adds_up_to_each_score_and_scores_descend(chat):
    await chat.say("I live in Oslo.", "I moved to Busan.", "I like tea.", "I like tea.")
    results = await chat.search("Where do I live, and what tea do I like?", explain=True, limit=30)
    assert [sum(result["explain"].values()) for result in results] == pytest.approx(
        [r["score"] for r in results], abs=0.01
    )
    assert [result["score"] for result in results] == sorted((result["score"] for result in results), reverse=True)
    assert {"outdated", "already_cited"} <= {name for result in results for name in result["explain"]}
    assert "explain" not in (await chat.search("tea"))[0]


async def test_a_fact_and_its_turn_do_not_crowd_each_other_out(chat):
    allergens = ["peanuts", "shellfish", "pollen", "latex"]
    await chat.say(*(alone(f"I'm allergic to {name}.", name) for name in allergens))
    assert sorted(await chat.cited("What am I allergic to?", limit=4)) == sorted(allergens)
    assert sorted(await chat.cited("What am I allergic to?", limit=8)) == sorted(allergens * 2)


async def test_a_question_about_the_past_keeps_the_outdated_turn_in_its_place(chat):
    await chat.say(alone("I live in Oslo.", "old", "2022-01-01"), alone("We moved to Busan.", "new"))
    now, then = [await chat.search(q, kinds=["turn"]) for q in ("Do I live in Oslo?", "When did I live in Oslo?")]
    assert [(result["sources"], result["outdated"]) for result in (now[0], then[0])] == [
        (["new"], False),
        (["old"], True),
    ]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("釜山", "zh"),
        ("ラーメン", "ja"),
        ("고양이", "ko"),
        ("เชียงใหม่", "th"),
        ("creme brulee", "fr"),
        ("ZÜRICH", "de"),
        ("猫", "cat"),
    ],
)
async def test_any_script_is_found_by_keyword(chat, query, wanted):
    texts = {
        "zh": "我们上周搬到了釜山，住在海边。",
        "cat": "我养了一只猫和两条鱼。",
        "ja": "昨日は駅前でラーメンを食べました。",
        "ko": "우리 고양이는 창가에서 잠을 잡니다.",
        "th": "เดือนหน้าฉันจะไปเชียงใหม่กับครอบครัว",
        "fr": "J'adore la crème brûlée de ma tante.",
        "de": "Der Zug nach Zurich war voll.",
    }
    await chat.say(*(alone(text, name) for name, text in texts.items()))
    [best] = await chat.search(query, limit=1, explain=True)
    assert (best["sources"], best["explain"]["keywords"] > 0) == ([wanted], True)


@pytest.mark.parametrize("query", ["Kestrel", "Which climbing gym did you recommend?"])
async def test_what_the_assistant_said_stays_findable(chat, query):
    reply = {"role": "assistant", "content": "Try the Kestrel climbing gym by the canal.", "event_id": "advice"}
    await chat.say("Where could I go bouldering after work?", reply, session_id="s")
    assert (await chat.cited(query))[0] == "advice"


@pytest.mark.parametrize("size", ["cached", "too large to cache"])
async def test_every_filter_excludes_on_either_path(start, anywhere, size):
    api = await start(**anywhere, cache_mb=512 if size == "cached" else 0)
    await api.say(
        {"content": "I like tea.", "event_id": "a", "session_id": "s", "agent_id": "x", "metadata": {"n": 1, "k": "v"}},
        {"content": "I live in Oslo.", "event_id": "b", "session_id": "S", "agent_id": "y", "metadata": {"n": True}},
    )
    [recorded] = [result["recorded_at"] for result in await api.search("Oslo", kinds=["fact"], limit=1)]
    await asyncio.sleep(0.01)
    await api.say("I moved to Busan.", event_id="c", session_id="t")

    async def found(**options):
        return sorted((r["kind"], r["sources"][0], r["outdated"]) for r in await api.search("tea or Oslo", **options))

    first = [("fact", "a", False), ("turn", "a", False)]
    for options in ({"session_id": "s"}, {"agent_id": "x"}, {"metadata": {"n": 1}}, {"metadata": {"k": "v", "n": 1.0}}):
        assert await found(**options) == first
    assert await found(metadata={"n": True}) == [("turn", "b", True)]
    assert await found(types=["preference", "rule"]) == first[:1]
    assert await found(known_at=recorded) == sorted([*first, ("fact", "b", False), ("turn", "b", False)])
    for options in (
        {"session_id": "s", "agent_id": "y"},
        {"agent_id": "z"},
        {"metadata": {"k": None}},
        {"known_at": "2001-01-01"},
    ):
        assert await found(**options) == []


async def test_wait_for_holds_a_search_until_its_turns_are_searchable(api, monkeypatch):
    await api.say("Hello.", event_id="before")
    waiting = asyncio.create_task(api.cited("roof", wait_for=["before", "late"]))
    await asyncio.sleep(0.2)
    assert not waiting.done()
    await api.send("The roof leaks.", event_id="late")
    assert (await waiting)[0] == "late"

    monkeypatch.setattr(retrieval, "WAIT_FOR_SECONDS", 0.1)
    reply = await api.post("/v1/search", {"user_id": "u", "query": "roof", "wait_for": ["never"]})
    assert (reply.status_code, reply.json()["detail"].startswith("wait_for: never")) == (503, True)


def cross_encoder_that_loves(word, folder):
    """A real ONNX graph whose logit counts one token of the second text."""
    tokenizer = locate("Xenova/all-MiniLM-L6-v2", "tokenizer.json", "--embedder")
    token = Tokenizer.from_file(tokenizer).compile().token_to_id(word)
    nodes = [
        helper.make_node("Mul", ["input_ids", "token_type_ids"], ["second"]),
        helper.make_node("Equal", ["second", "token"], ["found"]),
        helper.make_node("Where", ["found", "high", "low"], ["each"]),
        helper.make_node("ReduceMax", ["each"], ["logits"], axes=[1]),
    ]
    constants = {"token": np.int64(token), "high": np.float32(100), "low": np.float32(-5)}
    graph = helper.make_graph(
        nodes,
        "reranker",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, None]) for name in ("input_ids", "token_type_ids")],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1])],
        [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()],
    )
    (folder / "onnx").mkdir()
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), folder / "onnx/model.onnx"
    )
    (folder / "tokenizer.json").write_bytes(tokenizer.read_bytes())


async def test_a_reranker_is_off_by_default_and_can_change_the_order(start, tmp_path):
    api = await start()
    await api.say(*SMALL_TALK)
    [plain] = await api.search("printer", limit=1, explain=True)
    await api.stop()
    cross_encoder_that_loves("kettle", tmp_path)
    [reranked] = await (await start(reranker=str(tmp_path))).search("printer", limit=1, explain=True)
    assert ("printer" in plain["text"], "reranker" in plain["explain"]) == (True, False)
    assert ("kettle" in reranked["text"], next(iter(reranked["explain"]))) == (True, "reranker")
