"""Reading sessions and their turns. What a search would conceal is left out."""

import asyncio
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service.base import Service, now
from memstream.api.service.dialogue.turn_status import status_of
from memstream.concurrency.batching import chunks
from memstream.memory.ids import digest
from memstream.retrieval.cache.working_set import NONE, Item, WorkingSet
from memstream.retrieval.view import Filters, View
from memstream.store.reader import Reader

OPENING_CHARS = 200
PAGE_CHARS = 2_000_000
_AT_ONCE = 16

_Place = tuple[int, int]  # microseconds, and a number that tells those of the same time apart


class _Listed(NamedTuple):
    """A turn with only the start of its text, so that a long history costs little."""

    place: _Place
    turn: Item
    chars: int


async def list_sessions(service: Service, request: schema.ListSessions) -> schema.SessionPage:
    """A user's sessions, latest first."""
    sessions: defaultdict[str | None, list[Item]] = defaultdict(list)
    for each in await _turns(service, await service.reader(request.user_id)):
        sessions[each.turn.session_id].append(each.turn)
    places = {
        id: (_microseconds(turns[-1].timestamp), int(digest(id or "")[:12], 16)) for id, turns in sessions.items()
    }
    left = [id for id in sessions if not request.cursor or places[id] < _place(request.cursor)]
    page = sorted(left, key=places.__getitem__, reverse=True)[: request.limit]
    return schema.SessionPage(
        sessions=[_session(id, sessions[id]) for id in page],
        next_cursor=_cursor("before", places[page[-1]]) if len(left) > len(page) else None,
    )


async def list_turns(service: Service, request: schema.ListTurns) -> schema.TurnPage:
    """A user's or a session's turns in the order that they were said, from the start or around one of them."""
    reader, session_id = await service.reader(request.user_id), request.session_id
    is_one_session = bool(session_id or request.sessionless)
    if request.around and not is_one_session and (found := await reader.turns([request.around], with_index=False)):
        session_id, is_one_session = found[request.around].session_id, True
    turns = await _turns(service, reader, [session_id] if is_one_session else None)
    start, end = _page(turns, request)
    page = turns[start:end]
    stored = await reader.turns([each.turn.sources[0] for each in page], with_index=False)
    hidden = await service.concealments(reader)
    listed = [
        schema.ListedTurn(**Item.of(turn)._asdict(), event_id=turn.sources[0], edited=turn.version > 1)
        for each in page
        if (whole := stored.get(each.turn.sources[0])) and (turn := hidden.shown(whole)).searched_text
    ]
    for chunk in chunks(listed if request.include_status else [], _AT_ONCE):
        statuses = await asyncio.gather(*(status_of(service, reader, turn.event_id, hidden) for turn in chunk))
        for shown, status in zip(chunk, statuses, strict=True):
            shown.status = status
    return schema.TurnPage(
        turns=listed,
        next_cursor=_cursor("after", page[-1].place) if page and end < len(turns) else None,
        previous_cursor=_cursor("before", page[0].place) if page and start else None,
    )


def _page(turns: Sequence[_Listed], request: schema.ListTurns) -> tuple[int, int]:
    """The range of a page. It grows from where it was asked for, until it has `limit` turns or is long."""
    places, backwards, forwards = [each.place for each in turns], False, True
    if request.cursor.startswith("before"):
        start, backwards, forwards = bisect_left(places, _place(request.cursor)), True, False
    elif request.cursor:
        start = bisect_right(places, _place(request.cursor))
    elif request.around:
        start, backwards = next((n for n, each in enumerate(turns) if each.turn.sources[0] == request.around), -1), True
        if start < 0:
            raise NotFound("around", "there is no such turn here")
    else:
        start, backwards = len(turns) if request.latest else 0, request.latest
    middle, end, chars = start, start, 0
    while end - start < request.limit and chars < PAGE_CHARS:
        can_go_back = backwards and start > 0
        if forwards and end < len(turns) and (end - middle <= middle - start or not can_go_back):
            chars, end = chars + turns[end].chars, end + 1
        elif can_go_back:
            chars, start = chars + turns[start - 1].chars, start - 1
        else:
            break
    return start, end


async def _turns(service: Service, reader: Reader, sessions: Sequence[str | None] | None = None) -> list[_Listed]:
    """The turns that the caller may see, in the order that they were said."""
    filters = Filters(now(), kinds=["turn"], sensitive=service.caller.sees_sensitive)

    def openings(memory: WorkingSet) -> list[tuple[Item, int]]:
        allowed = View(memory, filters).allowed
        if sessions is not None:
            allowed &= np.isin(memory["session"], [memory.sessions.get(id, NONE) for id in sessions])
        rows = allowed.nonzero()[0].tolist()
        by_row = dict(zip(rows, map(_opening, memory.items_at(rows)), strict=True))
        return [by_row[row] for row in sorted(rows, key=memory.first_row)]

    found = await service.searcher.read(reader.owner, filters.sensitive, openings)
    listed, ties = [], Counter[int]()
    for turn, chars in found:
        ties[time := _microseconds(turn.timestamp)] += 1
        listed.append(_Listed((time, ties[time]), turn, chars))
    return sorted(listed, key=lambda each: each.place)


def _opening(turn: Item) -> tuple[Item, int]:
    text = (turn.text or turn.tool_text)[:OPENING_CHARS]
    return turn._replace(text=text, tool_text="", metadata={}), len(turn.text) + len(turn.tool_text)


def _session(id: str | None, turns: Sequence[Item]) -> schema.ListedSession:
    speakers = list(dict.fromkeys((turn.role, turn.name, turn.speaker_id) for turn in turns))
    return schema.ListedSession(
        session_id=id,
        turns=len(turns),
        first_at=turns[0].timestamp,
        last_at=turns[-1].timestamp,
        speakers=[
            schema.SessionSpeaker(role=role, name=name, speaker_id=speaker_id)
            for role, name, speaker_id in speakers[: schema.MAX_LISTED_SPEAKERS]
        ],
        opening=next((turn for turn in turns if turn.role == "user"), turns[0]).text,
    )


def _microseconds(time: datetime) -> int:
    return round(time.timestamp() * 1_000_000)


def _cursor(side: str, place: _Place) -> str:
    return f"{side}_{place[0]}_{place[1]}"


def _place(cursor: str) -> _Place:
    _, time, number = cursor.split("_")
    return int(time), int(number)
