"""Every function over text takes time in proportion to its length, whatever is repeated in it."""

import time
from datetime import date

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memstream.memory.input.fields import without_attachments
from memstream.text import citations, dates, passages, quotes, sentences, terms, tokens
from memstream.text import context_block as echoes
from memstream.text.english import clauses, statements
from memstream.text.preambles.census import read_message
from memstream.text.redaction import fully_redacted, redact
from memstream.text.traits import traits

TODAY = date(2025, 3, 14)
FUNCTIONS = {
    "redact": redact,
    "fully_redacted": fully_redacted,
    "attachments": without_attachments,
    "citations": citations.without_citation_marks,
    "echoes": echoes.without_echoes,
    "clauses": clauses.clauses,
    "statements": statements.statements,
    "statement_spans": sentences.statement_spans,
    "asks": sentences.asks,
    "dates": lambda text: (
        dates.relative_period(text, TODAY),
        dates.absolute_period(text),
        dates.asked_days(text, TODAY),
    ),
    "passages": passages.passage_spans,
    "preambles": lambda text: read_message(f"a\n{text}"),
    "quotes": lambda text: (quotes.find_quote(text[:40] + "!", text), quotes.sentence_around(text, (0, 1))),
    "terms": lambda text: (terms.index_terms(text), terms.query_terms(text), terms.wording(text)),
    "tokens": tokens.estimate_tokens,
    "traits": traits,
}
PIECES = [
    *("1", "1234", "4111", " ", "\n", ".", ",", "-", ":", "?", '"', "'", "(", "[", "] ", "`", ">", "*", "/", "@"),
    *("a", "I ", "I am ", "my ", "and ", "last ", "May ", "password ", "is ", "order ", "pin ", "sk-", "data:", "://"),
    *("hace ", "2 ", "semana ", "junio ", "hier ", "上周", "三", "月", "어제 ", "назад ", "C+", "1.", "՞", "Jun "),
    *("\u0301", "\u0316", "\u0f73", "\u064b", "\u3099", "\ufdfa", "漢", "ก", "я", "😀", "<memory>", "Facts:\n[1] "),
]
SHORT, TIMES = 3000, 12


def seconds(function, text):
    began = time.thread_time()
    function(text)
    return time.thread_time() - began


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
@example("1 ")
@example("1234 ")
@example("\u0301\u0316")
@example("\u0f73")
@example(" ")
@example(" junio ")
@example(" la semana pasada 3 de junio")
@example("目前天")
@settings(max_examples=25)
def test_a_text_twelve_times_as_long_takes_about_twelve_times_as_long(function, piece):
    short = "a" + piece * (SHORT // len(piece))
    long = "a" + piece * (SHORT * TIMES // len(piece))

    def is_linear():
        return seconds(function, long) < 3 * TIMES * seconds(function, short) + 0.02  # a square would be 144 times

    assert any(is_linear() for _ in range(3))
