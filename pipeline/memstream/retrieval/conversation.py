"""From the end of a conversation to the few texts that are searched for. Pure.

One vector cannot stand for a pasted page and the question after it, or for "which would you pick?" and the choices that
it refers to. Each gets a search of its own, and the results are merged by relevance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference
from memstream.retrieval.question import Question
from memstream.text.passages import excerpt
from memstream.text.preambles.blocks import blocks_of, segments, set_apart
from memstream.text.preambles.census import Preambles
from memstream.text.sentences import asks, is_question, sentence_spans

LONG_CHARS = 600  # a longer message is likely to hold pasted text
END_CHARS = 300
OPTIONS = 4  # sentences of an assistant's message that are searched for by themselves
PASTED_TEXT_WEIGHT = 0.3  # the weight of the rest of a long message
_MIN_OPTION_CHARS = 15
_COURTESY_THRESHOLD = 0.6  # the resemblance above which a message is only a greeting or thanks
_SELF_CONTAINED_WORDS = 8
_LEAST_DEPENDENCE = 0.1


class ChatMessage(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class Part:
    text: str
    weight: float = 1.0  # what the relevance of its results is multiplied by


def _words_and_data(text: str) -> tuple[str, str]:
    """A message's own words, and any stamped data beside them: a preamble that is not yet known, or a paste."""
    apart = set_apart(text, blocks_of(text))
    spans = [span for span in segments(text, apart) if span not in {each.span for each in apart}] if apart else []
    data = (text[slice(*each.span)] for each in apart if each.kind != "bracket")
    return ("\n".join(text[slice(*span)] for span in spans), "\n".join(data)) if spans else (text, "")


def data_parts(text: str, weight: float) -> list[Part]:
    """Such data gives a request its subject, as an earlier message does. It names no day and no speaker."""
    data = _words_and_data(text)[1]
    return [Part(excerpt(data, LONG_CHARS), weight)] if data and weight else []


def without_preambles(said: str | Sequence[ChatMessage], preambles: Preambles) -> str | Sequence[ChatMessage]:
    if isinstance(said, str):
        return preambles.removed_from(said)
    return [each._replace(text=preambles.removed_from(each.text)) if each.role == "user" else each for each in said]


def request_parts(text: str) -> list[Part]:
    """A short message whole. For a long one, its two ends, where people put their own words, then an excerpt."""
    text = _words_and_data(text)[0]
    if len(text) <= LONG_CHARS or not (spans := list(sentence_spans(text))):
        return [Part(text)]
    opening, closing = _opening(text, spans), _closing(text, spans)
    asks_first = is_question(opening) and not is_question(closing)
    first, second = (opening, closing) if asks_first else (closing, opening)
    second_weight = PASTED_TEXT_WEIGHT if is_question(first) and not is_question(second) else 1.0
    parts = [Part(first), Part(second, second_weight), Part(excerpt(text, 2 * LONG_CHARS), PASTED_TEXT_WEIGHT)]
    return list({part.text: part for part in reversed(parts)}.values())[::-1]


def earlier_parts(earlier: Sequence[ChatMessage], weight: float) -> list[Part]:
    """The texts to search for from earlier messages: the last answer, the choices it may offer, and its request."""
    last = {said.role: said.text for said in earlier}
    answer, texts = last.get("assistant", ""), list[str]()
    if answer:
        sentences = (answer[start:end] for start, end in sentence_spans(answer))
        options = [sentence[:END_CHARS] for sentence in sentences if len(sentence) >= _MIN_OPTION_CHARS]
        spread = options[:: -(-len(options) // OPTIONS)] if len(options) > 1 else []
        texts += [excerpt(answer, LONG_CHARS), *spread]
    if last.get("user"):
        texts.append(request_parts(last["user"])[0].text)
    return [Part(text, weight) for text in dict.fromkeys(texts)] if weight else []


def dependence(question: Question, vector: Vector, reference: Reference) -> float:
    """How much a message depends on earlier ones, from 0 to 1: 0 for a greeting or thanks, and less for more words."""
    courtesy, follow_up = reference.small_talk_resemblance(vector)
    if courtesy > max(follow_up, _COURTESY_THRESHOLD) and not asks(question.query):
        return 0.0
    return min(max(1.25 - len(question.terms) / _SELF_CONTAINED_WORDS, _LEAST_DEPENDENCE), 1.0)


def _opening(text: str, spans: Sequence[tuple[int, int]]) -> str:
    start, end = spans[0]
    for _, further in spans[1:]:
        if further - start > END_CHARS or "\n" in text[end:further] or is_question(text[start:end]):
            break
        end = further
    return text[start:end][:END_CHARS]


def _closing(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """The last paragraph if it is a short line, or else the last sentence, which may directly follow pasted text."""
    start, end = spans[-1]
    line = text.rfind("\n", 0, start) + 1
    is_apart = not text[text.rfind("\n", 0, max(line - 1, 0)) + 1 : line].strip() or not is_question(text[start:end])
    return text[line if is_apart and end - line <= END_CHARS else max(start, end - END_CHARS) : end]
