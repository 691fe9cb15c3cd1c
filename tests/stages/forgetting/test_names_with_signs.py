import pytest


@pytest.mark.parametrize(("forgotten", "kept"), [("I love C.", "I love C#."), ("I love C#.", "I love C.")])
async def test_forgetting_one_language_leaves_the_other(start, forgotten, kept):
    api = await start()
    await api.say(forgotten, kept)
    memories = {memory["text"]: memory["id"] for memory in await api.memories()}
    assert memories.keys() == {forgotten, kept}
    await api.call("DELETE", f"memories/{memories[forgotten]}")
    assert await api.facts() == [kept]
    assert await api.texts("Which language do I love?", kinds=["turn"]) == [kept]
