"""A user whose client wraps every message is served like one whose client does not."""

import pytest

from memstream.memory.ids import owner_of
from memstream.retrieval.cache import loading, paged
from support.forgetting import turns
from support.preambles import CLIENTS, SAID, STAMPING

ASKED = ["thanks", "What is my cat called?", "Suggest a snack", "What did I say yesterday?", "Acme Chat sender Ana"]
NOW = "2026-03-10T12:00:00Z"


async def tell(api, user_id, client, numbers=()):
    for n in numbers or range(len(SAID)):
        when = f"2026-03-{n + 1:02}T10:{n:02}:00Z"
        await api.say(client(SAID[n], n), user_id=user_id, event_id=f"e{n}", timestamp=when, session_id="s", name="Ana")


async def served(api, user_id, client):
    replies = []
    for n, query in enumerate(ASKED, start=20):
        options = {"user_id": user_id, "now": NOW, "kinds": ["turn", "fact"]}
        results = await api.search(client(query, n), **options)
        replies.append([(each["text"], each["sources"], round(each["score"], 2)) for each in results])
        replies.append((await api.context(client(query, n), **options))["text"])
    return replies


def plain(text, _):
    return text


@pytest.mark.parametrize("client", STAMPING.values(), ids=STAMPING)
async def test_a_preamble_changes_no_score_line_fact_or_profile(api, client):
    await tell(api, "plain", plain)
    await tell(api, "u", client)
    assert await api.facts() == await api.facts("plain") != []
    assert await served(api, "u", client) == await served(api, "plain", plain)
    assert await turns(api) == [client(text, n) for n, text in enumerate(SAID)]


async def test_fixed_words_are_found_once(api):
    await tell(api, "u", CLIENTS["footer"])
    texts = await api.texts("Nachricht über Acme Chat gesendet", kinds=["turn"])
    assert ["Nachricht" in text for text in texts] == [True] + [False] * (len(texts) - 1)
    assert "Conversation" not in (await api.context(CLIENTS["footer"]("thanks", 0), profile=False))["text"]


async def test_pasted_data_is_found_beside_a_preamble(api):
    client = CLIENTS["json"]
    await tell(api, "u", client)
    pasted = 'Why did this fail?\n```json\n{"id": 8812, "at": "2026-03-01 09:00", "error": "walnut desk missing"}\n```'
    await api.say(client(pasted, 9), session_id="s", name="Ana")
    assert (await api.texts(client("walnut desk", 10), kinds=["turn"]))[0] == pasted
    again = '```json\n{"id": 8812, "at": "2026-03-05 11:00", "error": "walnut desk missing"}\n```\nSeen this before?'
    assert pasted in (await api.texts(client(again, 11), kinds=["turn"]))[:2]


async def test_a_stamp_that_the_memory_has_not_seen_does_not_date_a_request(api):
    await tell(api, "u", plain)
    assert await served(api, "u", CLIENTS["bracket"]) == await served(api, "u", plain)
    assert "Conversation" not in (await api.context(CLIENTS["json"]("thanks", 2), profile=False, now=NOW))["text"]


async def test_summaries_have_no_preamble(start):
    api = await start(summary_delay=0)
    await tell(api, "u", CLIENTS["fields"], [2, 3, 8])
    await api.say(CLIENTS["fields"]("I love chess.", 9), session_id="s", name="Ana")
    await api.summarized("chess")
    assert "Channel" not in await api.summaries()


async def test_warm_cold_and_paged_agree_as_the_evidence_comes_and_goes(start, monkeypatch):
    api, client = await start(stages=["indexer", "committer", "extractor", "resolver"]), CLIENTS["two blocks"]
    monkeypatch.setattr(loading, "FIRST_PAGE", 2)
    monkeypatch.setattr(loading, "PAGE", 2)
    monkeypatch.setattr(paged, "PAGE", 2)

    async def has_preambles():
        warm = await served(api, "u", client)
        api.service.cache.forget()
        with monkeypatch.context() as patch:
            patch.setattr(api.service.cache, "_too_large", {owner_of("default", "u")})
            patch.setattr(api.service.cache, "_budget", 0)
            assert await served(api, "u", client) == warm
        assert await served(api, "u", client) == warm
        return "untrusted" in " ".join(await api.texts(kinds=["turn"]))

    await tell(api, "u", client, [0, 1])
    assert await has_preambles()
    await tell(api, "u", client, [2])
    assert not await has_preambles()
    await api.say({"event_id": "e1", "op": "edit", "content": client("I love chess.", 1)})
    assert not await has_preambles()
    await api.send({"event_id": "e2", "op": "delete"}, wait="searchable")
    assert await has_preambles()


@pytest.mark.parametrize("how", ["erase", "hide"])
async def test_forgetting_reaches_a_sentence_behind_a_preamble(api, how):
    client = CLIENTS["json"]
    await tell(api, "u", client, [0, 2, 3])
    await api.say(client("I am allergic to penicillin. Boots help in the rain.", 4), session_id="s", name="Ana")
    memory = next(each for each in await api.memories() if "penicillin" in each["text"])
    await (api.call("POST", f"memories/{memory['id']}/erase") if how == "erase" else api.edit(memory, hidden=True))
    texts = await api.texts("boots or penicillin", kinds=["turn"])
    assert (texts[0], "penicillin" in " ".join(texts)) == ("Boots help in the rain.", False)
