"""A session cut down to a token budget: its summary, and the latest turns that fit."""

from functools import partial

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.memory.ids import summary_id
from memstream.memory.records import searched_text
from memstream.retrieval.cache.working_set import NONE, Item, WorkingSet
from memstream.retrieval.view import Filters, View

WARNING_FROM = 0.7
TOKENS_PER_MESSAGE = 4  # a chat template's overhead
MAX_TURNS = 2000  # the latest; earlier ones are neither returned nor counted


async def compact(service: Service, request: schema.Compaction) -> schema.Compacted:
    """A session's summary and the latest turns that fit a token budget."""
    owner = await service.readable(request.user_id)
    filters = Filters(now(), as_of=request.as_of, known_at=request.known_at, sensitive=service.caller.sees_sensitive)
    items = await service.searcher.read(owner, filters.sensitive, partial(_of_session, request.session_id, filters))
    turns = sorted((item for item in items if item.kind == "turn"), key=lambda turn: turn.timestamp)[-MAX_TURNS:]
    summaries = [item for item in items if item.id == summary_id(owner, request.session_id)]
    summary = max(summaries, key=lambda item: item.version, default=None)

    costs = [service.count_tokens(searched_text(turn.text, turn.tool_text)) + TOKENS_PER_MESSAGE for turn in turns]
    used = service.count_tokens(summary.text) + TOKENS_PER_MESSAGE if summary else 0
    if used + sum(costs[-1:]) > request.max_tokens >= sum(costs[-1:]) or used > request.max_tokens:
        summary, used = None, 0  # the last turn matters more
    first = len(turns)
    while first and used + costs[first - 1] <= request.max_tokens:
        first, used = first - 1, used + costs[first - 1]
    pressure = sum(costs) / request.max_tokens
    return schema.Compacted(
        summary=summary.text if summary else "",
        turns=[schema.Quoted(**turn._asdict()) for turn in turns[first:]],
        tokens=used,
        left_out=first,
        unsummarized=sum(not summary or turn.timestamp > summary.timestamp for turn in turns[:first]),
        pressure=round(pressure, 2),
        level="full" if first else "warning" if pressure >= WARNING_FROM else "ok",
    )


def _of_session(session_id: str | None, filters: Filters, memory: WorkingSet) -> list[Item]:
    """An edited turn has the place of its first version."""
    own = View(memory, filters).allowed & (memory["session"] == memory.sessions.get(session_id, NONE))
    rows = own.nonzero()[0].tolist()
    items = dict(zip(rows, memory.items_at(rows), strict=True))
    return [items[row] for row in sorted(rows, key=memory.first_row)]
