"""One entry of a context, as it is printed. Pure."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memstream.memory.erasure.cuts import overlaps
from memstream.memory.ledger.episodes import Episode
from memstream.memory.ledger.lifecycle import plan_state
from memstream.memory.records import DocumentRecord, searched_text
from memstream.retrieval.cache.working_set import Item
from memstream.retrieval.outdated import Outdated
from memstream.retrieval.ranking.quoting import joined
from memstream.retrieval.ranking.ranker import Ranked
from memstream.retrieval.view import View
from memstream.text.context_block import CONTINUED
from memstream.text.passages import excerpt
from memstream.text.quotes import Span
from memstream.text.terms import terms

MAX_NAME_CHARS = 60
MAX_INDENT = 24
MAX_NEWER_CHARS = 160

_PARTLY = "(partly outdated)"
_PLAN_NOTES = {"past": "that date has passed", "in_effect": "now in effect"}
_EMPHASIS = re.compile(r"\*\*(?<![\w)\]*]..)(?=[^\s*])([^*\n]++)(?<!\s)\*\*(?!\w)")  # not the powers in a**2 + b**2
_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


@dataclass(frozen=True)
class Line:
    item: Item
    sources: list[str]
    words: str  # the quoted text alone
    text: str  # as printed, after its number
    section: str  # a key of HEADINGS
    result: Ranked | None = None  # its place among the results of the search, if it has one
    row: int = 0  # orders turns that have the same timestamp
    memory: int = 0  # whose it is: 0 for the user, and then the shared ids in their order
    spans: Sequence[Span] = ()  # the parts that it quotes, if not the whole text
    relevance: float | None = None  # None for a line that is there whatever is asked
    why: str = ""  # the reason for it, if that is not its place among the results
    episode: Episode | None = None  # of a summary, if it is only that one

    @property
    def key(self) -> tuple[int, str]:
        """A sentence in the profile does not stand for the rest of its turn."""
        if self.episode:
            return self.memory, self.episode.key
        return self.memory, self.item.id + " in part" * (self.section == "profile" and self.item.kind == "turn")


class Printer:
    def __init__(self, view: View, memory: int = 0, whose: str = "") -> None:
        """`whose` is the id to mark each line with, where a context has those of several."""
        self._view, self._memory = view, memory
        self._mark = f"(from {excerpt(whose, MAX_NAME_CHARS)})" if whose else ""
        self._speakers_called = Counter(_plain(name).casefold() for name, _ in view.memory.speakers if name)

    def key(self, row: int) -> tuple[int, str]:
        return self._memory, self._view.memory.items[row].id

    def line(
        self,
        row: int,
        result: Ranked | None = None,
        spans: list[Span] | None = None,
        limit: int = 0,
        is_extract: bool = False,
    ) -> Line:
        """Formats a row. The first span selects the speaker's text or the tool text: a line never has both."""
        view, item = self._view, self._view.memory.items[row]
        is_tools = not item.text or bool(spans and spans[0][0] > len(item.text))
        words, role = (
            (item.tool_text, "tool" if item.role == "user" else item.role) if is_tools else (item.text, item.role)
        )
        if spans:
            shift = len(searched_text(item.text, item.tool_text)) - len(words) if is_tools else 0
            shifted = ((start - shift, end - shift) for start, end in spans)
            words = joined(words, [span for span in shifted if span[0] >= 0 and span[1] <= len(words)])
        words = excerpt(words, limit) if limit else words
        fact = view.beliefs.memories[item.id].versions[item.version] if item.kind == "fact" else None
        state, marked = _with_outdated_marked(words, item.text, spans, view.outdated(row))
        day = f"{item.timestamp:%Y-%m-%d}"
        label = [
            self._mark,
            "" if item.kind == "turn" or (item.kind == "summary" and words.startswith(day)) else day,
            state or (_PARTLY if row in view.revised_turns else ""),
            self._speaker(item, role),
        ]
        marked += f" (applies when: {_plain(fact.applies_when)})" if fact and fact.applies_when else ""
        marked += fact_note(view, row) if fact else ""
        marked = _EMPHASIS.sub(r"\1", marked) if is_extract else marked
        section = "rule" if fact and fact.type == "rule" else item.kind
        where = section, result, row, self._memory, spans or (), result.relevance if result else None
        return Line(item, view.sources(row), words, _printed(label, marked), *where)

    def episode_line(self, episode: Episode, section: str = "summary", result: Ranked | None = None) -> Line:
        state = "(outdated)" if episode.key in self._view.superseded else ""
        text = _printed([self._mark, f"{episode.timestamp:%Y-%m-%d}", state, f"{episode.type}:"], episode.text)
        where = section, result, episode.row, self._memory, (episode.span,), result.relevance if result else None
        item = self._view.memory.items[episode.row]
        return Line(item, list(episode.sources), episode.text, text, *where, episode=episode)

    def profile_line(self, row: int, limit: int, spans: Sequence[Span] = ()) -> Line:
        """A turn's sentences are dated, since nothing but a later one says that they no longer hold."""
        item = self._view.memory.items[row]
        words = excerpt(" … ".join(item.text[start:end] for start, end in sorted(spans)) or item.text, limit)
        label = [f"{item.timestamp:%Y-%m-%d}" if spans else "", self._speaker(item, item.role if spans else None)]
        text = _printed(label, words if spans else words + fact_note(self._view, row))
        return Line(item, self._view.sources(row), words, text, "profile")

    def _speaker(self, item: Item, role: str | None) -> str:
        speaker = (item.name or item.speaker_id or "")[:MAX_NAME_CHARS]
        if item.name and item.speaker_id and self._speakers_called[_plain(item.name).casefold()] > 1:
            speaker += f" (id {excerpt(item.speaker_id, MAX_NAME_CHARS)})"
        if (item.kind == "turn" or role) and not (
            speaker and role == "user"
        ):  # so a named tool cannot pose as the user
            speaker = f"{speaker} ({role})" if speaker else str(role)
        elif item.kind == "fact" and item.sources:
            speaker = speaker or "user"
        return f"{speaker}:" if speaker else ""


def further_text(words: str) -> str:
    """About what these words add to an extract's printed line."""
    return " … " + _EMPHASIS.sub(r"\1", words).replace("<", "&lt;")


def fact_note(view: View, row: int) -> str:
    """What a reader must know beside a fact's text, so that it does not mislead today."""
    item = view.memory.items[row]
    memory, notes = view.beliefs.memories[item.id], []
    if lapse := view.lapse(row):
        notes.append(f"{lapse[0]} on {lapse[1]:%Y-%m-%d}")
    elif end := view.announced_end(row):
        notes.append(f"until {end:%Y-%m-%d}")
    if state := plan_state(memory.versions[item.version], view.now):
        notes.append(_PLAN_NOTES[state])
    for said_at, words in view.newer_words(item.id):
        notes.append(f"said later, on {said_at:%Y-%m-%d}: «{excerpt(_plain(words), MAX_NEWER_CHARS)}»")
    return f" ({'; '.join(notes)})" if notes else ""


def _with_outdated_marked(
    words: str, text: str, shown: list[Span] | None, outdated: Outdated | None
) -> tuple[str, str]:
    """A mark for the whole line if nearly all of its words are outdated, or else the words with those parts marked."""
    spans = [span for span in outdated.spans if not shown or overlaps(span, shown)] if outdated else []
    if not outdated or not spans:
        return "", words
    mark, rest, marked = _PARTLY if outdated.is_partly else "(outdated)", words, ""
    others = ""
    for start, end in spans:
        before, part, rest = rest.partition(text[start:end].strip() or words)
        if not part:  # the line has only a piece of it
            return mark, words
        marked, others = f"{marked}{before}{mark} «{part}»", f"{others} {before}"
    return ("", marked + rest) if len(terms(f"{others} {rest}")) > 1 else (mark, words)


def block_line(block: DocumentRecord, limit: int) -> Line:
    item, words = Item.of(block), excerpt(block.text, limit)
    return Line(item, [], words, _printed([f"{block.timestamp:%Y-%m-%d} {block.path}:"], words), "block")


def _printed(label: list[str], words: str) -> str:
    """Escapes `<` and marks further lines, so that stored text cannot close the block or fake an entry."""
    first, *rest = [line for line in words.splitlines() if _plain(line)] or [""]
    indented = (_indent(line) + _plain(line) for line in rest)
    return f"\n{CONTINUED}".join([_plain(" ".join([*label, first])), *indented]).replace("<", "&lt;")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4)[:MAX_INDENT]


def _plain(text: str) -> str:
    return " ".join(text.split()) if text.isprintable() else _SPACES.sub(" ", text).strip()
