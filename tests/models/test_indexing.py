"""What is embedded of a turn."""

import numpy as np

from memstream.memory.erasure.cuts import unembedded, without
from memstream.models.base import unit
from memstream.models.embedding.indexing import OPENING_CHARS, with_passages
from support.records import record


class Counting:
    def __init__(self):
        self.texts = []

    def reads_whole(self, text):
        return True

    async def embed(self, texts):
        self.texts += texts
        return [unit(np.random.default_rng(list(text.encode())).normal(size=8)) for text in texts]


async def test_each_of_a_users_words_is_embedded_once():
    text, embedder = "Vivo en Madrid. Como no conduzco, ¿cómo llego a la costa? Odio los autobuses.", Counting()
    [turn] = await with_passages(embedder, [record(1, text, role="user")])
    assert embedder.texts == ["Vivo en Madrid.", "Como no conduzco", "Odio los autobuses.", ", ¿cómo llego a la costa?"]
    assert [bool(each.packed) for each in (*turn.passages, *turn.statements)] == [True] * 4


async def test_an_answer_has_the_vector_of_its_opening_and_the_terms_of_all_of_it():
    text, embedder = "Pack light. " * 300 + "Bring a headlamp.", Counting()
    [turn] = await with_passages(embedder, [record(1, text, role="assistant", tool_text="sunny " * 400)])
    assert [len(each) <= OPENING_CHARS for each in embedder.texts] == [True, True]
    assert len(turn.embedded) == 2 < len(turn.passages)
    assert any("headlamp" in each.terms for each in turn.passages)


async def test_an_answer_that_loses_its_opening_keeps_no_vector_of_it():
    text = "Your diabetes matters here. " * 40 + "Pack light. " * 100
    [turn] = await with_passages(Counting(), [record(1, text, role="assistant")])
    cut = without(turn, [(0, text.index("Pack"))])
    assert turn.passages[0].packed not in [each.packed for each in cut.passages]
    assert unembedded(cut) == [cut.text[: cut.passages[0].end]]
