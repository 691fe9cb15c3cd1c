"""mem0's clients send the whole conversation each time, without ids."""

import pytest

from support.forgetting import turns
from support.mem0_client import connect


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


STORY = ["I live in Oslo.", "Nice.", "I live in Busan.", "Got it.", "I am allergic to peanuts.", "Noted.", "Thanks."]


async def test_a_growing_conversation_is_stored_once(start, anywhere):
    client = await connect(api := await start(**anywhere))
    for end in range(1, 7):
        added = await client.add(
            [{"role": "system", "content": "Be kind."}] * (end > 2) + chat(*STORY[:end]), user_id="u"
        )
    assert added["results"] == []
    [allergy] = (await client.search("peanuts", filters={"user_id": "u"}, top_k=1))["results"]
    await client.delete(allergy["id"])
    await client.add(chat(*STORY), user_id="u")
    await client.add(chat(*STORY), user_id="u")
    assert await api.facts() == ["I live in Busan."]
    assert await turns(api) == [text for text in STORY if "peanuts" not in text]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([["ok"], ["ok"]], ["ok", "ok"]),
        ([["a", "b"], ["a", "c"], ["a", "c", "d"]], ["a", "b", "c", "d"]),  # a regenerated answer
        ([["a", "b", "c", "d"], ["c", "d", "e", "f"]], list("abcdef")),  # a sliding window
        ([["ok", "More?"], ["ok", "More?", "ok", "More?"]], ["ok", "More?"] * 2),
        ([["a", "b"], ["c", "b"], ["a", "b"]], list("abcbab")),  # one exchange at a time, and a change back
    ],
)
async def test_only_a_run_of_earlier_messages_is_a_retry(api, calls, expected):
    client = await connect(api)
    for texts in calls:
        await client.add(chat(*texts), user_id="u")
    assert await turns(api) == expected


@pytest.mark.parametrize("removal", ["pause", "session", "user"])
async def test_what_was_paused_or_erased_stays_out(api, removal):
    client = await connect(api)
    await api.call("PUT", "users/settings", {"paused": removal == "pause"})
    await client.add(chat(*STORY[:2]), user_id="u", run_id="s")
    if removal == "pause":
        await api.call("PUT", "users/settings", {"paused": False})
    else:
        await api.call("DELETE", f"{removal}s", **{"session_id": "s"} if removal == "session" else {})
    await client.add(chat(*STORY[:2], "I love chess."), user_id="u", run_id="s")
    assert await turns(api) == ["I love chess."]


async def test_an_erased_user_can_be_filled_again(api):
    client = await connect(api)
    for _ in range(2):
        await api.call("DELETE", "users")
        for end in (2, 4):
            await client.add(chat(*STORY[:end]), user_id="u")
        assert await turns(api) == STORY[:4]
