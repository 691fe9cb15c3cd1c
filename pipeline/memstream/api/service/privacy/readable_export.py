"""A user's memory as plain text. Every line of stored text is indented, so none can pose as a heading."""

from collections.abc import Iterator, Sequence

from memstream.api import schema
from memstream.api.service.agents.documents import load_documents
from memstream.api.service.base import Service
from memstream.api.service.facts.memories import believed, last_believed, visible
from memstream.api.service.reading.projects import list_projects
from memstream.memory.erasure.concealments import Concealments
from memstream.memory.ledger.fold import Memory
from memstream.memory.records import Record, TurnRecord, only
from memstream.store.concealments import user_settings
from memstream.store.queries import all_memories
from memstream.store.reader import Reader


async def opening(service: Service, reader: Reader, user_id: str) -> list[str]:
    """The settings, memories, blocks, notes and projects."""
    settings, memories = await user_settings(reader), visible(service, await all_memories(reader))
    lines = [f"What is remembered of {_one_line(user_id)}"]
    lines += ["Memory is paused."] if settings and settings.paused else []
    lines += [f"Time zone: {settings.time_zone}"] if settings and settings.time_zone else []
    lines += ["", "MEMORIES", *(line for memory in memories for line in _memory(memory))]
    for kind in ("block", "note"):
        if documents := (await load_documents(reader, kind)).current.values():
            lines += ["", f"{kind.upper()}S"]
            lines += (line for each in documents for line in _entry(each.path, each.text))
    return [*lines, *await _projects(service, user_id), "", "CONVERSATIONS, SUMMARIES AND INSIGHTS"]


async def _projects(service: Service, user_id: str) -> list[str]:
    lines = []
    for project in (await list_projects(service, schema.ProjectQuery(user_id=user_id, limit=schema.MAX_PAGE))).projects:
        state = [*project.goal, *project.decisions, *project.plan, *project.next_step]
        text = "\n".join(f"{each.timestamp:%Y-%m-%d} {each.type}: {_one_line(each.text)}" for each in state)
        lines += _entry(f"{project.started_at:%Y-%m-%d} to {project.last_active_at:%Y-%m-%d}, {project.title}", text)
    return ["", "PROJECTS", *lines] if lines else []


def conversations(records: Sequence[Record], concealments: Concealments) -> list[str]:
    """It has all that is stored, so it says which turns are kept out of searches in whole or in part."""
    lines = []
    for turn in (turn for turn in only(TurnRecord, records) if turn.searched_text):
        notes = [f"in {turn.session_id}"] if turn.session_id else []
        notes += ["edited"] if turn.edited_at else []
        notes += ["concealed"] if (spans := concealments.spans_in(turn)) is None else ["partly concealed"] * bool(spans)
        lines += _entry(
            ", ".join([f"{turn.timestamp:%Y-%m-%d %H:%M}", turn.name or turn.role, *notes]), turn.searched_text
        )
    for record in records:
        if (
            record.kind == "reflection" or (record.kind == "summary" and not concealments.conceals(record))
        ) and record.text:
            lines += _entry(
                f"{record.timestamp:%Y-%m-%d}, {'a summary' if record.kind == 'summary' else 'an insight'}", record.text
            )
    return lines


def _memory(memory: Memory) -> Iterator[str]:
    fact = believed(memory, None, None) or last_believed(memory)
    notes = [
        f"{fact.timestamp:%Y-%m-%d}",
        fact.name,
        fact.state,
        fact.hidden and "hidden",
        fact.sensitive and "sensitive",
    ]
    yield from _entry(", ".join(map(str, filter(None, notes))), fact.text)
    for text in dict.fromkeys(each.text for each in memory.versions.values() if each.text not in ("", fact.text)):
        yield from _indented(f"Also recorded: {text}")


def _entry(label: str, text: str) -> list[str]:
    return [f"- {_one_line(label)}", *_indented(text)]


def _indented(text: str) -> list[str]:
    return [f"    {line}" for line in text.splitlines()]


def _one_line(text: str) -> str:
    return " ".join(text.split())
