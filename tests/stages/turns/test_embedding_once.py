"""With no language model, facts and summaries are the user's own words, which the indexer has embedded."""

from memstream.memory.records import SummaryRecord, only
from support.endpoint import bag_of_words, embeddings
from support.remains import stored


async def recording(start, endpoint, **settings):
    api, sent = await start(**endpoint.as_embedder, summary_delay=0, **settings), []
    endpoint.script["embedding"] = lambda texts: sent.extend(texts) or embeddings(texts)
    return api, sent


async def test_a_users_sentence_is_embedded_once(start, endpoint):
    api, sent = await recording(start, endpoint)
    said = ["I play the bassoon.", "I collect thimbles.", "I speak Faroese."]
    await api.say(" ".join(said[:2]))
    await api.summarized("thimbles")
    await api.say(said[2])
    await api.summarized("Faroese")
    assert await api.facts() == said
    assert [text for text in sent if any(each[:-1] in text for each in said)] == said
    summary = max(only(SummaryRecord, await stored(api.node.store)), key=lambda each: each.version)
    assert all(summary.passages[0].vector @ bag_of_words(word) > 0 for word in ("bassoon", "thimbles", "Faroese"))


async def test_a_summary_that_has_lost_a_line_is_embedded_anew(start, endpoint):
    api, sent = await recording(start, endpoint)
    for number in range(6):  # five of these lines fill a summary
        await api.say(f"I collect maps of zone{number} and {'far ' * 26}away.")
        await api.summarized(f"zone{number}")
    summary = max(only(SummaryRecord, await stored(api.node.store)), key=lambda each: each.version)
    assert "zone0" not in summary.text
    assert [text for text in sent if "User:" in text] == [summary.text]


async def test_another_collection_does_not_trust_the_vectors_of_a_queued_turn(start, endpoint):
    api, sent = await recording(start, endpoint, collection="second")
    await api.say("I play the bassoon.")
    assert sent.count("I play the bassoon.") == 2
