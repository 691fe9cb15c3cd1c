"""A user's episodes and projects, as one view may show them. Pure.

A model's episodes belong where the reflector filed them. Turns that no model has read go with the sitting that theirs
carries on, and their episodes are extracts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from memstream.memory.ids import digest
from memstream.memory.ledger.episodes import Episode, State, by_project, is_project, state_of, title_of
from memstream.models.embedding.reference import Reference
from memstream.retrieval.cache.rows import NONE, Numbers
from memstream.retrieval.extracted_episodes import extracts
from memstream.retrieval.view import View
from memstream.text.passages import opening

MAX_TITLE_CHARS = 60
LATEST_SITTINGS = 3  # in which a plan and a next step are looked for
_DAY = 86_400

T = TypeVar("T")


@dataclass
class Project:
    """It holds as long as its view does. Text is read only when it is asked for."""

    view: View
    key: str | int  # its id or, if no model named it, the row of its first turn
    written: list[Episode] = field(default_factory=list)
    unread: list[list[int]] = field(default_factory=list)  # by sitting, the rows of turns that no model has read

    @cached_property
    def id(self) -> str:
        return self.key if isinstance(self.key, str) else digest("project", self.view.memory.items[self.key].sources[0])

    @cached_property
    def rows(self) -> Numbers:
        """Of its summaries, of the turns that they cite, and of its other turns."""
        turn_rows = self.view.memory.turn_rows
        cited = {turn_rows[source] for each in self.written for source in each.sources if source in turn_rows}
        rows = np.array(sorted(cited.union((each.row for each in self.written), *self.unread)), np.intp)
        return rows[self.view.allowed[rows]]

    @cached_property
    def sessions(self) -> list[str | None]:
        """Oldest first."""
        memory, ids = self.view.memory, list(self.view.memory.sessions)
        in_order = self.rows[np.argsort(memory["since"][self.rows], kind="stable")]
        return [
            str(ids[code]) if ids[code] is not None else None
            for code in dict.fromkeys(memory["session"][in_order].tolist())
        ]

    @property
    def started_at(self) -> datetime:
        return self.view.memory.items[int(self.rows[self.view.memory["since"][self.rows].argmin()])].timestamp

    @property
    def last_active_at(self) -> datetime:
        return self.view.memory.items[int(self.rows[self.view.memory["since"][self.rows].argmax()])].timestamp

    @cached_property
    def episodes(self) -> list[Episode]:
        """Oldest first."""
        found = [each for place in range(len(self.unread)) for each in self._extracts(place)]
        return sorted(self.written + found, key=lambda each: each.timestamp)

    @cached_property
    def state(self) -> State:
        if self.written:
            return state_of(self.written)
        places = dict.fromkeys([0, *range(len(self.unread))[-LATEST_SITTINGS:]])
        return state_of([each for place in places for each in self._extracts(place)])

    @property
    def title(self) -> str:
        if self.written:
            return title_of(self.written)
        return "".join(opening(" ".join(each.text.split()), MAX_TITLE_CHARS) for each in self._extracts(0)[:1])

    def _extracts(self, place: int) -> list[Episode]:
        return extracts(self.view, self.unread[place], is_first=not place and not self.written)


def episodes(view: View) -> list[Episode]:
    """Those that a model wrote, without any that a later one has replaced. Oldest first."""

    def find() -> list[Episode]:
        own, superseded = view.memory.episodes, view.superseded
        allowed = np.flatnonzero(view.allowed[own.rows.values])
        in_order = map(own.all.__getitem__, allowed[np.argsort(own.times.values[allowed], kind="stable")].tolist())
        return [each for each in in_order if each.key not in superseded]

    return _cached(view, "episodes", find) if view.memory.episodes.all else []


def filed_episodes(view: View) -> dict[str, list[Episode]]:
    """The same, by project."""
    return by_project(episodes(view), view.memory.episodes.projects(view.filters.known_at))


def projects(view: View, reference: Reference) -> list[Project]:
    """The one with the latest activity comes first."""
    found = _cached(view, "projects", lambda: _projects(view, reference))
    return [Project(view, *each) for each in found]


def _cached(view: View, name: str, make: Callable[[], T]) -> T:
    """For the last view that asked. Nothing that is kept may refer to it, or a set would not be freed when dropped."""
    key: Any = view.allowed.tobytes(), view.superseded, view.filters.known_at
    if view.memory.derived.get(name, [None])[0] != key:
        view.memory.derived[name] = key, make()
    made: T = view.memory.derived[name][1]
    return made


def _projects(view: View, reference: Reference) -> list[tuple[str | int, list[Episode], list[list[int]]]]:
    memory = view.memory
    written = filed_episodes(view)
    unread, since = defaultdict(list), memory["since"]
    for key, rows in sorted(_unread(view, reference, written), key=lambda pair: since[pair[1][0]]):
        unread[key].append(rows)
    found = []
    for key in dict.fromkeys([*written, *unread]):
        own, sittings = written.get(key, []) if isinstance(key, str) else [], unread.get(key, [])
        if len(sittings) < 2 and not (own and (sittings or is_project(own))):
            continue
        ends = [*(each.row for each in own[:1] + own[-1:]), *(rows[-1] for rows in sittings)]
        times = since[ends]
        if (own and is_project(own)) or np.ptp(memory["session"][ends]) or np.ptp(times) >= _DAY:
            found.append((times.max(), (key, own, sittings)))
    return [each for _, each in sorted(found, key=lambda pair: -pair[0])]


def _unread(
    view: View, reference: Reference, written: dict[str, list[Episode]]
) -> Iterator[tuple[str | int, list[int]]]:
    """The allowed turns of each sitting that no model has read, with the key of their project."""
    memory, sittings = view.memory, view.memory.sittings
    if "sittings" not in memory.derived:
        sittings.update(memory, reference)
        memory.derived["sittings"] = sittings.parents
    filed = {
        (memory.sessions[each.session_id], each.timestamp.toordinal()): id
        for id, own in written.items()
        for each in own
    }
    firsts, keys = sittings.first_rows, list[str | int]()
    places = list(zip(memory["session"][firsts].tolist(), memory["day"][firsts].tolist(), strict=True))
    for row, place, parent in zip(firsts.tolist(), places, memory.derived["sittings"], strict=True):
        keys.append(filed.get(place) or (row if parent == NONE else keys[parent]))
    turns = np.flatnonzero((sittings.of_row != NONE) & view.allowed)
    if len(summaries := memory.episodes.rows.values[view.allowed[memory.episodes.rows.values]]):
        read_until = np.full(len(memory.sessions), -np.inf)
        np.maximum.at(read_until, memory["session"][summaries], memory["since"][summaries])
        is_filed = np.array([place in filed for place in places], bool)[sittings.of_row[turns]]
        turns = turns[~is_filed | (memory["since"][turns] > read_until[memory["session"][turns]])]
    turns = turns[np.argsort(sittings.of_row[turns], kind="stable")]
    numbers, starts = np.unique(sittings.of_row[turns], return_index=True)
    rows, edges = turns.tolist(), [*starts.tolist(), len(turns)]
    for number, start, end in zip(numbers.tolist(), edges, edges[1:], strict=False):
        yield keys[number], rows[start:end]
