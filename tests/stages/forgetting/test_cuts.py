from hypothesis import given
from hypothesis import strategies as st

from memstream.memory.erasure.cuts import sentences_of, span_as_said, span_now, without
from memstream.memory.records import searched_text
from support.records import direction, record

GAPS = st.sampled_from([" ", "  ", "\n", "\n\n", " \r\n"])


def text_of(gaps, label):
    return "".join(f"The {label} number {n}.{gap}" for n, gap in enumerate(gaps)).strip()


@given(st.lists(GAPS, max_size=5), st.lists(GAPS, max_size=3), st.lists(st.sets(st.integers(0, 7)), max_size=3))
def test_cuts_take_their_sentences_and_leave_the_others_where_their_spans_say(said, of_tools, rounds):
    text, tool_text = text_of(said, "word"), text_of(of_tools, "call")
    whole = searched_text(text, tool_text)
    turn = record(1, "x", direction(1, 0, 0)).model_copy(update={"text": text, "tool_text": tool_text})
    turn = turn.model_copy(update={"passages": (turn.passage(0, len(whole), direction(1, 0, 0)),)})
    left = dict(enumerate(sentences_of(turn)))
    for numbers in rounds:
        turn = without(turn, [left.pop(number) for number in numbers & left.keys()])
        now = sentences_of(turn)
        assert [turn.searched_text[slice(*span)] for span in now] == [whole[slice(*span)] for span in left.values()]
        assert [span_now(turn.cuts, span) for span in left.values()] == now
        assert [span_as_said(turn.cuts, span) for span in now] == list(left.values())
        assert "call" not in turn.text and "word" not in turn.tool_text
        assert all(passage.end <= len(turn.searched_text) for passage in turn.passages)
