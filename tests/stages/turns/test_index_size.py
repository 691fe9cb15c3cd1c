"""A turn's index is thinned to what its command can hold."""

import numpy as np
import pytest

from memstream.memory.values import StatementSpan, pack
from memstream.memory.wire import encode
from memstream.stages.turns.index_size import ENVELOPE_BYTES, with_index_within
from support.records import record

VECTOR = np.ones(384, np.float32)
SPANS = [(start, start + 100) for start in range(0, 10_000, 100)]


@pytest.fixture
def turn():
    bare = record(1, "lake hill " * 1000, role="user")
    statements = tuple(StatementSpan(start=start, end=end, packed=pack(VECTOR)) for start, end in SPANS)
    passages = tuple(bare.passage(*span, VECTOR) for span in SPANS)
    return bare.model_copy(update={"passages": passages, "statements": statements})


def thinned_to(turn, size):
    thinned = with_index_within(turn, size + ENVELOPE_BYTES)
    assert len(encode(thinned)) <= size
    assert thinned.text == turn.text and thinned.passages[0] == turn.passages[0]
    return thinned


def test_an_index_that_fits_stays_whole(turn):
    assert thinned_to(turn, len(encode(turn))) == turn


def test_vectors_go_before_any_terms(turn):
    thinned = thinned_to(turn, 100_000)
    assert [each.terms for each in thinned.passages] == [each.terms for each in turn.passages]
    assert 30 <= len(thinned.embedded) == len(thinned.statements) < 40
    assert thinned.embedded[-1] == turn.passages[-1]


def test_terms_go_once_one_vector_is_left(turn):
    thinned = thinned_to(turn, 20_000)
    assert len(thinned.embedded) == 1 < len(thinned.passages) < len(turn.passages)
