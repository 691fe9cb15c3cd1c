"""Making a candidate fact of what a turn says, with or without a model."""

from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from memstream.memory.records import Draft, Record
from memstream.text.clauses import clauses
from memstream.text.dates import Period, absolute_period, relative_period
from memstream.text.statements import Statement, statement

MAX_FACTS = 32  # per call of the resolver, and so per turn
_IMPORTANCE = {"profile": 0.7, "preference": 0.5, "project": 0.5, "event": 0.4}
_EXTRACTIVE_CONFIDENCE = 0.8


def statements_in(turn: Record) -> list[Statement]:
    return [found for clause in clauses(turn.text) if (found := statement(clause))] if turn.can_state_facts else []


def in_own_words(said: Statement, turn: Record) -> Draft:
    return candidate(
        said.text,
        [turn],
        relative_period(said.text, turn.timestamp.date()),
        type=said.type,
        attribute=said.attribute,
        value=said.value,
        importance=_IMPORTANCE[said.type],
        confidence=_EXTRACTIVE_CONFIDENCE,
    )


def candidate(text: str, sources: Sequence[Record], relative: Period | None, **fields: Any) -> Draft:
    """A relative date is spelled out beside the words, which would otherwise mislead a day later."""
    turn = max(sources, key=lambda source: source.timestamp)
    period = relative or absolute_period(text)
    start = period and datetime.combine(period.start, time(), turn.timestamp.tzinfo)
    return Draft(
        kind="fact",
        id="",  # the resolver decides which memory it belongs to
        actor="extractor",
        text=f"{text.rstrip('.!')} ({relative.label})" if relative and relative.label not in text else text,
        timestamp=turn.timestamp,
        valid_from=start if start and start.date() < turn.timestamp.date() else None,
        date=period and period.iso,
        sources=tuple(source.sources[0] for source in sources),
        session_id=turn.session_id,
        agent_id=turn.agent_id,
        name=turn.name,
        speaker_id=turn.speaker_id,
        metadata=turn.metadata,
        **fields,
    )
