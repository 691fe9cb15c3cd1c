"""Which parts of a message are matched and quoted as statements."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memstream.text.sentences import MAX_STATEMENTS, sentence_spans, statement_spans


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nice one! I gave up coffee in May. What else is there?", ["I gave up coffee in May."]),
        ("Since I don't drive, how do I get to the coast?", ["Since I don't drive"]),
        ("im vegan btw can you find somewhere for lunch?", ["im vegan btw"]),
        ("Can't stand cilantro. What's for dinner?", ["Can't stand cilantro."]),
        ("Soy celíaca, ¿qué puedo cenar?", ["Soy celíaca"]),
        ("我对花生过敏。今晚吃什么？", ["我对花生过敏。"]),
        ("I see Dr. Rao, e.g. on Mondays. The bus is late.", ["I see Dr. Rao, e.g. on Mondays.", "The bus is late."]),
        ("땅콩 알레르기가 있어요. 저녁 추천해 줘.", ["땅콩 알레르기가 있어요.", "저녁 추천해 줘."]),
        ("Vivo en Madrid.", ["Vivo en Madrid."]),
        ("My loop hangs:\n```\nfor i in my_list: pass\n```\nWhy?", ["My loop hangs:"]),
        ("What should I read?", []),
    ],
)
def test_a_statement_is_what_a_speaker_tells_and_not_what_they_ask(text, expected):
    assert [text[start:end] for start, end in statement_spans(text)] == expected


def test_of_a_long_paste_the_statements_at_both_ends_are_kept():
    text = "I am a beekeeper.\n" + "I hereby agree to this clause. " * 30_000 + "\nI am also a nurse."
    found = [text[start:end] for start, end in statement_spans(text)]
    assert (found[0], found[-1], len(found)) == ("I am a beekeeper.", "I am also a nurse.", MAX_STATEMENTS)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('I my.?!。,\n` ¿"', max_size=80))
def test_spans_are_in_order_apart_and_trimmed(text):
    for spans in (list(sentence_spans(text)), statement_spans(text)):
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges)
        assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
