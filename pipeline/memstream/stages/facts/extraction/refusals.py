"""Collecting the facts that an extraction refused, so that each turn's status can show them."""

from collections import defaultdict
from collections.abc import Sequence

from memstream.memory.ids import digest
from memstream.memory.records import Record, RefusalDraft
from memstream.memory.values import RefusedFact
from memstream.telemetry.metrics import Guard, count_refusal
from memstream.text.passages import excerpt
from memstream.text.redaction import redact

MAX_LISTED = 100  # for one turn; the metric counts them all
MAX_CHARS = 300


class Refusals:
    def __init__(self, turns: Sequence[Record]) -> None:
        self.turns = turns  # the turns being extracted from
        self.shown: Sequence[Record] = ()  # all that the model saw, any of which a refused fact may repeat
        self._by_event: defaultdict[str, list[RefusedFact]] = defaultdict(list)

    def add(self, guard: Guard, text: str, event_ids: Sequence[str], quote: str = "") -> None:
        """Records a refused fact under its first cited turn or, if it cites none, under the last turn."""
        count_refusal(guard)
        refused = RefusedFact(reason=guard, text=excerpt(text, MAX_CHARS), quote=excerpt(redact(quote), MAX_CHARS))
        self._by_event[(event_ids or self.turns[-1].sources)[0]].append(refused)

    def drafts(self) -> tuple[RefusalDraft, ...]:
        return tuple(
            RefusalDraft(
                kind="refusal",
                id=digest("refusal", turn.id, turn.version),
                actor="extractor",
                timestamp=turn.timestamp,
                sources=turn.sources,
                session_id=turn.session_id,
                cites=tuple(dict.fromkeys(record.cite for record in [turn, *self.shown])),
                refused=tuple(refused[:MAX_LISTED]),
            )
            for turn in self.turns
            if (refused := self._by_event.get(turn.sources[0]))
        )
