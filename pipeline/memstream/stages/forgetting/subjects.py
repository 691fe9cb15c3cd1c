"""What is searched for, and the sentences that it is searched in. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from memstream.memory.erasure.concealments import stated_in
from memstream.memory.erasure.cuts import chars_as_said, overlaps, sentences_of, span_as_said
from memstream.memory.ids import session_key
from memstream.memory.ledger.fold import Memory, R
from memstream.memory.records import FactDraft, TurnRecord
from memstream.memory.values import Place, unpack
from memstream.models.embedding.reference import Reference
from memstream.text.quotes import Span
from memstream.text.sentences import is_question, statement_spans

MAX_OF_A_TURN = 200  # sentences
_PERSONAL = -0.5  # on `Reference.personal`; below its middle, since a missed echo costs more than a concealed sentence


@dataclass(frozen=True)
class Subject:
    """One thing that is being removed."""

    wordings: Sequence[str]  # the one that is stored with its weights comes first
    stated: Sequence[Place]
    speaker: str | None
    telltales: Sequence[str] = ()
    is_personal: bool = True  # otherwise it may be a mere request, and only a close repeat is an echo of it
    memory_id: str | None = None


class Sentence(NamedTuple):
    text: str
    span: Span  # in the turn as said
    turn: TurnRecord  # without its content
    turn_chars: int
    answers: frozenset[str]  # the event ids of the users' turns that its turn replies to

    @property
    def by_user(self) -> bool:
        return self.turn.role == "user"

    @property
    def is_of_a_tool(self) -> bool:
        return self.span[0] >= self.turn_chars

    def is_at(self, place: Place) -> bool:
        """A place whose turn has changed length no longer says which sentence it means, so it means them all."""
        if place.event_id != self.turn.sources[0] or place.version not in (0, self.turn.version):
            return False
        is_whole = not place.spans or place.turn_chars != self.turn_chars
        return is_whole or overlaps(self.span, place.spans)


def of_facts(facts: Sequence[FactDraft], stated: Sequence[Place]) -> Subject:
    """From some of the records of one memory. The first is the one that counts most."""
    wordings = dict.fromkeys(fact.text for fact in facts if fact.text)
    telltales = dict.fromkeys(each for fact in facts for each in fact.telltales)
    return Subject(list(wordings), stated, facts[0].speaker, list(telltales), memory_id=facts[0].id)


def of_memory(memory: Memory[R]) -> Subject:
    return of_facts([memory.last_stated, *memory.statements], stated_in(memory))


def of_turn(turn: TurnRecord, reference: Reference | None) -> list[Subject]:
    """What a user's turn tells, whether or not it became a fact."""
    personal = _personal_spans(turn, reference)
    others = (
        span
        for span in sentences_of(turn)
        if span[1] <= len(turn.text) and span not in personal and not is_question(turn.text[slice(*span)])
    )
    by_text = {turn.text[slice(*span)]: span for span in [*islice(others, MAX_OF_A_TURN), *personal]}
    return [
        Subject([text], [place_in(turn, span)], turn.speaker, is_personal=span in personal)
        for text, span in by_text.items()
    ]


def _personal_spans(turn: TurnRecord, reference: Reference | None) -> list[Span]:
    """The statements that tell of their speaker's life. Any that the embedder cannot judge may."""
    indexed = turn.statements if turn.passages else ()
    vectors = {(each.start, each.end): unpack(each.packed or turn.passages[0].packed) for each in indexed}

    def is_personal(span: Span) -> bool:
        if not reference or span not in vectors or not reference.languages.knows(vectors[span]):
            return True
        return bool(reference.personal(vectors[span]) >= _PERSONAL)

    return list(filter(is_personal, statement_spans(turn.text)))


def of_places(places: Sequence[Place]) -> Subject:
    """These sentences, and no echo of them."""
    return Subject([""], places, None)


def place_in(turn: TurnRecord, span: Span) -> Place:
    spans, session = (span_as_said(turn.cuts, span),), session_key(turn.session_id)
    return Place(
        event_id=turn.sources[0], version=turn.version, session=session, spans=spans, turn_chars=chars_as_said(turn)
    )


def places_of(sentences: Iterable[Sentence]) -> tuple[Place, ...]:
    by_turn: dict[int, list[Sentence]] = {}
    for sentence in sentences:
        by_turn.setdefault(sentence.turn.seq, []).append(sentence)
    return tuple(
        Place(
            event_id=own[0].turn.sources[0],
            version=own[0].turn.version,
            session=session_key(own[0].turn.session_id),
            spans=tuple(sorted({each.span for each in own})),
            turn_chars=own[0].turn_chars,
        )
        for _, own in sorted(by_turn.items())
    )
