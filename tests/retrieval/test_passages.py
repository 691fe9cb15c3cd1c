"""Passages are cut to what the embedder reads."""

from hypothesis import given
from hypothesis import strategies as st

from memstream.models.embedding.indexing import with_passages
from memstream.text.passages import MAX_PASSAGES, passage_spans, subdivided
from support.records import record

WEATHER = "今天的天气很好，天上有白云，山下有小河。"
CAT = "小猫在家里吃鱼。"
CHINESE = (WEATHER * 40)[: 800 - len(CAT)] + CAT


@given(st.text("ab 。.\n猫", max_size=2000), st.integers(40, 900))
def test_spans_that_fit_stay_and_the_others_are_covered_by_ones_that_do(text, limit):
    before = passage_spans(text)
    after = subdivided(text, before, lambda piece: len(piece) <= limit)
    assert len(after) >= len(before)
    assert {span for span in before if span[1] - span[0] <= limit} <= set(after)
    assert all(end - start <= limit and text[start:end].strip() for start, end in after)
    covered = {at for span in after for at in range(*span)}
    assert all(at in covered for at, char in enumerate(text) if char.strip())


def test_a_cut_falls_at_the_end_of_a_sentence_and_the_next_passage_overlaps_it():
    first, second = subdivided(CHINESE, [(0, 800)], lambda piece: len(piece) < 500)
    assert CHINESE[first[1] - 1] == "。"
    assert second[0] < first[1]


def test_no_text_has_more_passages_than_the_bound():
    text = CHINESE * 100
    assert len(subdivided(text, passage_spans(text), lambda _: False)) == MAX_PASSAGES


async def test_a_chinese_sentence_at_the_end_of_800_characters_is_embedded(api):
    embedder = api.node.embedder
    plain, turn, fact = await with_passages(
        embedder,
        [record(1, WEATHER * 40, role="user"), record(2, CHINESE, role="user"), record(3, CHINESE, kind="fact")],
    )
    assert all(embedder.reads_whole(CHINESE[each.start : each.end]) for each in turn.passages)
    query = await embedder.embed_query(CAT)
    assert max(each.vector @ query for each in turn.passages) > max(each.vector @ query for each in plain.passages)
    assert [each.end for each in fact.passages] == [800, *(each.end for each in turn.passages[1:])]


async def test_a_long_turn_is_found_by_its_last_sentence_and_erased_whole(api):
    await api.say(CHINESE * 12 + "大象喜欢香蕉。", event_id="long")
    [found] = await api.search("大象喜欢香蕉", kinds=["turn"])
    assert "大象" in found["passage"]
    await api.say({"event_id": "long", "op": "delete"})
    assert await api.search("大象喜欢香蕉", kinds=["turn"]) == []
