"""Making a candidate fact of what a turn says, with or without a model."""

from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from memstream.memory.erasure.cuts import chars_as_said, span_as_said
from memstream.memory.records import FactDraft, TurnRecord
from memstream.memory.values import QuoteRef
from memstream.stages.transcript import MAX_USER_CHARS
from memstream.text.dates import Period, absolute_period, relative_period
from memstream.text.english.statements import Statement, statements
from memstream.text.quotes import find_quote

MAX_FACTS = 32  # per call of the resolver, and so per turn
_IMPORTANCE = {"profile": 0.7, "preference": 0.5, "project": 0.5, "event": 0.4}
_EXTRACTIVE_CONFIDENCE = 0.8


def statements_in(turn: TurnRecord) -> list[Statement]:
    return statements(turn.text) if turn.can_state_facts and turn.role == "user" else []


def quote_in(turn: TurnRecord, words: str, *, whole_words: bool = True) -> QuoteRef | None:
    """Finds a quote in a turn. Only the two ends of a long turn are searched, since a model is shown only those."""
    width = MAX_USER_CHARS // 2 + 100  # so that a word that the excerpt cuts is seen whole
    last = len(turn.text) - width
    for first, end in [(0, len(turn.text))] if last <= width else [(0, width), (last, len(turn.text))]:
        if span := find_quote(words[:MAX_USER_CHARS], turn.text[first:end], whole_words=whole_words):
            return _quote_at(turn, first + span[0], first + span[1])
    return None


def _quote_at(turn: TurnRecord, start: int, end: int) -> QuoteRef:
    (start, end), chars = span_as_said(turn.cuts, (start, end)), chars_as_said(turn)
    return QuoteRef(event_id=turn.sources[0], version=turn.version, start=start, end=end, turn_chars=chars)


def extractive_candidate(said: Statement, turn: TurnRecord, from_other_text: bool = False) -> FactDraft:
    found = turn.text.replace("’", "'").find(said.before + said.quote)
    start = found + len(said.before)
    return candidate(
        said.text,
        [turn],
        relative_period(said.text, turn.timestamp.date()),
        type=said.type,
        attribute=said.attribute,
        value=said.value,
        importance=_IMPORTANCE[said.type],
        confidence=_EXTRACTIVE_CONFIDENCE,
        quoted=_quote_at(turn, start, start + len(said.quote)) if found >= 0 else None,
        from_other_text=from_other_text,
    )


def candidate(text: str, sources: Sequence[TurnRecord], relative: Period | None, **fields: Any) -> FactDraft:
    """Builds a candidate fact. A relative date is spelled out in its text, or it would mislead a day later."""
    turn = max(sources, key=lambda source: source.said_at)
    written = absolute_period(text)
    period, relative = relative or written, None if written and relative and written.iso == relative.iso else relative
    start = period and datetime.combine(period.start, time(), turn.timestamp.tzinfo)
    return FactDraft(
        kind="fact",
        id="",  # the resolver decides which memory it belongs to
        actor="extractor",
        text=f"{text.rstrip('.!。')} ({relative.label})" if relative and relative.label not in text else text,
        timestamp=turn.said_at,
        valid_from=start if start and start.date() < turn.said_at.date() else None,
        date=period and period.iso,
        sources=tuple(source.sources[0] for source in sources),
        session_id=turn.session_id,
        agent_id=turn.agent_id,
        role=None if turn.role == "user" else turn.role,
        name=turn.name,
        speaker_id=turn.speaker_id,
        metadata=turn.metadata,
        **fields,
    )
