"""Taking what is concealed or no longer believed out of turns, before they are summarized. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from memstream.memory.erasure.concealments import Concealments
from memstream.memory.erasure.cuts import chars_as_said, span_now
from memstream.memory.ledger.mentions import Mention
from memstream.memory.records import FactRecord, TurnRecord

GAP = "[…]"


@dataclass(frozen=True)
class Cuts:
    """The text that is left and the outdated statements, by the id of each turn that was cut."""

    left: dict[str, str] = field(default_factory=dict)
    outdated: dict[str, list[str]] = field(default_factory=dict)

    def applied_to(self, turns: Sequence[TurnRecord]) -> list[TurnRecord]:
        """The turns with their cut text, without those that have no words left."""
        cut = (turn.model_copy(update={"text": self.left[turn.id]}) if turn.id in self.left else turn for turn in turns)
        return [turn for turn in cut if turn.id not in self.left or any(map(str.isalnum, turn.text))]


def shown(turns: Iterable[TurnRecord], concealments: Concealments) -> list[TurnRecord]:
    return [turn for turn in map(concealments.shown, turns) if turn.in_dialogue]


def cuts(turns: Sequence[TurnRecord], mentions: Collection[Mention]) -> Cuts:
    """Cuts from each turn the words that an outdated fact quotes or, if it quotes none there, the whole text.

    If that also removes the quote of a fact that is still believed, the fact's own text is appended.
    """
    made = Cuts()
    for turn in turns:
        own = [each for each in mentions if each.event_id == turn.sources[0] and not each.withdrawn]
        if not (outdated := [each for each in own if each.outdated and _words(each, turn)]):
            continue
        text = turn.text
        for words in sorted((_words(each, turn) for each in outdated), key=len, reverse=True):
            text = text.replace(words, GAP)
        lost = (_text(each, turn) for each in own if not each.outdated and _words(each, turn) not in text)
        made.left[turn.id] = "\n".join([text, *dict.fromkeys(lost)])
        made.outdated[turn.id] = [_text(each, turn) for each in outdated]
    return made


def _text(mention: Mention, turn: TurnRecord) -> str:
    return mention.record.text if isinstance(mention.record, FactRecord) else _words(mention, turn)


def _words(mention: Mention, turn: TurnRecord) -> str:
    """All of the turn, if the fact has no quote there. Nothing, if the turn has lost its quote."""
    ref = mention.record.quoted
    if not ref or (ref.event_id, ref.version, ref.turn_chars) != (turn.sources[0], turn.version, chars_as_said(turn)):
        return turn.text
    return turn.text[slice(*span_now(turn.cuts, (ref.start, ref.end)))]
