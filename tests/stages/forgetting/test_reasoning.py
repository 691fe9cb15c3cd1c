import pytest

from memstream.memory.input.turns import Turn
from support.forgetting import turns
from support.mem0_client import connect
from support.remains import in_store

GUESS, ANSWER = "They may be pregnant.", {"type": "text", "text": "Try ginger tea."}
FORMS = [
    f"<think>{GUESS}</think>\n\nTry ginger tea.",
    f"{GUESS}\n</think>\r\n\r\nTry ginger tea.",
    f'<details type="reasoning" done="true">\n<summary>Thought</summary>\n> {GUESS}\n</details>\nTry ginger tea.',
    f"<THINKING>{GUESS} ```</THINKING>Try <think>{GUESS}</think>ginger tea.",
    [{"type": "thinking", "thinking": GUESS, "signature": "x"}, ANSWER],
    [{"type": "reasoning", "text": GUESS}, ANSWER],
    [{"text": GUESS, "thought": True}, ANSWER],
    [{"type": "text", "text": f"<think>{GUESS}</think>"}, ANSWER],
]


@pytest.mark.parametrize("content", FORMS)
def test_reasoning_is_left_out(content):
    assert Turn(user_id="u", role="assistant", content=content).content == "Try ginger tea."


@pytest.mark.parametrize(
    ("role", "content"),
    [
        ("user", "Why does it print <think>this</think>?"),
        ("assistant", "Strip it so:\n```\n<think>a</think>\n</think>\n```\nDone."),
        ("assistant", "It ends with `</think>`, and begins with `<think>`."),
        ("assistant", "It ends at </think> as a rule. The <think> tag opens it."),
        ("assistant", "<details><summary>More</summary>Steep it.</details>"),
    ],
)
def test_what_only_looks_like_it_stays(role, content):
    assert Turn(user_id="u", role=role, content=content).content == content


def test_an_answer_that_was_cut_short_and_a_reasoning_item_have_no_text():
    item = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": GUESS}]}
    assert (
        Turn(user_id="u", role="assistant", content=f"<think>{GUESS}").content
        == Turn(user_id="u", **item).content
        == ""
    )


async def test_no_route_stores_it(start, anywhere):
    client = await connect(api := await start(**anywhere))
    for content in FORMS:
        await client.add([{"role": "assistant", "content": content}], user_id="u")
    await api.say({"role": "assistant", "content": "Wait."}, {"op": "edit", "content": FORMS[0]}, event_id="e")
    assert await turns(api) == ["Try ginger tea."] * (len(FORMS) + 1)
    assert await in_store(api.node.store, "pregnant") == []
