import pytest

from support.endpoint import always, fact


async def pending(api, state="pending"):
    return (await api.call("GET", "proposals", state=state))["proposals"]


async def confirmed_home_is_contradicted(api):
    await api.say("I live in Oslo.")
    memory = await api.edit((await api.memories())[0], confirmed=True)
    await api.say("I live in Busan.", event_id="busan")
    (proposal,) = await pending(api)
    return memory, proposal


async def test_a_change_to_a_confirmed_memory_waits_until_it_is_approved(start, anywhere):
    api = await start(**anywhere)
    memory, proposal = await confirmed_home_is_contradicted(api)
    assert (proposal["reason"], proposal["sources"], await api.facts()) == ("confirmed", ["busan"], ["I live in Oslo."])
    assert proposal["changes"] == [
        {"memory_id": memory["id"], "op": "update", "after": "I live in Busan."}
        | dict.fromkeys(["before", "current"], "I live in Oslo.")
    ]
    for _ in range(2):
        assert (await api.call("POST", f"proposals/{proposal['id']}/approve"))["state"] == "approved"
    assert [(m["text"], m["version"], m["confirmed"]) for m in await api.memories()] == [("I live in Busan.", 3, True)]
    await api.call("POST", f"proposals/{proposal['id']}/reject", expect=409)
    assert await pending(api) == []


@pytest.mark.parametrize(("keep", "facts"), [(False, []), (True, ["I live in Busan."])])
async def test_a_rejection_changes_nothing_and_may_keep_what_was_said(api, keep, facts):
    _, proposal = await confirmed_home_is_contradicted(api)
    await api.call("POST", f"proposals/{proposal['id']}/reject", keep=keep)
    assert await api.facts() == ["I live in Oslo.", *facts]


async def test_a_proposal_cannot_be_approved_once_its_memory_or_its_turn_has_changed(api):
    memory, proposal = await confirmed_home_is_contradicted(api)
    await api.edit(memory, text="I live in Bergen.")
    assert "stale" in (await api.call("POST", f"proposals/{proposal['id']}/approve", expect=409))["detail"]
    await api.say("Never mind.", event_id="busan", op="edit")
    assert [each["state"] for each in await pending(api, "all")] == ["withdrawn"]
    await api.say({"event_id": "busan", "op": "delete"})
    assert await pending(api, "all") == []


async def test_saying_an_old_version_again_does_not_undo_a_correction(api):
    await api.say("I live in Oslo.")
    await api.edit((await api.memories())[0], text="I live in Bergen.")
    await api.say("I live in Oslo.")
    assert (await api.facts(), len(await pending(api))) == (["I live in Bergen."], 1)


async def test_a_models_change_to_a_rule_waits(modelled, endpoint):
    endpoint.script["extraction"] = lambda material: {"facts": [fact(material["new"][0]["text"], type="rule")]}
    endpoint.script["resolution"] = always("UPDATE")
    await modelled.say_each("Always answer me in French.", "Always answer me in German.")
    assert await modelled.facts() == ["Always answer me in French."]
    assert [proposal["reason"] for proposal in await pending(modelled)] == ["rule"]


@pytest.mark.parametrize("as_one_fact", [True, False])
async def test_a_turn_that_retires_many_facts_is_one_proposal(modelled, endpoint, as_one_fact):
    pets = ("dog", "cat", "parrot", "hamster", "newt", "pony", "goat", "duck", "frog", "snake", "rabbit")
    pets = pets[:4] if as_one_fact else pets  # a model that gives no quote may end only one with each fact
    await modelled.say_each(*(known := [f"I have a {pet}." for pet in pets]))
    said = ["I have no pets now."] if as_one_fact else [f"I have no {pet}." for pet in pets]
    endpoint.script["extraction"] = lambda _: {"facts": [fact(text) for text in said]}

    def end_them(material):
        pairs = ((line, memory) for line in material["candidates"] for memory in material["memories"])
        chosen = [(c, m) for c, m in pairs if as_one_fact or c["text"].split()[-1] in m["text"]]
        return {"decisions": [{"candidate": c["n"], "op": "DELETE", "target": m["n"]} for c, m in chosen]}

    endpoint.script["resolution"] = end_them
    await modelled.say(" ".join(said))
    (proposal,) = await pending(modelled)
    assert (proposal["reason"], len(proposal["changes"])) == ("retires_too_many", len(pets))
    assert set(known) <= set(await modelled.facts())
    await modelled.call("POST", f"proposals/{proposal['id']}/approve")
    assert await modelled.facts() == (said if as_one_fact else [])
