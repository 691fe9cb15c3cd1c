"""What a removal finds by meaning, with each embedder and in languages that leave the pronoun out."""

import pytest

from support.embedders import ENGLISH, with_each_embedder
from support.forgetting import memory_with, remove, turns

TIPS = [
    f"{verb} the {thing} before the {time}."
    for verb in ("Check", "Pack", "Label", "Weigh", "Clean")
    for thing in ("tent", "stove", "maps", "ropes", "lamps", "tarp", "flask", "spade")
    for time in ("trip", "weekend")
]


def answer(*sentences):
    return {"role": "assistant", "content": " ".join(sentences)}


async def delete(api, said, *later):
    await api.say({"event_id": "said", "content": said}, answer("OK."), session_id="first")
    await api.say(*later, session_id="later")
    await api.say({"event_id": "said", "op": "delete"})
    return (await turns(api))[1:]


@pytest.mark.parametrize(
    ("said", "echo", "rest"),
    [
        ("Me declaré en bancarrota el otoño pasado.", "Como te declaraste en bancarrota, espera.", "El tren sale ya."),
        ("Rozwiodłem się w maju.", "Skoro się rozwiodłeś, odpocznij.", "Pociąg odjeżdża o ósmej."),
        ("파산 신청을 했어요.", "파산 신청 뒤에는 카드가 막혀요.", "기차는 여덟 시에 떠나요."),
        ("自己破産した。", "自己破産したなら待ちましょう。", "電車は八時に出ます。"),
        ("Got diagnosed with lupus on Monday.", "With lupus, stay out of the sun.", "The train leaves at eight."),
    ],
)
@with_each_embedder
async def test_a_deleted_statement_with_no_pronoun_takes_its_later_echo(start, embedder, said, echo, rest):
    assert await delete(await start(**embedder), said, answer(echo, rest)) == [rest]


@pytest.mark.parametrize(
    ("embedder", "asked", "later"),
    [
        (ENGLISH, "Write a poem about volcanoes.", "Iceland has many volcanoes."),
        ({}, "Write a poem about volcanoes.", "Iceland has many volcanoes."),
        ({}, "Escribe un poema sobre volcanes.", "Islandia tiene muchos volcanes."),
        ({}, "화산에 대한 시를 써 줘.", "아이슬란드에는 화산이 많아요."),
    ],
)
async def test_a_deleted_request_leaves_what_is_only_on_its_subject(start, embedder, asked, later):
    assert await delete(await start(**embedder), asked, answer(later)) == [later]


@pytest.mark.parametrize(
    ("said", "echo", "rest"),
    [
        ("我去年离婚了。", "你的婚姻已经结束。", "毛巾可以在门口借。"),
        ("Perdí mi trabajo en marzo.", "Sorry that you lost your job.", "Las toallas están en la entrada."),
    ],
)
async def test_an_echo_with_none_of_the_words_is_found_in_any_language(api, said, echo, rest):
    assert await delete(api, said, answer(echo, rest)) == [rest]


@pytest.mark.parametrize("earlier_answers", [0, 6])
@with_each_embedder
async def test_an_echo_deep_in_a_long_answer_is_found(start, embedder, earlier_answers):
    api, echo = await start(**embedder), "You are expecting a baby."
    earlier = [answer(f"List {number}.", *TIPS) for number in range(earlier_answers)]
    await api.say(*earlier, "I am pregnant.", answer("OK."), session_id="first")
    await api.say("What do I need for camping?", answer(*TIPS[:60], echo, *TIPS[60:]), session_id="later")
    await remove(api, await memory_with(api, "pregnant"), "delete")
    assert await turns(api) == [
        *(each["content"] for each in earlier),
        "OK.",
        "What do I need for camping?",
        " ".join(TIPS),
    ]
