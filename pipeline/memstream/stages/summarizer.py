"""changes → commands. Rolls each session's turns into one short summary. Nothing waits for it."""

import uuid
from collections.abc import Sequence

from memstream.log.base import Message, Outgoing
from memstream.memory.ids import summary_id
from memstream.memory.messages import Command
from memstream.memory.records import Draft, Record, TurnRef, oldest
from memstream.models.indexing import with_passages
from memstream.stages import transcript
from memstream.stages.base import Tools, read_change
from memstream.stages.facts import statements_in
from memstream.stages.summarizer_prompt import summary_prompt
from memstream.store.base import END
from memstream.store.queries import dialogue_before, latest_summary, unfinished
from memstream.store.reader import Reader
from memstream.text.clauses import clauses
from memstream.text.passages import PASSAGE_CHARS, excerpt
from memstream.text.terms import terms

MAX_SUMMARY_CHARS = PASSAGE_CHARS  # one passage, so that a version can take the last one's place in the index
MAX_LINE_CHARS = 200
TURNS_PER_REFRESH = 10  # as many as the extractor is shown, so no turn is in neither its window nor the summary
TURNS_PER_REBUILD = 200  # little of anything earlier would be left in so short a text


def read(message: Message) -> Record | None:
    """A turn, or the place of a summary that was erased."""
    records = change.records if (change := read_change(message, "turn", "erased")) else ()
    return next((record for record in records if record.in_dialogue or spoils_the_summary(record)), None)


def spoils_the_summary(record: Record) -> bool:
    return bool(record.edited_at) or (record.was == "summary" and record.id == lane(record))


def lane(turn: Record) -> str:
    return summary_id(turn.owner, turn.session_id)


def casualty(_: Message) -> None:
    """A turn that is left out of a summary has not failed."""


async def summarize(items: Sequence[Record], tools: Tools) -> list[Outgoing]:
    first, turns = items[0], [item for item in items if item.kind == "turn"]
    while True:
        reader, covers = await unfinished(tools.store, first.owner, "summarizer", [turn.ref for turn in turns])
        if not covers and len(turns) == len(items):
            return []
        due = list({turn.id: turn for turn in turns if turn.ref in covers}.values())
        latest = await latest_summary(reader, first.owner, first.session_id)
        afresh = latest is not None and (latest.kind == "erased" or any(turn.edited_at for turn in due))
        if afresh:
            due, covers = await _whole_session(reader, first.session_id, covers)
        if not covers and not (afresh and due):
            return []
        previous = latest.text if latest and not afresh else ""
        text = await _fold_in(previous, [turn for turn in due if turn.in_dialogue], tools)
        basis = [*due, *([latest] if latest and not afresh else [])]
        draft = Draft(
            kind="summary",
            id=lane(first),
            version=latest.version + 1 if latest else 1,
            op="update" if latest and not afresh else "add",  # a later "add" voids the versions before it
            actor="summarizer",
            text=excerpt(text, MAX_SUMMARY_CHARS),
            timestamp=max((record.timestamp for record in basis), default=first.timestamp),
            session_id=first.session_id,
            agent_id=due[-1].agent_id if due else None,
            model=tools.model and tools.model.name,
        )
        command = Command(
            id=uuid.uuid4().hex,
            **first.ownership,
            actor="summarizer",
            embedder=tools.embedder.identity,
            origin=oldest(record.origin for record in basis or [first]),
            covers=tuple(covers),
            reads={draft.id: draft.version - 1} | reader.reads,
            drafts=tuple(await with_passages(tools.embedder, [draft] if afresh or text not in ("", previous) else [])),
        )
        if (await tools.submit(command)).outcome != "stale":
            return []


async def _whole_session(
    reader: Reader, session_id: str | None, covers: list[TurnRef]
) -> tuple[list[Record], list[TurnRef]]:
    """Its turns, and those of them that this command is the first to cover."""
    turns = sorted(await dialogue_before(reader, session_id, END, TURNS_PER_REBUILD), key=lambda turn: turn.timestamp)
    refs = [*covers, *(turn.ref for turn in turns)]
    return turns, (await unfinished(reader.store, reader.owner, "summarizer", refs))[1]


async def _fold_in(text: str, turns: Sequence[Record], tools: Tools) -> str:
    if not tools.model:
        return _quote(text, turns)
    for batch in transcript.batches(turns):
        text = (await tools.model.ask(summary_prompt(text, batch).of(batch[0].tenant))).summary.strip()
    return text


def _quote(previous: str, turns: Sequence[Record]) -> str:
    """With no model: the users' plain statements, or else their fullest clause, dated. The oldest lines give way."""
    said = [(turn, found.text) for turn in turns for found in statements_in(turn)]
    if not said:
        spoken = [(turn, clause.text) for turn in turns if turn.can_state_facts for clause in clauses(turn.text)]
        said = sorted(spoken, key=lambda pair: len(set(terms(pair[1]))))[-1:]
    quoted = [excerpt(f"{turn.timestamp.date()} {turn.name or 'User'}: {text}", MAX_LINE_CHARS) for turn, text in said]
    lines = list(dict.fromkeys([*previous.splitlines(), *quoted]))
    while len("\n".join(lines)) > MAX_SUMMARY_CHARS:
        del lines[0]
    return "\n".join(lines)
