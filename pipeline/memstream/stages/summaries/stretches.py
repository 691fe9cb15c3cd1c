"""With a model, each stretch of a session gets a summary of its own, whose lines are episodes.

It depends on its turns and on the two before them, and on no other summary. So an edit, an erasure, a concealment or a
changed fact costs one stretch another reading, however long the session is.
"""

import asyncio
import uuid
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ids import stretch_id
from memstream.memory.ledger.mentions import Mention, mentions, outdated_keys
from memstream.memory.messages import Command, Outcome
from memstream.memory.records import Record, SummaryDraft, SummaryRecord, TurnRecord, oldest, only
from memstream.memory.values import TurnRef
from memstream.models.embedding.indexing import with_passages
from memstream.stages.base import Resources
from memstream.stages.own_words import own_words
from memstream.stages.summaries.episodes import EARLIER_TURNS, Written, write_episodes
from memstream.stages.summaries.summarizer_backlog import with_turns_ahead
from memstream.stages.summaries.summarizer_cuts import cuts, shown
from memstream.stages.unerased import unerased
from memstream.store.concealments import as_stored, load_concealments
from memstream.store.queries import dialogue_before, load_memories, unfinished
from memstream.store.reader import Reader, open_reader


class _Beliefs(NamedTuple):
    """What decides which words of some turns a model may read."""

    mentions: list[Mention]
    to_cut: list[Mention]
    concealments: Concealments


async def add(turns: Sequence[TurnRecord], resources: Resources) -> None:
    """Writes the summary of those of one session's turns that have none."""
    owner = turns[0].owner
    while True:
        reader, covers = await unfinished(resources.store, owner, "summarizer", [turn.ref for turn in turns])
        if not covers:
            return None
        due = await as_stored(reader, list({turn.id: turn for turn in turns if turn.ref in covers}.values()))
        edited = await having_read(reader, [turn.sources[0] for turn in due if turn.edited_at])
        known = {event_id for summary in edited for event_id in summary.sources}
        new = [turn for turn in due if turn.in_dialogue and turn.sources[0] not in known]
        id = stretch_id(new[0].sources[0], new[0].seq) if new else ""
        write = partial(_write, id, await reader.latest(id) if new else None, new, turns[0], covers, reader, resources)
        if await with_turns_ahead(reader, new, write) != "stale":
            # What changed while the model was reading found no summary to withhold.
            return await rewrite(owner, id, resources) if new else None


async def having_read(reader: Reader, event_ids: Iterable[str]) -> list[SummaryRecord]:
    """The latest summary of each stretch for which any of these turns was read."""
    tags = set(map(reader.tags.having_read, event_ids))
    return list({each.id: each for each in only(SummaryRecord, await reader.find(tags))}.values()) if tags else []


def is_due(summary: SummaryRecord, own_mentions: Iterable[Mention], concealments: Concealments) -> bool:
    """True if it may tell what is outdated or concealed, or leaves out what no longer is."""
    outdated = outdated_keys(each for each in own_mentions if each.event_id in summary.turns_read)
    return outdated != set(summary.omits) or concealments.keys_for(summary) != summary.written_without


async def rewrite(owner: str, id: str, resources: Resources, edits: Collection[TurnRecord] = ()) -> None:
    """Has a stretch read again until its summary is in order, and later than these edits of its turns."""
    while latest := await (reader := await open_reader(resources.store, owner)).latest(id):
        if isinstance(latest, SummaryRecord):
            beliefs = await _beliefs(reader, latest.turns_read)
            is_edited = any(turn.sources[0] in latest.turns_read for turn in edits)
            if not is_edited and not is_due(latest, beliefs.mentions, beliefs.concealments):
                return
        stored = await reader.turns(latest.sources, with_index=False)
        turns = [
            stored[each] for each in latest.sources if each in stored and stored[each].session_id == latest.session_id
        ]
        if not turns and latest.kind == "erased":
            return
        if (outcome := await _write(id, latest, turns, latest, (), reader, resources)) == "applied":
            edits = ()
        elif outcome != "stale":
            return


async def _beliefs(reader: Reader, event_ids: Collection[str]) -> _Beliefs:
    drawn, concealments = await asyncio.gather(
        reader.find(set(map(reader.tags.drawn_from, event_ids))), load_concealments(reader)
    )
    beliefs = _Beliefs([], [], concealments)
    for memory in (await load_memories(reader, {record.id for record in drawn})).values():
        own = [each for each in mentions(memory) if each.event_id in event_ids]
        beliefs.mentions.extend(own)
        beliefs.to_cut.extend(own if concealments.a_model_may_see(memory) else ())
    return beliefs


async def _earlier(reader: Reader, turns: Sequence[TurnRecord]) -> list[TurnRecord]:
    first, own = turns[0], {turn.id for turn in turns}
    found = await dialogue_before(reader, first.session_id, min(turn.seq for turn in turns), EARLIER_TURNS)
    return [turn for turn in found if turn.id not in own and turn.timestamp <= first.timestamp]


async def _write(
    id: str,
    latest: Record | None,
    turns: Sequence[TurnRecord],
    cause: Record,
    covers: Sequence[TurnRef],
    reader: Reader,
    resources: Resources,
    ahead: Sequence[TurnRecord] = (),
) -> Outcome:
    """`cause` is any record of the session. Without an id, only the receipt is written."""
    drafts = [await _draft(id, latest, [*turns, *ahead], cause, reader, resources)] if id else []
    command = Command(
        id=uuid.uuid4().hex,
        **cause.ownership,
        actor="summarizer",
        embedder=resources.embedder.identity,
        origin=oldest([turn.origin for turn in turns] or [cause.origin]),
        covers=(*covers, *(turn.ref for turn in ahead)),
        reads={draft.id: draft.version - 1 for draft in drafts} | reader.reads,
        drafts=tuple(drafts),
    )
    return (await resources.submit(command)).outcome


async def _draft(
    id: str, latest: Record | None, turns: Sequence[TurnRecord], cause: Record, reader: Reader, resources: Resources
) -> SummaryDraft:
    """It has no text if the turns tell nothing, or if the deployment no longer has a model."""
    turns = sorted(turns, key=lambda turn: turn.timestamp)
    earlier = await _earlier(reader, turns) if turns else []
    beliefs = await _beliefs(reader, {turn.sources[0] for turn in [*earlier, *turns]})
    read = await own_words(reader, shown([*earlier, *turns], beliefs.concealments))
    ids = {turn.id for turn in turns}
    before, own = [turn for turn in read if turn.id not in ids], [turn for turn in read if turn.id in ids]
    written, model = Written([], {}), resources.model
    with unerased(reader, resources.settings):
        if model:
            written = await write_episodes(before, own, cuts([*before, *own], beliefs.to_cut), model)
        draft = SummaryDraft(
            kind="summary",
            id=id,
            version=latest.version + 1 if latest else 1,
            actor="summarizer",
            text="\n".join(written.lines),
            timestamp=(turns[-1] if turns else cause).timestamp,
            session_id=cause.session_id,
            agent_id=turns[-1].agent_id if turns else None,
            sources=tuple(turn.sources[0] for turn in turns) or cause.sources,
            earlier=tuple(turn.sources[0] for turn in earlier),
            subjects=tuple(written.subjects),
            episodes=tuple(written.lines.values()),
            model=model and model.name,
        )
        if not turns:  # they have expired, and what was drawn from them may not have
            beliefs = await _beliefs(reader, draft.sources)
        left_out = {
            "omits": tuple(sorted(outdated_keys(beliefs.mentions))),
            "written_without": beliefs.concealments.keys_for(draft),
        }
        return (await with_passages(resources.embedder, [draft.model_copy(update=left_out)]))[0]
