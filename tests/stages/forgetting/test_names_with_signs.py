import pytest


@pytest.mark.parametrize(("forgotten", "kept"), [("I use C.", "I use C#."), ("I use C#.", "I use C.")])
async def test_forgetting_one_language_leaves_the_other(start, forgotten, kept):
    api = await start()
    await api.say(forgotten, kept)
    memories = {text: await api.remember(text) for text in (forgotten, kept)}
    assert memories[forgotten]["id"] != memories[kept]["id"]
    await api.call("DELETE", f"memories/{memories[forgotten]['id']}")
    assert set(await api.texts("Which language do I use?", kinds=["fact", "turn"])) == {kept}
