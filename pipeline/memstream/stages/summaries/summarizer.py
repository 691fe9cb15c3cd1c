"""changes → commands. Rolls each session's turns into one short summary. Nothing waits for it.

When a fact changes or is concealed, the summaries of the sessions that told it are rebuilt. A rebuild covers every
turn with an outdated statement, even one that is still queued here. So only a session's first summary has to look for
them.
"""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

from memstream.errors import Unprocessable
from memstream.log.base import Message, Outgoing, addressed
from memstream.log.topics import CHANGES
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.erasure.reach import awaits_rebuild
from memstream.memory.ids import digest, summary_id
from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.mentions import SAID_BEFORE_A_CHANGE, Mention, mentions
from memstream.memory.messages import Change, Command, Outcome
from memstream.memory.records import (
    FactRecord,
    Record,
    SummaryDraft,
    SummaryRecord,
    TurnRecord,
    WatermarkRecord,
    oldest,
    only,
)
from memstream.memory.tags import may_conceal
from memstream.memory.values import TurnRef
from memstream.memory.wire import hashed_owner
from memstream.models.embedding.indexing import indexed
from memstream.stages import transcript
from memstream.stages.base import Linger, Processor, Resources, is_dialogue, read_change
from memstream.stages.own_words import own_words
from memstream.stages.summaries.summarizer_backlog import TakenTurns, turns_ahead
from memstream.stages.summaries.summarizer_cuts import Cuts, cuts
from memstream.stages.summaries.summarizer_text import MAX_SUMMARY_CHARS, extractive_vector, fold_in
from memstream.stages.turn_vectors import turn_vectors
from memstream.stages.unerased import unerased
from memstream.store.base import END
from memstream.store.concealments import as_stored, load_concealments
from memstream.store.queries import (
    dialogue_before,
    latest_summary,
    load_memories,
    revisions,
    summary_to_refresh,
    unfinished,
)
from memstream.store.reader import Reader, open_reader
from memstream.text.passages import excerpt

TURNS_PER_REFRESH = 10  # as many as the extractor is shown, so no turn is in neither its window nor the summary
TURNS_PER_REBUILD = 200  # little of anything earlier would be left in so short a text
CHANGES_PER_CHECK = 1000

# Locks by summary id. The committer settles a race, but a slow rebuild would lose each one to a busy session.
_write_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
_taken = TakenTurns()


@dataclass(frozen=True)
class _SummaryInput:
    """What the next version of a summary is written from."""

    turns: list[TurnRecord]
    covers: list[TurnRef]
    omits: tuple[str, ...]
    cuts: Cuts
    concealments: Concealments
    previous: SummaryRecord | None = None  # the version whose text it carries forward


def read(message: Message) -> Record | None:
    """The change's dialogue turn, or its first record that may invalidate a summary."""
    change = read_change(
        message, "turn", "erased", "fact", "evidence", "withdrawal", "watermark", "concealment", "rewind"
    )
    item = next((r for r in change.records if is_dialogue(r) or invalidates_a_summary(r)), None) if change else None
    return None if item and item.kind == "turn" and _taken.pop(item) else item


def invalidates_a_summary(record: Record) -> bool:
    is_edit = record.kind == "turn" and bool(record.edited_at)
    return is_edit or awaits_rebuild(record) or _may_outdate_summaries(record)


def _may_outdate_summaries(record: Record) -> bool:
    """True for a changed fact, a late repeat, a rejection, a concealment, or a staleness notice."""
    if record.kind in ("concealment", "rewind") or (isinstance(record, FactRecord) and may_conceal(record)):
        return True
    if record.kind == "withdrawal":
        return record.reason == "rejected"
    if record.kind == "evidence":
        return record.reason == SAID_BEFORE_A_CHANGE
    return (record.kind == "fact" and record.version > 1) or (record.kind, record.actor) == ("watermark", "summarizer")


def staleness_notice(fact: Record) -> Outgoing:
    """A message that makes this stage check the fact's user, whose summaries went stale without a change event."""
    ownership, id = hashed_owner(fact.tenant, fact.owner), digest("reminder", fact.owner)
    stamp = fact.model_dump(include={"timestamp", "seq", "recorded_at", "origin"})
    note = WatermarkRecord(**ownership, **stamp, kind="watermark", id=id, actor="summarizer")
    return addressed(
        CHANGES, Change(**ownership, command_id="", position=fact.origin, outcome="skipped", records=(note,))
    )


def lane(item: Record) -> str:
    """The session's lane or, for a changed fact, the user's, since a fact does not say which sessions stated it."""
    return item.owner if _may_outdate_summaries(item) else summary_id(item.owner, item.session_id)


def fits(batch: Sequence[Record], item: Record) -> bool:
    if _may_outdate_summaries(item):
        return len(batch) < CHANGES_PER_CHECK
    turns = only(TurnRecord, batch)
    return item.kind != "turn" or not turns or transcript.fits(turns, item)


async def summarize(items: Sequence[Record], resources: Resources) -> list[Outgoing]:
    if not _may_outdate_summaries(items[0]):
        async with _write_locks.setdefault(lane(items[0]), asyncio.Lock()):
            await _refresh(items, resources)
    # Editing or erasing a turn can also outdate the summaries of other sessions.
    if any(map(invalidates_a_summary, items)):
        while not await _rebuild_stale(await open_reader(resources.store, items[0].owner), resources):
            pass
    return []


async def _refresh(items: Sequence[Record], resources: Resources) -> None:
    first, turns = items[0], [item for item in items if item.kind == "turn"]
    looks_ahead = True
    while True:
        reader, covers = await unfinished(resources.store, first.owner, "summarizer", [turn.ref for turn in turns])
        if not covers and len(turns) == len(items):
            return
        due = await as_stored(reader, list({turn.id: turn for turn in turns if turn.ref in covers}.values()))
        (latest, may_have_changed), concealments = await asyncio.gather(
            summary_to_refresh(reader, first.session_id), load_concealments(reader)
        )
        is_invalid = latest is not None and (
            not isinstance(latest, SummaryRecord) or concealments.conceals(latest) or any(t.edited_at for t in due)
        )
        session_mentions, ahead = [], []
        if is_invalid or (may_have_changed and not latest):
            session_mentions = _by_session((await revisions(reader))[0]).get(first.session_id, [])
        if is_invalid or _outdated(session_mentions):
            inputs = await _whole_session(reader, first.session_id, session_mentions, covers, concealments)
        else:
            previous = latest if isinstance(latest, SummaryRecord) else None
            if looks_ahead and 0 < len(due) < TURNS_PER_REFRESH:
                ahead = await turns_ahead(reader, due)
            covers += [turn.ref for turn in ahead]
            inputs = _SummaryInput(
                [*due, *ahead], covers, previous.omits if previous else (), Cuts(), concealments, previous
            )
        if not inputs.covers and not inputs.turns:
            return
        try:
            outcome = await _write(first, latest, inputs, reader, resources)
        except Unprocessable:
            if not ahead:
                raise
            looks_ahead = False  # the model may have refused one of those, which must not fail these messages
            continue
        if outcome == "applied":
            _taken.add(ahead)
        if outcome != "stale":
            return


async def _rebuild_stale(reader: Reader, resources: Resources) -> bool:
    """Rebuilds stale summaries; False after a lost race. A session that the model refuses holds up no other."""
    (memories, rebuilt), concealments = await asyncio.gather(revisions(reader), load_concealments(reader))
    last_rebuilt, by_session = {summary.session_id: summary for summary in rebuilt}, _by_session(memories)
    sessions = [id for id, own in by_session.items() if _is_due(last_rebuilt.get(id), own)]
    refusal = None
    for session_id in dict.fromkeys([*sessions, *await _sessions_ever_concealed(reader, concealments)]):
        session_mentions = by_session.get(session_id, [])
        async with _write_locks.setdefault(summary_id(reader.owner, session_id), asyncio.Lock()):
            latest = await latest_summary(reader, session_id)
            # A session with no summary is left to its next refresh, which checks for outdated statements itself.
            if not latest or not (_is_due(latest, session_mentions) or _conceals_otherwise(concealments, latest)):
                continue
            inputs = await _whole_session(reader, session_id, session_mentions, [], concealments)
            try:
                if await _write(latest, latest, inputs, reader, resources) in ("stale", "skipped"):
                    return False
            except Unprocessable as error:
                refusal = error
    if refusal:
        raise refusal
    return True


async def _sessions_ever_concealed(reader: Reader, concealments: Concealments) -> list[str | None]:
    one_each = {place.session: place.event_id for place in concealments.every_place()}
    turns = await reader.turns(one_each.values(), with_index=False)
    return [turn.session_id for turn in turns.values()]


def _conceals_otherwise(concealments: Concealments, summary: SummaryRecord) -> bool:
    """True if the summary may tell something that is concealed, or leaves out something that no longer is."""
    return concealments.keys_for(summary) != summary.written_without


def _by_session(memories: Iterable[Memory]) -> dict[str | None, list[Mention]]:
    grouped = defaultdict(list)
    for mention in (mention for memory in memories for mention in mentions(memory)):
        grouped[mention.record.session_id].append(mention)
    return grouped


def _is_due(summary: SummaryRecord | None, session_mentions: Sequence[Mention]) -> bool:
    """True if the summary may hold an outdated statement, or omits one that is believed again."""
    omits, outdated = set(summary.omits if summary else ()), _outdated(session_mentions)
    return any((mention.key in outdated) != (mention.key in omits) for mention in session_mentions)


def _outdated(session_mentions: Iterable[Mention]) -> set[str]:
    return {mention.key for mention in session_mentions if mention.outdated}


async def _whole_session(
    reader: Reader,
    session_id: str | None,
    session_mentions: Sequence[Mention],
    covers: Sequence[TurnRef],
    concealments: Concealments,
) -> _SummaryInput:
    turns = sorted(await dialogue_before(reader, session_id, END, TURNS_PER_REBUILD), key=lambda turn: turn.timestamp)
    outdated_turns = await reader.turns(
        {mention.event_id for mention in session_mentions if mention.outdated and not mention.withdrawn}
    )
    drawn = await reader.find(
        {reader.tags.drawn_from(turn.sources[0]) for turn in turns if turn.sources[0] in outdated_turns}
    )
    drawn_memories = await load_memories(reader, {record.id for record in drawn})
    refs = [*covers, *(turn.ref for turn in [*turns, *outdated_turns.values()])]
    shown = filter(concealments.a_model_may_see, drawn_memories.values())
    return _SummaryInput(
        turns=turns,
        covers=(await unfinished(reader.store, reader.owner, "summarizer", refs))[1],
        omits=tuple(sorted(_outdated(session_mentions))),
        cuts=cuts(_shown(turns, concealments), [mention for memory in shown for mention in mentions(memory)]),
        concealments=concealments,
    )


def _shown(turns: Iterable[TurnRecord], concealments: Concealments) -> list[TurnRecord]:
    return [turn for turn in map(concealments.shown, turns) if turn.in_dialogue]


async def _write(
    cause: Record, latest: Record | None, inputs: _SummaryInput, reader: Reader, resources: Resources
) -> Outcome:
    """Writes and submits the summary's next version. `cause` is any record of the session."""
    turns, previous = inputs.turns, inputs.previous
    before = previous.text if previous else ""
    shown = await own_words(reader, _shown(turns, inputs.concealments))
    with unerased(reader, resources.settings):
        text = await fold_in(before, shown, inputs.cuts, resources.model)
    basis: list[Record] = [*turns, *([previous] if previous else [])] or [cause]
    draft = SummaryDraft(
        kind="summary",
        id=summary_id(cause.owner, cause.session_id),
        version=latest.version + 1 if latest else 1,
        op="update" if previous else "add",  # a later "add" voids the versions before it
        actor="summarizer",
        text=excerpt(text, MAX_SUMMARY_CHARS),
        timestamp=max(record.timestamp for record in basis),
        session_id=cause.session_id,
        agent_id=turns[-1].agent_id if turns else None,
        model=resources.model and resources.model.name,
        omits=inputs.omits,
    )
    draft = draft.model_copy(update={"written_without": inputs.concealments.keys_for(draft)})
    has_changed = draft.is_rebuilt or (draft.omits and not previous) or text not in ("", before)
    known = {}
    if has_changed and not resources.model:
        said = turn_vectors((turn for turn in shown if turn.id not in inputs.cuts.left), resources.settings)
        known = {} if (vector := extractive_vector(draft.text, previous, said)) is None else {draft.text: vector}
    with unerased(reader, resources.settings):
        drafts = await indexed(resources.embedder, [draft] if has_changed else [], lambda _: known)
    command = Command(
        id=uuid.uuid4().hex,
        **cause.ownership,
        actor="summarizer",
        embedder=resources.embedder.identity,
        origin=oldest(record.origin for record in basis),
        covers=tuple(inputs.covers),
        reads={draft.id: draft.version - 1} | reader.reads,
        drafts=tuple(drafts),
    )
    return (await resources.submit(command)).outcome


PROCESSOR = Processor[Record](
    read=read,
    lane=lane,
    fits=fits,
    run=summarize,
    linger=lambda settings: Linger(TURNS_PER_REFRESH, settings.summary_delay),
    is_urgent=invalidates_a_summary,
    submits=True,
)
