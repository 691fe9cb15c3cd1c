"""Without a model, each session's turns are rolled into one short summary, in the user's own words.

A rebuild covers every turn with an outdated statement, even one that is still queued. So only a session's first summary
has to look for them. With a model these summaries are only rebuilt: they are those of sessions from before it.
"""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from memstream.concurrency.offloading import off_loop
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ids import summary_id
from memstream.memory.ledger.fold import Memory
from memstream.memory.ledger.mentions import Mention, mentions, outdated_keys
from memstream.memory.messages import Command, Outcome
from memstream.memory.records import (
    Record,
    SummaryDraft,
    SummaryRecord,
    TurnRecord,
    oldest,
    only,
)
from memstream.memory.values import TurnRef
from memstream.models.embedding.indexing import indexed
from memstream.stages.base import Resources
from memstream.stages.own_words import own_words
from memstream.stages.summaries.extractive_text import MAX_SUMMARY_CHARS, extractive_summary, extractive_vector
from memstream.stages.summaries.summarizer_backlog import with_turns_ahead
from memstream.stages.summaries.summarizer_cuts import Cuts, cuts, shown
from memstream.stages.turn_vectors import turn_vectors
from memstream.stages.unerased import unerased
from memstream.store.base import END
from memstream.store.concealments import as_stored, load_concealments
from memstream.store.queries import (
    dialogue_before,
    load_memories,
    revisions,
    summary_to_refresh,
    unfinished,
)
from memstream.store.reader import Reader
from memstream.text.passages import excerpt

TURNS_PER_REFRESH = 10
TURNS_PER_REBUILD = 200  # little of anything earlier would be left in so short a text


@dataclass(frozen=True)
class _SummaryInput:
    """What the next version of a summary is written from."""

    turns: list[TurnRecord]
    covers: list[TurnRef]
    omits: tuple[str, ...]
    cuts: Cuts
    concealments: Concealments
    previous: SummaryRecord | None = None  # the version whose text it carries forward


async def refresh(items: Sequence[Record], resources: Resources) -> None:
    """The items are one session's turns, and placeholders of its summary."""
    first, turns = items[0], only(TurnRecord, items)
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
        session_mentions = []
        if is_invalid or (may_have_changed and not latest):
            session_mentions = by_session((await revisions(reader))[0]).get(first.session_id, [])
        if is_invalid or outdated_keys(session_mentions):
            inputs = await _whole_session(reader, first.session_id, session_mentions, covers, concealments)
        else:
            previous = latest if isinstance(latest, SummaryRecord) else None
            inputs = _SummaryInput(due, covers, previous.omits if previous else (), Cuts(), concealments, previous)
        if not inputs.covers and not inputs.turns:
            return
        has_room = inputs.turns is due and len(due) < TURNS_PER_REFRESH
        write = partial(_write, first, latest, inputs, reader, resources)
        if await with_turns_ahead(reader, due if has_room else (), write) != "stale":
            return


async def rebuild(reader: Reader, latest: Record, session_mentions: Sequence[Mention], resources: Resources) -> Outcome:
    inputs = await _whole_session(reader, latest.session_id, session_mentions, [], await load_concealments(reader))
    # The model has yet to read the turns that are queued.
    return await _write(latest, latest, replace(inputs, covers=[]) if resources.model else inputs, reader, resources)


async def ever_concealed(reader: Reader, concealments: Concealments) -> list[str | None]:
    one_each = {place.session: place.event_id for place in concealments.every_place()}
    turns = await reader.turns(one_each.values(), with_index=False)
    return [turn.session_id for turn in turns.values()]


def by_session(memories: Iterable[Memory]) -> dict[str | None, list[Mention]]:
    grouped = defaultdict(list)
    for mention in (mention for memory in memories for mention in mentions(memory)):
        grouped[mention.record.session_id].append(mention)
    return grouped


def is_due(summary: SummaryRecord | None, session_mentions: Sequence[Mention]) -> bool:
    """True if the summary may hold an outdated statement, or omits one that is believed again."""
    omits, outdated = set(summary.omits if summary else ()), outdated_keys(session_mentions)
    return any((mention.key in outdated) != (mention.key in omits) for mention in session_mentions)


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
    readable = filter(concealments.a_model_may_see, drawn_memories.values())
    return _SummaryInput(
        turns=turns,
        covers=(await unfinished(reader.store, reader.owner, "summarizer", refs))[1],
        omits=tuple(sorted(outdated_keys(session_mentions))),
        cuts=cuts(shown(turns, concealments), [mention for memory in readable for mention in mentions(memory)]),
        concealments=concealments,
    )


async def _write(
    cause: Record,
    latest: Record | None,
    inputs: _SummaryInput,
    reader: Reader,
    resources: Resources,
    ahead: Sequence[TurnRecord] = (),
) -> Outcome:
    """Writes and submits the summary's next version. `cause` is any record of the session."""
    turns, previous = [*inputs.turns, *ahead], inputs.previous
    before = previous.text if previous else ""
    read = await own_words(reader, shown(turns, inputs.concealments))
    text = await off_loop(sum(len(turn.text) for turn in read), partial(extractive_summary, before, read, inputs.cuts))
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
        omits=inputs.omits,
    )
    draft = draft.model_copy(update={"written_without": inputs.concealments.keys_for(draft)})
    has_changed = draft.is_rebuilt or (draft.omits and not previous) or text not in ("", before)
    known = {}
    if has_changed:
        said = turn_vectors((turn for turn in read if turn.id not in inputs.cuts.left), resources.settings)
        known = {} if (vector := extractive_vector(draft.text, previous, said)) is None else {draft.text: vector}
    with unerased(reader, resources.settings):
        drafts = await indexed(resources.embedder, [draft] if has_changed else [], lambda _: known)
    command = Command(
        id=uuid.uuid4().hex,
        **cause.ownership,
        actor="summarizer",
        embedder=resources.embedder.identity,
        origin=oldest(record.origin for record in basis),
        covers=(*inputs.covers, *(turn.ref for turn in ahead)),
        reads={draft.id: draft.version - 1} | reader.reads,
        drafts=tuple(drafts),
    )
    return (await resources.submit(command)).outcome
