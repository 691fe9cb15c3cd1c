"""A removal reaches every sentence that tells its fact, and no other."""

import pytest

from memstream.memory.ids import owner_of
from memstream.recovery.backends import open_store
from memstream.recovery.replay import replay
from memstream.settings import Settings
from memstream.store.manifest import read_manifest
from support.client import eventually
from support.endpoint import error, fact, retold
from support.forgetting import LATER, LEFT, SECRET, TOLD, keyed, memory_with, remove, served, tell, turns
from support.remains import in_store, on_disk, stored

WAYS = ["erase", "delete", "hidden", "sensitive"]


def by_sentence(material):
    said = (line for line in material["new"] if line["role"] == "user" and "?" not in line["text"])
    sentences = [(each.rstrip(".") + ".", line["n"]) for line in said for each in line["text"].split(". ")]
    return {"facts": [fact(text, n, quote=text) for text, n in sentences]}


@pytest.mark.parametrize("how", WAYS)
async def test_the_fact_and_its_echoes_go_and_the_rest_stays(start, anywhere, endpoint, how):
    endpoint.script |= {"extraction": by_sentence, "summary": retold}
    api = await keyed(start, **anywhere, **endpoint.as_model)
    memory = await tell(api)
    await api.summarized("medical card")
    assert SECRET in await served(api, "reader")

    await remove(api, memory, how)
    assert SECRET not in await served(api, "reader")
    assert await turns(api, "reader") == LEFT
    others = (await api.call("GET", "memories", key="reader"))["memories"]
    assert [(each["quote"], each["sources"]) for each in others] == [
        ("I live in Oslo.", ["said"]),
        ("I love kayaking.", ["said"]),
    ]
    assert (await api.cited("Is the sea rough in summer?", role="assistant"))[0] == "echo"  # by its new vector

    await api.summarized("Take a rain jacket. Boots help too.")
    await api.summarized("I live in Oslo. I love kayaking.")
    endpoint.calls.clear()
    for session in ("s1", "s2"):
        await api.say("I own a red bicycle.", session_id=session)
    await api.summarized("bicycle")
    assert "fjord" in endpoint.everything_sent and SECRET not in endpoint.everything_sent
    assert SECRET not in await served(api, "reader")
    assert (await in_store(api.node.store, SECRET) == []) == (how == "erase")


@pytest.mark.parametrize("how", WAYS)
async def test_a_user_too_large_to_load_gets_the_same(start, how):
    api = await keyed(start, cache_mb=0)
    await remove(api, await tell(api), how)
    assert SECRET not in await served(api, "reader") and "Boots help too" in await served(api, "reader")
    assert await turns(api, "reader") == LEFT


@pytest.mark.parametrize("how", WAYS[1:])
async def test_what_was_concealed_comes_back(start, anywhere, how):
    api = await keyed(start, **anywhere)
    memory = await tell(api)
    await remove(api, memory, how)
    assert [version["text"] for version in await api.history(memory)] == ["I am allergic to penicillin."] * 2
    assert (await turns(api) == LEFT) == (how != "sensitive")
    if how == "delete":
        await api.call("POST", f"memories/{memory['id']}/revert", {"version": 1})
    else:
        await api.edit(memory, **{how: False})
    assert await turns(api, "reader") == [turn["content"] for turn in TOLD + LATER]
    await api.summarized(SECRET)


@pytest.mark.parametrize("how", ["hidden", "sensitive", "delete"])
async def test_an_echo_that_comes_afterwards_is_concealed_too(start, how):
    api = await keyed(start)
    await remove(api, await tell(api), how)
    await served(api, "reader")  # so that it is cached
    await api.say("As you are allergic to penicillin, ask first. Good luck.", role="assistant", session_id="s1")
    assert (await turns(api, "reader"))[-1] == "Good luck."
    assert SECRET not in await served(api, "reader")


async def test_what_was_deleted_can_be_told_anew_and_what_life_changed_is_still_found(api):
    await remove(api, await tell(api), "delete")
    await api.say("I am allergic to penicillin.", "I live in Bergen.", session_id="s3")
    assert await turns(api) == [*LEFT, "I am allergic to penicillin.", "I live in Bergen."]
    assert "I am allergic to penicillin." in await api.facts()
    assert "user: (outdated) «I live in Oslo.»" in (await api.context("Where did I live before?"))["text"]


async def test_a_deleted_home_stays_out_after_a_move(api):
    await api.say("I live in Oslo.")
    await remove(api, await memory_with(api, "Oslo"), "delete")
    await api.say("I live in Bergen.")
    assert "Oslo" not in await served(api, query="Where did I live before?")


@pytest.mark.parametrize(
    ("said", "echo", "rest", "word"),
    [
        ("Ich bin schwanger.", "In der Schwangerschaft ist Ruhe wichtig.", "Der Zug fährt um acht.", "chwanger"),
        ("Estoy divorciada desde marzo.", "Siento lo de tu divorcio.", "El tren sale a las ocho.", "divorci"),
        ("저는 페니실린 알레르기가 있어요.", "페니실린 알레르기가 있으시군요.", "기차는 여덟 시에 떠나요.", "페니실린"),
        ("我对青霉素过敏。", "记住了，你对青霉素过敏。", "火车八点出发。", "青霉素"),
        ("У меня аллергия на пенициллин.", "Запомнил аллергию на пенициллин.", "Поезд уходит в восемь.", "пеницил"),
    ],
)
async def test_a_deleted_message_takes_its_echo_in_any_language_with_no_model(api, said, echo, rest, word):
    reply = {"role": "assistant", "content": f"{echo} {rest}"}
    await api.say({"event_id": "said", "content": said}, reply, {"event_id": "said", "op": "delete"}, session_id="s1")
    assert await turns(api) == [rest]
    assert word not in await served(api, query=said)


@pytest.mark.parametrize("scope", ["message", "session", "speaker"])
async def test_erasing_turns_takes_their_echoes_elsewhere(start, anywhere, scope):
    api = await start(**anywhere, summary_delay=0)
    await api.say("I am allergic to penicillin.", event_id="said", session_id="s1", speaker_id="p")
    await api.say(TOLD[1], session_id="s1")
    await api.say(*LATER, session_id="s2")
    if scope == "message":
        await api.say({"event_id": "said", "op": "delete"})
    else:
        named = {"session_id": "s1"} if scope == "session" else {"speaker": "p", "user_id": None}
        await api.call("DELETE", f"{scope}s", **named)
    assert await turns(api) == LEFT[2 if scope == "session" else 1 :]
    assert await in_store(api.node.store, SECRET) == []


async def test_the_echo_of_what_another_turn_still_states_stays(api):
    again = {"content": "I am allergic to penicillin."}
    await api.say(again | {"event_id": "first"}, TOLD[1], again)
    await api.say({"event_id": "first", "op": "delete"})
    assert await turns(api) == [TOLD[1]["content"], again["content"]]


async def test_what_only_shares_words_with_it_stays(api):
    kept = [
        {"content": "I am allergic to peanuts."},
        {"content": "Noted: you are allergic to peanuts.", "role": "assistant"},
        {"content": "Is it hard to live with hay fever?"},
        {"content": "Many people are allergic to pollen.", "role": "assistant"},
        {"content": "I am allergic to penicillin.", "speaker_id": "another"},
    ]
    await api.say(*TOLD, *kept[:4], speaker_id="p")
    memory = await memory_with(api, SECRET)
    await api.say(kept[4])
    await remove(api, memory, "erase")
    assert await turns(api) == LEFT[:2] + [turn["content"] for turn in kept]


async def test_an_everyday_word_is_no_echo_but_one_that_is_repeated_for_months_is(api):
    parts = (
        "brake",
        "immune",
        "solar",
        "tax",
        "metric",
        "file",
        "school",
        "sprinkler",
        "voting",
        "root",
        "rail",
        "GPS",
    )
    dishes = (
        "curry",
        "chili",
        "risotto",
        "ramen",
        "tacos",
        "pizza",
        "soup",
        "lasagna",
        "falafel",
        "stew",
        "pie",
        "dal",
    )
    kept = [f"The {part} system was inspected by two engineers on Monday." for part in parts]
    echoes = [f"As you are vegetarian, try the {dish} tonight." for dish in dishes]
    await api.say("We have a system.", "I am vegetarian.")
    await api.say(*({"content": each, "role": "assistant"} for each in kept + echoes), session_id="later")
    for word in ("system", "vegetarian"):
        await remove(api, await memory_with(api, word), "hidden")
    assert await turns(api) == kept


async def test_replies_in_a_language_that_the_embedder_does_not_know_are_not_all_echoes(api):
    kept = ["How do I cook rice?", "Rinse it first.", "What about beans?", "Soak them overnight."]
    kept += ["낚시는 언제가 좋아?", "가을에는 갈치가 잘 나와요. 배낚시는 미리 예약하셔야 해요."]
    await api.say({"event_id": "e", "content": "저는 작년에 이혼했어요."})
    roles = ("user", "assistant")
    await api.say(*({"content": each, "role": roles[n % 2]} for n, each in enumerate(kept)), session_id="later")
    await api.say({"event_id": "e", "op": "delete"})
    assert await turns(api) == kept


async def test_a_doubtful_sentence_is_concealed_and_can_be_brought_back(api):
    await api.say(*TOLD, session_id="s1")
    await api.say("Tell the nurse about the penicillin. Bring a book.", role="assistant", event_id="hint")
    memory = await memory_with(api, SECRET)
    preview = await api.call("GET", "erasure-preview", memory_id=memory["id"])
    assert [(each["event_id"], each["outcome"], each["text"]) for each in preview["turns"]] == [
        ("said", "shortened", "I am allergic to penicillin."),
        ("echo", "shortened", "Noted: you are allergic to penicillin."),
        ("hint", "concealed", "Tell the nurse about the penicillin."),
    ]
    removed = (await remove(api, memory, "erase"))["removed"]
    assert (removed["memories"], removed["turns"], removed["shortened_turns"]) == (1, 0, 2)
    assert await turns(api) == [*LEFT[:2], "Bring a book."]

    [doubt] = (await api.call("GET", "concealments"))["concealments"]
    assert (doubt["cause"], doubt["sentences"][0]["text"]) == ("erasure", "Tell the nurse about the penicillin.")
    assert (await api.call("POST", f"concealments/{doubt['id']}/undo"))["undone"]
    assert await turns(api) == [*LEFT[:2], "Tell the nurse about the penicillin. Bring a book."]


async def test_a_paraphrase_is_found_by_the_words_that_the_extractor_gave_while_the_model_is_down(modelled, endpoint):
    said = "Ich bin süchtig nach Sportwetten."
    endpoint.script["extraction"] = lambda _: {"facts": [fact(said, quote=said, telltales=["Spielsucht"])]}
    await modelled.say(said, session_id="s1")
    await modelled.say("Werbung kann deine Spielsucht wecken. Schalt um.", role="assistant", session_id="s2")
    endpoint.refuse = lambda _: error(503)
    await remove(modelled, await memory_with(modelled, "Sportwetten"), "erase")
    assert await turns(modelled) == ["Schalt um."]
    assert "fact" not in await in_store(modelled.node.store, "Spielsucht")


@pytest.mark.parametrize("how", ["erase", "delete", "hidden", "sensitive", "delete its message"])
async def test_a_fact_that_reveals_it_is_withheld_and_a_like_one_is_not(start, anywhere, endpoint, how):
    secret, telling, like = (
        "My brother is in prison.",
        "The guards let Marcus phone at four.",
        "My aunt is in hospital.",
    )

    def extraction(material):
        [line] = material["new"]
        return {"facts": [fact(line["text"], quote=line["text"], telltales=["custody"])]}

    def resolution(material):
        [new], known = material["candidates"], {each["text"]: each for each in material["memories"]}
        assert known[secret]["private"]
        revealed = [known[secret]["n"]] if new["text"] == telling else []
        return {"decisions": [{"candidate": new["n"], "op": "REVEAL", "target": n} for n in revealed]}

    endpoint.script |= {"extraction": extraction, "resolution": resolution}
    api = await keyed(start, **anywhere, **endpoint.as_model)
    for number, text in enumerate([secret, telling, like]):
        await api.say({"event_id": f"e{number}", "content": text}, session_id=f"s{number}")
    memory = await memory_with(api, "prison")
    await (api.say({"event_id": "e0", "op": "delete"}) if " " in how else remove(api, memory, how))
    assert "guards" not in await served(api, "reader", "When do the guards let Marcus phone?")
    assert await turns(api, "reader") == [like]
    assert [each["text"] for each in (await api.call("GET", "memories", key="reader"))["memories"]] == [like]
    assert ("guards" in str(await api.call("GET", "memories", key="own", include_all=True))) == (how != "sensitive")

    if how == "delete":
        await api.call("POST", f"memories/{memory['id']}/revert", {"version": 1})
    elif how in ("hidden", "sensitive"):
        await api.edit((await api.call("GET", f"memories/{memory['id']}")), **{how: False})
    else:
        [doubt] = (await api.call("GET", "concealments"))["concealments"]
        await api.call("POST", f"concealments/{doubt['id']}/undo")
    assert telling in await api.facts()
    assert telling in await turns(api, "reader")


async def test_an_echo_is_erased_although_the_model_added_words_to_the_fact(modelled, endpoint):
    reworded = fact("I am currently allergic to penicillin.", quote="I am allergic to penicillin.")
    endpoint.script["extraction"] = lambda _: {"facts": [reworded]}
    await modelled.say(*TOLD)
    await remove(modelled, await memory_with(modelled, SECRET), "erase")
    assert await turns(modelled) == LEFT[:2]
    assert await in_store(modelled.node.store, SECRET) == []


@pytest.mark.parametrize(
    ("said", "telltale", "echo"),
    [
        ("My dad is in prison.", "incarcerat", "Since he is incarcerated, write early."),
        ("저는 이혼했어요.", "갈라서", "남편과 갈라선 뒤라 힘드시죠."),
    ],
)
async def test_a_telltale_is_found_with_any_ending(modelled, endpoint, said, telltale, echo):
    endpoint.script["extraction"] = lambda _: {"facts": [fact(said, quote=said, telltales=[telltale])]}
    await modelled.say(said, session_id="s1")
    await modelled.say(f"{echo} OK.", role="assistant", session_id="s2")
    await remove(modelled, await memory_with(modelled, said), "delete")
    assert await turns(modelled) == ["OK."]


async def test_an_erasure_needs_no_embedder(start, endpoint):
    api = await start(**endpoint.as_embedder)
    memory = await tell(api)
    endpoint.script["embedding"] = lambda _: error(503)
    await remove(api, memory, "erase")
    assert await turns(api) == LEFT


async def test_a_tool_call_and_an_earlier_version_lose_the_sentence_too(api, embedded):
    call = {"function": {"name": "remember", "arguments": '{"text": "allergic to penicillin"}'}}
    await api.say(TOLD[0], {"role": "assistant", "content": "One moment.", "tool_calls": [call]})
    await api.say({"event_id": "said", "op": "edit", "content": "I am allergic to penicillin. I love rowing."})
    await remove(api, await memory_with(api, SECRET), "erase")
    assert await turns(api) == ["I love rowing.", "One moment."]
    assert on_disk(embedded["data"], SECRET) == []


async def test_nothing_of_the_sentence_is_left_and_a_replay_gives_the_same_store(start, anywhere, tmp_path):
    api = await start(**anywhere, summary_delay=0)
    memory = await tell(api)
    await api.summarized(SECRET)
    before = {r.seq: r for r in await stored(api.node.store) if r.kind == "turn"}
    await remove(api, memory, "erase")
    assert "kafka" in anywhere or on_disk(anywhere["data"], SECRET[:-1]) == []
    after = [r for r in await stored(api.node.store) if r.kind == "turn" and r.cuts]
    assert len(after) == 3 and all(r.passages[0].packed != before[r.seq].passages[0].packed for r in after)

    await api.say(*TOLD, session_id="s1")  # a retry is no conflict, and brings nothing back
    assert (await api.dead_letters(), await turns(api)) == ([], LEFT)
    assert "kafka" in anywhere or await eventually(lambda: not on_disk(anywhere["data"], SECRET[:-1]))
    await remove(api, await memory_with(api, "Oslo"), "erase")
    assert [(each["quote"]) for each in await api.memories()] == ["I love kayaking."]
    await api.summarized("kayaking")
    await api.stop()

    api = await start(**anywhere, stages=[])
    async with open_store(Settings(data=tmp_path / "rebuilt")) as rebuilt:
        await replay(api.node.log, rebuilt, await read_manifest(api.node.store))
        own = [[r for r in await stored(s) if r.owner == owner_of("default", "u")] for s in (rebuilt, api.node.store)]
        assert [r for r in own[0] if r.in_memory and r.kind != "summary"] == [
            r for r in own[1] if r.in_memory and r.kind != "summary"
        ]
        assert await in_store(rebuilt, SECRET) == await in_store(rebuilt, "Oslo") == []


async def test_a_fact_that_shares_the_sentence_stays_without_its_quote(modelled, endpoint):
    facts = [fact("I live in Oslo.", quote="I live in Oslo"), fact("I have a cat.", quote="with my cat")]
    endpoint.script["extraction"] = lambda _: {"facts": facts}
    await modelled.say("I live in Oslo with my cat. What a day!")
    await remove(modelled, await memory_with(modelled, "Oslo"), "erase")
    assert [(each["text"], each["quote"]) for each in await modelled.memories()] == [("I have a cat.", None)]
    await remove(modelled, await memory_with(modelled, "cat"), "erase")
    assert await turns(modelled) == ["What a day!"]


async def test_the_turn_of_a_fact_with_no_quote_goes_and_its_other_facts_stay(modelled, endpoint):
    endpoint.script["extraction"] = lambda _: {"facts": [fact("I live in Oslo."), fact("I have a cat.")]}
    await modelled.say("I live in Oslo. I have a cat.")
    await remove(modelled, await memory_with(modelled, "Oslo"), "erase")
    assert (await modelled.facts(), await turns(modelled)) == (["I have a cat."], [])


async def test_a_fact_that_was_kept_beside_the_erased_one_stays(api):
    await api.say("I live in Oslo.")
    home = await api.edit(await memory_with(api, "Oslo"), confirmed=True)
    await api.say("I live in Busan. I love chess.")
    [proposal] = (await api.call("GET", "proposals"))["proposals"]
    await api.call("POST", f"proposals/{proposal['id']}/reject", keep=True)
    await remove(api, home, "erase")
    assert sorted(await api.facts()) == ["I live in Busan.", "I love chess."]
    assert await turns(api) == ["I love chess."]


async def test_a_repeat_that_is_still_in_the_fact_lane_does_not_bring_it_back(start, anywhere):
    api = await start(**anywhere)
    memory = await tell(api)
    await api.stop()
    api = await start(**anywhere, stages=["indexer", "committer", "extractor"])
    await api.say("I am allergic to penicillin. I love chess.", wait="searchable", event_id="again")
    await remove(api, memory, "erase")
    await api.stop()
    api = await start(**anywhere)
    await api.reaches("resolved", "again")
    assert await api.facts() == ["I live in Oslo.", "I love kayaking.", "I love chess."]
    assert await in_store(api.node.store, SECRET) == []


async def test_a_reply_that_an_erasure_could_not_wait_for_is_concealed(start, monkeypatch):
    monkeypatch.setattr("memstream.api.service.privacy.erasure.FLUSH_SECONDS", 0.1)
    api = await start()
    await api.say(TOLD[0], session_id="s1")
    await api.stop()
    api = await start(stages=["committer"])
    await api.send(TOLD[1], session_id="s1")
    await remove(api, await memory_with(api, SECRET), "erase")
    await api.stop()
    api = await start()
    await api.say("Welcome back.", role="assistant", session_id="s1")
    assert await turns(api) == [LEFT[0], "Welcome back."]


@pytest.mark.parametrize("how", WAYS)
async def test_an_import_conceals_the_same(start, how):
    api = await keyed(start)
    await remove(api, await tell(api), how)
    reply = await api.http.post("/v1/import", content=await api.export(), params={"user_id": "v"})
    assert reply.status_code == 200, reply.text
    assert await turns(api, "reader", user_id="v") == LEFT
