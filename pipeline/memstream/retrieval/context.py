"""Packing a ranking into a block for a prompt. Pure."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from memstream.memory.records import Record
from memstream.retrieval.ranking import Ranked, Ranking
from memstream.retrieval.working_set import NONE, Item
from memstream.text.echoes import CLOSE, HEADINGS, OPEN
from memstream.text.passages import excerpt
from memstream.text.traits import ends_in_question

MAX_NEIGHBOUR_CHARS = 300
MIN_CUT_CHARS = 80  # a shorter piece of the best hit is not worth its tokens
MISSES_TO_STOP = 5

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_LEANS_BACK = re.compile(
    r"\W*(?:yes|yeah|yep|no|nope|sure|it|that|they|he|she|this|those|both|because)\b", re.IGNORECASE
)
_SHORT_ANSWER_CHARS = 80


@dataclass(frozen=True)
class Line:
    row: int
    item: Item
    text: str  # as printed, after its number
    result: Ranked | None  # None for a rule or a neighbour
    section: str  # a key of HEADINGS


@dataclass(frozen=True)
class Block:
    text: str
    tokens: int
    lines: list[Line]  # best first; the text's [1] is the first


def pack(ranking: Ranking, max_tokens: int, count: Callable[[str], int]) -> Block:
    """Takes the rules and blocks, then hits best first while they fit, each with the neighbour that it needs."""
    lines: dict[int, Line] = {}
    headings: set[str] = set()
    left, misses = max_tokens - count(f"{OPEN}\n{CLOSE}"), 0

    def admit(line: Line) -> bool:
        nonlocal left
        new = {_heading(line)} - headings
        cost = sum(count(f"{text}\n") for text in [*new, f"[{len(lines) + 1}] {line.text}"])
        if cost <= left:
            lines[line.row], left = line, left - cost
            headings.update(new)
        return line.row in lines

    for rule in ranking.view.rules():
        admit(_line(ranking, rule, None))
    for number, block in enumerate(ranking.view.blocks()):
        any(map(admit, _block_lines(block, NONE - number)))
    standing = len(lines)
    for result in ranking.results:
        if result.row in lines:
            continue
        is_first = len(lines) == standing
        versions = _shorter_and_shorter(ranking, result) if is_first else [_line(ranking, result.row, result)]
        if any(admit(line) for line in versions):
            if (row := _needed_neighbour(ranking, result.row)) is not None and row not in lines:
                admit(_line(ranking, row, None, MAX_NEIGHBOUR_CHARS))
        elif (misses := misses + 1) == MISSES_TO_STOP:
            break

    kept = list(lines.values())
    while kept and count(_render(kept)) > max_tokens:  # a real tokenizer need not add up line by line
        kept.pop()
    text = _render(kept) if kept else ""
    return Block(text, count(text), kept)


def _shorter_and_shorter(ranking: Ranking, result: Ranked) -> Iterator[Line]:
    """Part of the best hit is worth more than all of a worse one."""
    yield (whole := _line(ranking, result.row, result))
    limit = len(whole.text)
    while (limit := limit * 3 // 4) >= MIN_CUT_CHARS:
        yield _line(ranking, result.row, result, limit)


def _block_lines(block: Record, row: int) -> Iterator[Line]:
    """Whole, and then shorter and shorter. It has no row, so it is given a negative one."""
    item, limit = Item(**{name: getattr(block, name) for name in Item._fields}), max(len(block.text), MIN_CUT_CHARS)
    while limit >= MIN_CUT_CHARS:
        text = f"{block.timestamp:%Y-%m-%d} {block.path}: {excerpt(block.text, limit)}"
        yield Line(row, item, _inert(text), None, "block")
        limit = limit * 3 // 4


def _needed_neighbour(ranking: Ranking, row: int) -> int | None:
    """The question that a short or dependent turn answers, or the answer to one that asks."""
    memory = ranking.view.memory
    item, before, after = memory.items[row], int(memory["before"][row]), int(memory["after"][row])
    needed = NONE
    if before != NONE and (
        _LEANS_BACK.match(item.text)
        or (len(item.text) <= _SHORT_ANSWER_CHARS and ends_in_question(memory.items[before].text))
    ):
        needed = before
    elif ends_in_question(item.text) and len(item.text) <= 2 * _SHORT_ANSWER_CHARS:
        needed = after
    in_dialogue = needed != NONE and memory.items[needed].role in ("user", "assistant")
    return needed if in_dialogue and ranking.view.allowed[needed] else None


def _line(ranking: Ranking, row: int, result: Ranked | None, limit: int | None = None) -> Line:
    item = ranking.view.memory.items[row]
    is_tools = ranking.matches_tool_text(row) if result else not item.text
    text, role = (item.tool_text, "tool" if item.role == "user" else item.role) if is_tools else (item.text, item.role)
    if result and (passage := ranking.passage(row)) and passage != text:
        text = ("" if text.startswith(passage) else "… ") + passage + ("" if text.endswith(passage) else " …")
    speaker = item.name or item.speaker_id or ""
    if item.kind == "turn" and not (speaker and role == "user"):  # a name cannot pass a tool off as the user
        speaker = f"{speaker[:60]} ({role})" if speaker else str(role)
    elif item.kind == "fact" and item.sources:
        speaker = speaker or "user"
    fact = ranking.view.standing.memories[item.id].versions[item.version] if item.kind == "fact" else None
    label = [
        "" if item.kind == "turn" else f"{item.timestamp:%Y-%m-%d}",
        "(outdated)" if ranking.view.superseded_by(row) else "",
        f"{speaker[:80]}:" if speaker else "",
    ]
    occasion = f"(applies when: {fact.applies_when})" if fact and fact.applies_when else ""
    printed = _inert(" ".join([*label, excerpt(text, limit) if limit else text, occasion]))
    return Line(row, item, printed, result, "rule" if fact and fact.type == "rule" else item.kind)


def _inert(text: str) -> str:
    """On one line and without a tag, stored text cannot close the block or pose as another of its lines."""
    return _BREAKS.sub(" ", text).strip().replace("<", "&lt;")


def _heading(line: Line) -> str:
    return HEADINGS[line.section] + (f" on {line.item.timestamp:%a %Y-%m-%d}:" if line.section == "turn" else ":")


def _render(lines: list[Line]) -> str:
    """Rules, blocks, facts, insights and summaries, then turns by day and session in the order that they were said."""

    def place(numbered: tuple[int, Line]) -> tuple[object, ...]:
        number, line = numbered
        if line.item.kind != "turn":
            return (list(HEADINGS).index(line.section), number)
        return (len(HEADINGS), line.item.timestamp.date(), line.item.session_id or "", line.item.timestamp, line.row)

    text = [OPEN]
    for heading, group in groupby(sorted(enumerate(lines, start=1), key=place), lambda pair: _heading(pair[1])):
        text += [heading, *(f"[{number}] {line.text}" for number, line in group)]
    return "\n".join([*text, CLOSE])
