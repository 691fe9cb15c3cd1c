"""Turns as chat platforms really send them, on both logs and stores."""

import base64

from memstream.memory.input.fields import MAX_CONTENT_BYTES

IMAGE = base64.b64encode(bytes(range(256)) * 8000).decode()


async def test_awkward_content_is_stored_and_images_are_never_embedded_or_sent(start, anywhere, endpoint):
    api = await start(**anywhere, **endpoint.as_model, **endpoint.as_embedder)
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}
    parts, call, inline, broken = await api.say(
        {"content": [{"type": "text", "text": "my heron photo"}, image, {"type": "text", "text": "by the lake"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "type": "function"}]},
        f"a walrus ![](data:image/jpeg;base64,{IMAGE}) asleep",
        "an otter\0den \ud83d and \U0001f600",
    )
    texts = {result["sources"][0]: result["text"] for result in await api.search("animals", kinds=["turn"])}
    assert texts == {
        parts: "my heron photo\n[image]\nby the lake",
        call: "[tool call] tool",
        inline: "a walrus ![]([image]) asleep",
        broken: "an otter den \ufffd and \U0001f600",
    }
    assert await api.status(call) == {"state": "resolved"}
    assert "heron" in endpoint.everything_sent
    assert IMAGE[:40] not in endpoint.everything_sent


async def test_every_spelling_of_a_time_is_the_same_instant(api):
    await api.say(*({"content": "tick", "timestamp": t} for t in ("2025-03-14T01:00:00Z", 1741914000, 1741914000000)))
    assert [result["timestamp"] for result in await api.search("tick")] == ["2025-03-14T01:00:00Z"] * 3


async def test_a_long_turn_is_findable_to_its_end(start, anywhere):
    api = await start(**anywhere)
    filler = " ".join(f"Item {number} of the quarterly budget review was approved." for number in range(1700))
    text = f"{filler[:89_900]} Finally, the spare key is hidden under the blue flowerpot."
    [long, _] = await api.say(text, "Where did the budget go?")
    for query in ("flowerpot", "something for unlocking doors, concealed beneath a plant"):
        best = (await api.search(query))[0]
        assert (best["sources"], best["text"]) == ([long], text)
        assert best["passage"].endswith("blue flowerpot.")


async def test_a_turn_just_under_the_limit_passes_and_one_over_it_is_refused(start, anywhere, endpoint):
    api = await start(**anywhere, **endpoint.as_embedder)
    text = ('a "quoted" line\n' * 70_000)[: MAX_CONTENT_BYTES - 9] + " zeppelin"
    [event_id] = await api.say(text)
    best = (await api.search("zeppelin"))[0]
    assert (best["sources"], best["text"]) == ([event_id], text)

    refusal = await api.send({"content": "small", "event_id": "beside"}, text + "!")
    assert (refusal.status_code, refusal.json()["field"]) == (413, "turns[1].content")
    assert "over the limit of 1,048,576" in refusal.json()["detail"]
    await api.say("later")
    assert await api.status("beside") == {"state": "pending"}


async def test_ids_that_look_alike_never_see_each_others_data(start, anywhere):
    api = await start(**anywhere)
    homes = {"mira": "Oslo", "Mira": "Rome", "mira-kade": "Lima", "the": "Riga", " mira": "Kyiv", "*": "Bern"}
    await api.say(
        *({"user_id": user, "event_id": "e", "content": f"I live in {city}."} for user, city in homes.items())
    )
    for user, city in homes.items():
        assert await api.facts(user) == [f"I live in {city}."]
        assert {result["text"] for result in await api.search("live", user)} == {f"I live in {city}."}
    [memory] = await api.memories("mira")
    assert (await api.http.get(f"/v1/memories/{memory['id']}/history?user_id=Mira")).status_code == 404
    assert (await api.search("live", "nobody"), await api.facts("nobody")) == ([], [])


async def test_an_event_id_is_idempotent_and_other_content_under_it_is_a_conflict(start, anywhere):
    api = await start(**anywhere)
    await api.say_each("I live in Oslo.", "I live in Oslo.", event_id=7)
    reply = await api.send("I live in Rome.", event_id="7", wait="searchable")
    assert (reply.status_code, reply.json()["failed"][0]["reason"][:8]) == (202, "conflict")
    assert [result["text"] for result in await api.search("live", kinds=["turn"])] == ["I live in Oslo."]
    assert [(memory["text"], memory["sources"]) for memory in await api.memories()] == [("I live in Oslo.", ["7"])]
    [letter] = await api.dead_letters()
    assert (letter["reason"][:8], letter["event_ids"]) == ("conflict", ["7"])


async def test_distinct_turns_with_the_same_words_are_not_collapsed(api):
    event_ids = await api.say("ok then", "ok then")
    assert {result["sources"][0] for result in await api.search("ok")} == set(event_ids)
