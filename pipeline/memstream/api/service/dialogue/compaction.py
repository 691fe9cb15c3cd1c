"""A session cut down to a token budget: its summary, and the latest turns that fit."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.memory.records import searched_text
from memstream.retrieval.cache.working_set import NONE, Item, WorkingSet
from memstream.retrieval.extracted_episodes import extracts
from memstream.retrieval.projects import episodes
from memstream.retrieval.view import Filters, View

WARNING_FROM = 0.7
TOKENS_PER_MESSAGE = 4  # a chat template's overhead
SUMMARY_SHARE = 2  # episodes take up to half of the budget
MAX_TURNS = 2000  # the latest; earlier ones are neither returned nor counted


async def compact(service: Service, request: schema.Compaction) -> schema.Compacted:
    """A session's summary and the latest turns that fit a token budget."""
    owner = await service.readable(request.user_id)
    filters = Filters(now(), as_of=request.as_of, known_at=request.known_at, sensitive=service.caller.sees_sensitive)
    reading = partial(_of_session, request.session_id, filters, bool(service.node.settings.llm_model))
    turns, lines, summarized_until = await service.searcher.read(owner, filters.sensitive, reading)
    turns = sorted(turns, key=lambda turn: turn.timestamp)[-MAX_TURNS:]
    summary = _latest_within(lines, request.max_tokens // SUMMARY_SHARE, service.count_tokens)

    costs = [service.count_tokens(searched_text(turn.text, turn.tool_text)) + TOKENS_PER_MESSAGE for turn in turns]
    used = service.count_tokens(summary) + TOKENS_PER_MESSAGE if summary else 0
    if used + sum(costs[-1:]) > request.max_tokens >= sum(costs[-1:]) or used > request.max_tokens:
        summary, used = "", 0  # the last turn matters more
    first = len(turns)
    while first and used + costs[first - 1] <= request.max_tokens:
        first, used = first - 1, used + costs[first - 1]
    pressure = sum(costs) / request.max_tokens
    return schema.Compacted(
        summary=summary,
        turns=[schema.Quoted(**turn._asdict()) for turn in turns[first:]],
        tokens=used,
        left_out=first,
        unsummarized=sum(
            not summary or not summarized_until or turn.timestamp > summarized_until for turn in turns[:first]
        ),
        pressure=round(pressure, 2),
        level="full" if first else "warning" if pressure >= WARNING_FROM else "ok",
    )


def _of_session(
    session_id: str | None, filters: Filters, has_model: bool, memory: WorkingSet
) -> tuple[list[Item], list[str], datetime | None]:
    """The turns, the lines of the summary, and the time that those reach. Extracts stand in until a model has read.

    An edited turn has the place of its first version.
    """
    view = View(memory, filters)
    rows = (view.allowed & (memory["session"] == memory.sessions.get(session_id, NONE))).nonzero()[0].tolist()
    items = dict(zip(rows, memory.items_at(rows), strict=True))
    summaries = [item for item in items.values() if item.kind == "summary"]
    until = max((each.timestamp for each in summaries), default=None)
    turns = [row for row in rows if items[row].kind == "turn"]
    unread = [
        row for row in turns if has_model and memory["in_dialogue"][row] and (not until or items[row].timestamp > until)
    ]
    lines = [each.text for each in summaries if not each.sources][-1:]
    lines += [each.dated for each in episodes(view) if each.session_id == session_id]
    lines += [each.dated for each in extracts(view, unread)]
    return [items[row] for row in sorted(turns, key=memory.first_row)], lines, until


def _latest_within(lines: Sequence[str], tokens: int, count: Callable[[str], int]) -> str:
    """The last line, and as many before it as fit."""
    first, used = len(lines) - 1, sum(map(count, lines[-1:]))
    while first > 0 and (used := used + count(lines[first - 1]) + 1) <= tokens:
        first -= 1
    return "\n".join(lines[first:])
