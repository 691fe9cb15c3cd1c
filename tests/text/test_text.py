from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memstream.text.citations import without_citation_marks
from memstream.text.dates import absolute_period, asked_days, relative_period
from memstream.text.passages import MAX_PASSAGES, excerpt, passage_spans
from memstream.text.terms import terms

FRIDAY = date(2025, 1, 31)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("My recital is tomorrow", "2025-02-01"),
        ("It is the day after tomorrow", "2025-02-02"),
        ("I saw her last night", "2025-01-30"),
        ("We moved last week", "2025-W04"),
        ("I start next month", "2025-02"),
        ("I graduated three years ago", "2022"),
        ("My exam is in 2 days", "2025-02-02"),
        ("My exam is next Friday", "2025-02-07"),
        ("My exam is on Monday", "2025-02-03"),
        ("I adopted a cat on Monday", "2025-01-27"),
        ("I ran last Friday", "2025-01-24"),
        ("I swim on Mondays", None),
        ("I wrote the book in two weeks", None),
        ("It was the last week of term", None),
    ],
)
def test_relative_dates_count_from_the_speakers_day(text, iso):
    period = relative_period(text, FRIDAY)
    assert (period and period.iso) == iso


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("on 3rd March 2021", "2021-03-03"),
        ("March 3, 2021", "2021-03-03"),
        ("in March 2021", "2021-03"),
        ("since 2009", "2009"),
        ("31 February 2021", None),
        ("my birthday is 3 March", None),
    ],
)
def test_a_date_is_no_more_precise_than_it_was_said(text, iso):
    period = absolute_period(text)
    assert (period and period.iso) == iso


def test_terms_ignore_inflection_case_and_accents():
    assert terms("She PAINTED the cafés in Łódź") == terms("painting a cafe, Lodz") == ["paint", "cafe", "lodz"]


@pytest.mark.parametrize(("word", "sentence"), [("釜山", "我们上周搬到了釜山"), ("부산", "저는 부산에 살아요")])
def test_a_word_is_found_inside_text_without_spaces(word, sentence):
    assert set() < set(terms(word)) <= set(terms(sentence))


@given(st.sampled_from(["word ", "字", "a long line of text.\n", "x" * 97 + " "]), st.integers(1, 1024 * 1024))
def test_passages_cover_any_text_within_their_cap(piece, length):
    text = (piece * (length // len(piece) + 1))[:length]
    spans = passage_spans(text)
    assert len(spans) <= MAX_PASSAGES
    assert spans[0][0] == 0
    assert spans[-1][1] == len(text)
    assert all(spans[i + 1][0] < spans[i][1] for i in range(len(spans) - 1))


def test_an_excerpt_keeps_both_ends():
    assert excerpt("start " + "x" * 500 + " end", 25) == "start xxxx […] xxxxxx end"


@pytest.mark.parametrize(
    ("query", "first", "days"),
    [
        ("What happened last May?", "2024-05-01", 31),
        ("And last January?", "2024-01-01", 31),
        ("And in January?", "2025-01-01", 31),
        ("Who called on 3 March?", "2024-03-03", 1),
        ("Who called on Monday?", "2025-01-27", 1),
        ("What did I read two weeks ago?", "2025-01-13", 7),
        ("Where were we last summer?", "2024-06-01", 92),
        ("Where were we in winter 2021?", "2021-12-01", 90),
        ("May I ask about the fall in prices?", None, 0),
        ("What about 30 February?", None, 0),
    ],
)
def test_a_question_means_the_latest_such_time(query, first, days):
    asked = asked_days(query, FRIDAY)
    assert ((str(date.fromordinal(asked.start)), len(asked)) if asked else (None, 0)) == (first, days)


WEDNESDAY = date(2026, 3, 11)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("I booked the dentist for this Friday", "2026-03-13"),
        ("I booked the dentist for this Monday", "2026-03-16"),
        ("We moved the meeting to this Friday", "2026-03-13"),
        ("I bought tickets for the match this Saturday", "2026-03-14"),
        ("I was told that the exam is on Friday", "2026-03-13"),
        ("I decided that I will fly on Friday", "2026-03-13"),
        ("It was planned for this Monday", "2026-03-09"),
        ("I booked the dentist this Monday", "2026-03-09"),
        ("I went there this Monday", "2026-03-09"),
        ("I went there on Monday", "2026-03-09"),
        ("I went for a run on Friday", "2026-03-06"),
    ],
)
def test_a_past_verb_dates_a_weekday_only_if_it_happened_then(text, iso):
    assert relative_period(text, WEDNESDAY).iso == iso


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("a week from tomorrow", "2026-03-19"),
        ("two days before yesterday", "2026-03-08"),
        ("a year ago today", "2025-03-11"),
        ("I am vegan from tomorrow", "2026-03-12"),
        ("I finished my first week today", "2026-03-11"),
        ("a fortnight from tomorrow", None),
        ("twenty-two days from today", None),
        ("I work three days a week from tomorrow", None),
        ("a week on Friday", None),
        ("tomorrow week", None),
        ("three days after next Monday", None),
        ("the night before last night", None),
        ("the week after next week", None),
        ("on Friday after next", None),
        ("on Friday next week", None),
        ("on Friday, March 20", None),
        ("the last Friday of the month", None),
        ("2.5 years ago", None),
        ("half a year ago", None),
        ("a week and two days ago", None),
        ("it is in two weeks and three days", None),
    ],
)
def test_an_offset_is_resolved_whole_or_not_at_all(text, iso):
    period = relative_period(text, WEDNESDAY)
    assert (period and period.iso) == iso


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("It is tidal【4†source】.", "It is tidal."),
        ("It is tidal 【4:0†file.pdf】【12†L3-L9】 and cold.", "It is tidal and cold."),
        ("It is 【4†source】tidal.", "It is tidal."),
        ("【重要】会议改到【3】号", "【重要】会议改到【3】号"),
    ],
)
def test_citation_marks_go_and_ordinary_brackets_stay(text, plain):
    assert without_citation_marks(text) == plain
