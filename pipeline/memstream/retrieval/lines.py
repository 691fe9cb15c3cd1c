"""One entry of a context, as it is printed. Pure."""

import re
from collections import Counter
from dataclasses import dataclass

from memstream.memory.records import DocumentRecord, searched_text
from memstream.retrieval.quoting import joined
from memstream.retrieval.ranking import Ranked
from memstream.retrieval.view import View
from memstream.retrieval.working_set import Item
from memstream.text.echoes import CONTINUED
from memstream.text.passages import excerpt
from memstream.text.quotes import Span

MAX_NAME_CHARS = 60
MAX_INDENT = 24

_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


@dataclass(frozen=True)
class Line:
    item: Item
    sources: list[str]
    words: str  # the quoted text alone
    text: str  # as printed, after its number
    section: str  # a key of HEADINGS
    result: Ranked | None = None  # None for the profile, a rule, a block or a neighbour
    row: int = 0  # orders turns that have the same timestamp
    memory: int = 0  # whose it is: 0 for the user, and then the shared ids in their order


class Printer:
    def __init__(self, view: View, memory: int = 0, whose: str = "") -> None:
        """`whose` is the id to mark each line with, where a context has those of several."""
        self._view, self._memory = view, memory
        self._mark = f"(from {excerpt(whose, MAX_NAME_CHARS)})" if whose else ""
        self._speakers_called = Counter(_plain(name).casefold() for name, _ in view.memory.speakers if name)

    def line(self, row: int, result: Ranked | None = None, spans: list[Span] | None = None, limit: int = 0) -> Line:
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
        label = [
            self._mark,
            "" if item.kind == "turn" else f"{item.timestamp:%Y-%m-%d}",
            "(outdated)" if view.superseded_by(row) else "",
            self._speaker(item, role),
        ]
        occasion = f" (applies when: {_plain(fact.applies_when)})" if fact and fact.applies_when else ""
        section = "rule" if fact and fact.type == "rule" else item.kind
        return Line(
            item, view.sources(row), words, _printed(label, words + occasion), section, result, row, self._memory
        )

    def profile_line(self, row: int, limit: int) -> Line:
        item = self._view.memory.items[row]
        words = excerpt(item.text, limit)
        return Line(item, self._view.sources(row), words, _printed([self._speaker(item, None)], words), "profile")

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
    return _SPACES.sub(" ", text).strip()
