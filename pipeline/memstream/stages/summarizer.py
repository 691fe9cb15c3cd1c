"""changes → commands. Rolls each session's turns into one short summary. Nothing waits for it."""

import uuid
from collections.abc import Sequence

from memstream.log.base import Message, Outgoing
from memstream.memory.ids import summary_id
from memstream.memory.messages import Command
from memstream.memory.records import Draft, Record, oldest
from memstream.models.base import with_passages
from memstream.stages.base import Tools
from memstream.stages.facts import statements_in
from memstream.stages.summarizer_prompt import summary_prompt
from memstream.store.queries import latest_summary, uncovered
from memstream.text.clauses import clauses
from memstream.text.passages import PASSAGE_CHARS, excerpt
from memstream.text.terms import terms

MAX_SUMMARY_CHARS = PASSAGE_CHARS  # one passage, so that a version can take the last one's place in the index
MAX_LINE_CHARS = 200
TURNS_PER_REFRESH = 10  # as many as the extractor is shown, so no turn is in neither its window nor the summary


def lane(turn: Record) -> str:
    return summary_id(turn.owner, turn.session_id)


def casualty(_: Message) -> None:
    """A turn that is left out of a summary has not failed."""


async def summarize(turns: Sequence[Record], tools: Tools) -> list[Outgoing]:
    first = turns[0]
    while covers := await uncovered(tools.store, first.owner, "summarizer", [turn.ref for turn in turns]):
        due = list({turn.id: turn for turn in turns if turn.ref in covers}.values())
        latest = await latest_summary(tools.store, first.owner, first.session_id)
        previous, version = (latest.text, latest.version) if latest else ("", 0)
        if tools.model:
            text = (await tools.model.ask(summary_prompt(previous, due))).summary.strip()
        else:
            text = _quote(previous, due)
        draft = Draft(
            kind="summary",
            id=lane(first),
            version=version + 1,
            op="update" if latest else "add",
            actor="summarizer",
            text=excerpt(text, MAX_SUMMARY_CHARS),
            timestamp=max(record.timestamp for record in [*due, *filter(None, [latest])]),
            session_id=first.session_id,
            agent_id=due[-1].agent_id,
            model=tools.model and tools.model.name,
        )
        command = Command(
            id=uuid.uuid4().hex,
            tenant=first.tenant,
            user_id=first.user_id,
            actor="summarizer",
            embedder=tools.embedder.identity,
            origin=oldest(record.origin for record in [*due, *filter(None, [latest])]),
            covers=tuple(covers),
            reads={draft.id: version},
            drafts=tuple(await with_passages(tools.embedder, [draft] if text and text != previous else [])),
        )
        if (await tools.submit(command)).outcome != "stale":
            break
    return []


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
