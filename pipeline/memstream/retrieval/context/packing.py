"""Packing a profile and a ranking into a block for a prompt. Pure."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from memstream.models.embedding.reference import Reference
from memstream.retrieval.cache.working_set import NONE, WorkingSet
from memstream.retrieval.context.lines import Line, Printer, block_line, fact_note
from memstream.retrieval.context.profile import Need, profile
from memstream.retrieval.ranking.merging import across_memories
from memstream.retrieval.ranking.ranker import Ranked, Ranking
from memstream.retrieval.view import Filters, View
from memstream.text.context_block import CLOSE, HEADINGS, OPEN
from memstream.text.quotes import Span
from memstream.text.traits import ends_in_question

# Without `min_relevance`, a context has no hits unless the best one reaches the first threshold. It then takes hits
# down to the second, because lines that are each unlikely still add up to much of the evidence.
MIN_BEST_RELEVANCE = 0.03
MIN_LINE_RELEVANCE = 0.006

PROFILE_SHARE = 5  # the profile takes at most a fifth of the budget, unless it needs more for what can harm
MAX_PROFILE_TOKENS = 250
VITAL_SHARE = 2  # what can harm may take half, which still leaves room for what was asked
MAX_VITAL_TOKENS = 500
MAX_TOKENS_WITH_PREFERENCES = 80  # preferences fill the profile only this far: a search finds those it needs
MAX_PROFILE_LINE_CHARS = 240
MAX_NEIGHBOUR_CHARS = 300
MIN_CUT_CHARS = 80  # a shorter piece of the best hit is not worth its tokens
MISSES_TO_STOP = 5
MAX_LEFT_OUT = 50

_REFERS_BACK = re.compile(
    r"\W*(?:yes|yeah|yep|no|nope|sure|it|that|they|he|she|this|those|both|because)\b", re.IGNORECASE
)
_SHORT_ANSWER_CHARS = 80

Count = Callable[[str], int]


@dataclass(frozen=True)
class Block:
    text: str
    tokens: int
    lines: list[Line]  # the text's [1] is the first
    left_out: Sequence[tuple[Line, str]] = ()  # each with the reason


class _BlockBuilder:
    """Collects a context's lines within a token budget."""

    def __init__(self, max_tokens: int, count: Count) -> None:
        self.lines: dict[tuple[int, str], Line] = {}  # by key
        self.used = count(f"{OPEN}\n{CLOSE}")
        self._max_tokens, self._count = max_tokens, count
        self._headings: set[str] = set()

    def add(self, line: Line, within: int | None = None) -> bool:
        key, new = line.key, {_heading(line)} - self._headings
        cost = sum(self._count(f"{text}\n") for text in [*new, f"[{len(self.lines) + 1}] {line.text}"])
        if key not in self.lines and self.used + cost <= min(within or self._max_tokens, self._max_tokens):
            self.lines[key], self.used = line, self.used + cost
            self._headings |= new
        return key in self.lines

    def block(self) -> Block:
        kept = list(self.lines.values())
        while kept and self._count(_render(kept)) > self._max_tokens:  # a real tokenizer need not add up line by line
            kept.pop()
        text = _render(kept) if kept else ""
        return Block(text, self._count(text), kept)


def pack_profile(memory: WorkingSet, filters: Filters, reference: Reference, max_tokens: int, count: Count) -> Block:
    """The profile for a context of this budget. Its share includes the block's tags, so it can be sent alone."""
    view, entries = profile(memory, filters, reference)
    share = min(max_tokens // PROFILE_SHARE, MAX_PROFILE_TOKENS)
    limits = {
        Need.VITAL: min(max_tokens // VITAL_SHARE, MAX_VITAL_TOKENS),
        Need.BASIC: share,
        Need.PREFERENCE: min(share, MAX_TOKENS_WITH_PREFERENCES),
    }
    builder, printer, misses = _BlockBuilder(limits[Need.VITAL], count), Printer(view), 0
    for row, need, spans in entries:
        misses += not builder.add(printer.profile_line(row, MAX_PROFILE_LINE_CHARS, spans), limits[need])
        if misses == 2 * MISSES_TO_STOP:
            break
    return builder.block()


def _cut_off(results: Iterable[Ranked], min_relevance: float | None) -> float:
    if min_relevance is not None:
        return min_relevance
    return MIN_LINE_RELEVANCE if any(result.relevance >= MIN_BEST_RELEVANCE for result in results) else math.inf


def pack(
    rankings: Sequence[Ranking],
    max_tokens: int,
    count: Count,
    opening: Sequence[Line] = (),
    min_relevance: float | None = None,
    *,
    ids: Sequence[str] = ("",),
    limit: int | None = None,
    explain: bool = False,
) -> Block:
    """Packs the profile lines in `opening`, rules, blocks, then the best hits that fit, with needed neighbours.

    The first ranking is the user's own. Any others are of shared memory, and `ids` then says whose each one is.
    """
    own, builder = rankings[0].view, _BlockBuilder(max_tokens, count)
    printers = [Printer(each.view, n, ids[n] if len(rankings) > 1 else "") for n, each in enumerate(rankings)]
    for line in [*opening, *map(printers[0].line, own.rules())]:
        builder.add(line)
    for document in own.blocks():
        any(builder.add(block_line(document, chars)) for chars in _limits(len(document.text)))
    results = across_memories(rankings, limit)
    fixed_lines, misses, cut_off = len(builder.lines), 0, _cut_off((each for _, each in results), min_relevance)
    for number, result in results:
        view, printer = rankings[number].view, printers[number]
        if result.relevance < cut_off or _is_shown(view, number, result.row, builder.lines):
            continue
        spans = rankings[number].spans(result)
        lines = _line_variants(printer, result, spans, cut=len(builder.lines) == fixed_lines)
        if any(map(builder.add, lines)):
            if not spans and (row := _needed_neighbour(view, result.row)) is not None:
                builder.add(printer.line(row, limit=MAX_NEIGHBOUR_CHARS))
        elif (misses := misses + 1) == MISSES_TO_STOP:
            break
    block = builder.block()
    return replace(block, left_out=_left_out(rankings, printers, results, block, cut_off)) if explain else block


def _left_out(
    rankings: Sequence[Ranking],
    printers: Sequence[Printer],
    results: Sequence[tuple[int, Ranked]],
    block: Block,
    cut_off: float,
) -> list[tuple[Line, str]]:
    shown, found = {line.key: line for line in block.lines}, []
    unshown = (each for each in results if (each[0], rankings[each[0]].view.memory.items[each[1].row].id) not in shown)
    for number, result in islice(unshown, MAX_LEFT_OUT):
        ranking = rankings[number]
        is_repeated = _is_shown(ranking.view, number, result.row, shown)
        spans = next(iter(ranking.spans(result)), None)
        line = printers[number].line(result.row, result, spans, MAX_NEIGHBOUR_CHARS)
        found.append((line, "irrelevant" if result.relevance < cut_off else "repeated" if is_repeated else "budget"))
    return found


def _line_variants(printer: Printer, result: Ranked, parts: list[list[Span]], cut: bool) -> Iterator[Line]:
    """Yields ever shorter lines for a result: all its quoted parts, then fewer and, if `cut`, truncated ones.

    Only the best hit is truncated, since part of it is worth more than all of a worse one.
    """
    for kept in range(max(len(parts), 1), 0, -1):
        yield (line := printer.line(result.row, result, spans := [span for part in parts[:kept] for span in part]))
    if cut:
        yield from (printer.line(result.row, result, spans, limit) for limit in _limits(len(line.words)))


def _limits(chars: int) -> Iterator[int]:
    limit = max(chars, MIN_CUT_CHARS)
    while limit >= MIN_CUT_CHARS:
        yield limit
        limit = limit * 3 // 4


def _is_shown(view: View, memory: int, row: int, lines: dict[tuple[int, str], Line]) -> bool:
    """True if the context has this row already or, for a fact, a current turn that contains its exact text."""
    item, turn = view.memory.items[row], int(view.memory["anchor"][row])
    quoting = lines.get((memory, view.memory.items[turn].id)) if item.kind == "fact" and turn != NONE else None
    is_quoted = quoting and item.text in quoting.words and not view.outdated(turn) and not fact_note(view, row)
    is_in_profile = any(line.item is item and line.words == item.text.strip() for line in lines.values())
    return (memory, item.id) in lines or is_in_profile or bool(is_quoted)


def _needed_neighbour(view: View, row: int) -> int | None:
    """The row of the question that a short or dependent turn answers, or of the answer to a turn that asks."""
    memory = view.memory
    item, before, after = memory.items[row], int(memory["before"][row]), int(memory["after"][row])
    needed = NONE
    if before != NONE and (
        _REFERS_BACK.match(item.text)
        or (len(item.text) <= _SHORT_ANSWER_CHARS and ends_in_question(memory.items[before].text))
    ):
        needed = before
    elif ends_in_question(item.text) and len(item.text) <= 2 * _SHORT_ANSWER_CHARS:
        needed = after
    in_dialogue = needed != NONE and memory.items[needed].role in ("user", "assistant")
    return needed if in_dialogue and view.allowed[needed] else None


def _heading(line: Line) -> str:
    return HEADINGS[line.section] + (f" on {line.item.timestamp:%a %Y-%m-%d}:" if line.section == "turn" else ":")


def _render(lines: list[Line]) -> str:
    """The sections in the order of HEADINGS, and turns by day and session in the order that they were said."""

    def sort_key(numbered: tuple[int, Line]) -> tuple[object, ...]:
        number, line = numbered
        if line.section != "turn":
            return (list(HEADINGS).index(line.section), number)
        said_at = line.item.timestamp
        return (len(HEADINGS), said_at.date(), line.memory, line.item.session_id or "", said_at, line.row)

    text = [OPEN]
    for heading, group in groupby(sorted(enumerate(lines, start=1), key=sort_key), lambda pair: _heading(pair[1])):
        text += [heading, *(f"[{number}] {line.text}" for number, line in group)]
    return "\n".join([*text, CLOSE])
