"""A fact is found anywhere in a long turn, however little the endpoint reads and whatever it reports."""

import json

import pytest

from support.endpoint import Cutting, error, tokens

ENGLISH = ["I like tea.", "I have a dog.", "I play the cello.", "I own a kayak.", "I speak Danish."]
KOREAN = ["저는 녹차를 좋아해요.", "강아지를 키워요.", "첼로를 연주해요.", "카약이 있어요.", "덴마크어를 해요."]
LINE = "Here is a line of the report that was pasted in. "


def spread(facts, filler, chars=11_900):
    return f" {filler * (chars // len(filler) // (len(facts) - 1) - 1)}".join(facts)


LONG = spread(ENGLISH, LINE)


def extractions(endpoint):
    return [body for body in endpoint.requests if '"new":' in body["messages"][-1]["content"]]


def shown(endpoint, part="new"):
    materials = (json.loads(body["messages"][-1]["content"]) for body in extractions(endpoint))
    return [line["text"] for material in materials for line in material[part]]


async def quotes(api):
    return sorted(memory["quote"] for memory in await api.memories())


@pytest.mark.parametrize(
    ("keeps", "reports", "repeats_codes", "warning"),
    [
        ("head", "nothing", True, "cut a prompt"),
        ("tail", "full", True, "cut a prompt"),
        ("ends", "constant", True, "cut a prompt"),
        ("tail", "cut", False, "cut a prompt"),
        ("ends", "nothing", False, "could not verify"),
    ],
)
async def test_no_fact_is_lost_to_a_silent_cut(modelled, endpoint, caplog, keeps, reports, repeats_codes, warning):
    endpoint.refuse = Cutting(ENGLISH, 3000, keeps, reports, repeats_codes)
    await modelled.say(LONG)
    assert (await quotes(modelled), caplog.text.count(warning)) == (sorted(ENGLISH), 1)
    assert "".join(shown(endpoint)) == LONG
    assert all(piece.rstrip().endswith(".") for piece in shown(endpoint))


@pytest.mark.parametrize(
    ("facts", "filler", "chars"),
    [
        (KOREAN, "보고서의 한 줄이 여기에 있습니다. ", 5000),
        (KOREAN, "보고서의 한 줄이 여기에 있습니다. ", 11_900),
        (["我喜欢喝茶。", "我有一只狗。", "我会拉大提琴。"], "这是报告里的一行。", 4000),
        ([f"I own locker {number}x" for number in range(30)], 'and "then"\tsome\\ ', 11_900),
    ],
    ids=["12 kB of Korean", "12,000 characters of Korean", "Chinese", "no sentence end"],
)
async def test_all_of_a_turn_is_read_in_any_script(modelled, endpoint, facts, filler, chars):
    endpoint.refuse = Cutting(facts, 3000)
    await modelled.say(spread(facts, filler, chars))
    assert await quotes(modelled) == sorted(facts)


async def test_a_model_that_reads_it_all_gets_a_long_turn_in_one_call(modelled, endpoint, caplog):
    endpoint.refuse = Cutting(ENGLISH)
    await modelled.say(LONG)
    assert (shown(endpoint), await quotes(modelled), caplog.text) == ([LONG], sorted(ENGLISH), "")


async def test_a_turn_is_split_for_an_endpoint_that_refuses_long_prompts(modelled, endpoint):
    model = Cutting(ENGLISH)
    endpoint.refuse = lambda body: error(400, "too long") if tokens(body) > 3000 else model(body)
    await modelled.say(LONG)
    assert await quotes(modelled) == sorted(ENGLISH)


async def test_prompts_and_their_replies_are_kept_within_the_configured_context(start, endpoint):
    others = [f"I own boat {number}." for number in range(4)]
    endpoint.refuse = Cutting([*ENGLISH, *others])
    api = await start(**endpoint.as_model, llm_context_tokens=2048)
    await api.say(LONG, *(f"{each} {LINE * 18}" for each in others))
    assert max(tokens(body) + body["max_tokens"] for body in endpoint.requests) <= 2048
    assert await quotes(api) == sorted([*ENGLISH, *others])


async def test_each_fact_of_a_divided_batch_cites_its_own_turn(modelled, endpoint):
    endpoint.refuse = Cutting(ENGLISH, 3000)
    event_ids = await modelled.say(*(f"{LINE * 60}{each}" for each in ENGLISH))
    assert {memory["text"]: memory["sources"] for memory in await modelled.memories()} == {
        each: [event_id] for each, event_id in zip(ENGLISH, event_ids, strict=True)
    }


async def test_a_later_piece_is_shown_how_the_turn_began_and_what_came_just_before(modelled, endpoint):
    endpoint.refuse = Cutting(limit=3000)
    await modelled.say("My landlord wrote this: " + " ".join(f"This is line {number}." for number in range(600)))
    pieces, leads = shown(endpoint), shown(endpoint, "earlier")
    assert len(pieces) > 1
    for piece, lead in zip(pieces[:-1], leads, strict=True):
        assert (lead[:24], lead[-30:]) == ("My landlord wrote this: ", piece[-30:])


async def test_a_short_turn_stays_whole_and_loses_its_oldest_context(start, endpoint):
    endpoint.refuse = Cutting(KOREAN)
    api = await start(**endpoint.as_model, llm_context_tokens=2048)
    asked = [{"role": "assistant", "content": f"{number}번 질문입니다. " * 9} for number in range(10)]
    await api.say_each(*asked, KOREAN[0])
    assert (shown(endpoint), shown(endpoint, "earlier")[-1].strip()) == (KOREAN[:1], asked[-1]["content"].strip())
    assert len(shown(endpoint, "earlier")) < 10


async def test_both_ends_of_a_huge_paste_are_read(modelled, endpoint):
    endpoint.refuse = Cutting(ENGLISH, 3000)
    await modelled.say(f"{LINE * 100}{ENGLISH[0]} {LINE * 1000}{ENGLISH[1]} {LINE * 100}")
    assert await quotes(modelled) == sorted(ENGLISH[:2])
