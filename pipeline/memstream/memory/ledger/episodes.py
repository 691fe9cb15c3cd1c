"""Episodes, and the projects that they add up to. Pure.

A model reads a stretch of one session, and nothing of any other. What it writes is a summary with one episode on each
line, grouped by subject. A continuation then says which project each subject carries on and which episodes are
replaced, and holds no text. So no session's words can outlive it in another session's records, and a project's state
is a function of the episodes that a reader may see.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memstream.memory.ids import digest
from memstream.memory.records import ContinuationDraft, SummaryDraft
from memstream.memory.values import EpisodeType
from memstream.text.quotes import Span

_KEY_CHARS = 12


class Episode(NamedTuple):
    text: str
    type: EpisodeType
    timestamp: datetime
    session_id: str | None
    sources: tuple[str, ...]
    span: Span  # in its record's text
    key: str = ""  # this and the next hold no text, and are the same after an export and import
    thread: str = ""  # the same for a stretch's episodes on one subject, and the id of the project that they begin
    subject: str = ""
    is_ongoing: bool = False
    row: int = -1  # this and the next are its place in a working set
    passage: int = -1

    @property
    def by_model(self) -> bool:
        """Otherwise it is an extract from a turn."""
        return bool(self.key)

    @property
    def dated(self) -> str:
        return f"{self.timestamp:%Y-%m-%d} {self.type}: {' '.join(self.text.split())}"


class State(NamedTuple):
    goal: list[Episode]
    decisions: list[Episode]
    plan: list[Episode]
    next_step: list[Episode]


def episodes_in(summary: SummaryDraft) -> Iterator[Episode]:
    for number, (span, line) in enumerate(zip(summary.line_spans, summary.episodes, strict=False)):
        subject = summary.subjects[line.subject]
        yield Episode(
            summary.text[slice(*span)],
            line.type,
            line.timestamp,
            summary.session_id,
            line.sources,
            span,
            f"{summary.id[:_KEY_CHARS]}.{summary.version}.{number}",
            digest(summary.id, line.subject),
            subject.title,
            subject.is_ongoing,
        )


def continuation_id(summary: SummaryDraft) -> str:
    return digest("continuation", summary.id, summary.version)


def projects_of(continuations: Iterable[ContinuationDraft]) -> dict[str, str]:
    """By thread, the project that it carries on. The continuations must be in the order that they were recorded."""
    return {thread: project for each in continuations for thread, project in each.projects.items()}


def replaced(continuations: Iterable[ContinuationDraft], present: Container[str]) -> set[str]:
    """The keys of the episodes that one of those with the keys in `present` has replaced."""
    return {old for each in continuations for old, new in each.replaces if new in present}


def by_project(episodes: Iterable[Episode], projects: Mapping[str, str]) -> dict[str, list[Episode]]:
    grouped = defaultdict(list)
    for episode in episodes:
        grouped[projects.get(episode.thread, episode.thread)].append(episode)
    return grouped


def is_project(episodes: Sequence[Episode]) -> bool:
    """False for a chat that was complete in itself, unless the user came back to it. They must be oldest first."""
    first, last = episodes[0], episodes[-1]
    came_back = first.session_id != last.session_id or (last.timestamp - first.timestamp).days > 0
    return came_back or any(each.is_ongoing for each in episodes)


def title_of(episodes: Sequence[Episode]) -> str:
    """That of the first session to state a goal, since later ones are named after their step."""
    return next((each for each in episodes if each.type == "goal"), episodes[0]).subject


def state_of(episodes: Sequence[Episode]) -> State:
    """From the episodes of one project that still hold, oldest first."""

    def of(*types: EpisodeType) -> list[Episode]:
        return [each for each in episodes if each.type in types]

    def latest(found: list[Episode]) -> list[Episode]:
        return [each for each in found if each.thread == found[-1].thread]

    return State(of("goal"), of("decided"), latest(of("plan") or of("delivered")), latest(of("next")))
