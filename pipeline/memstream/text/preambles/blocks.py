"""The blocks at the two ends of a message that a client may have put there. No word of any language is looked for."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

from memstream.text.quotes import Span
from memstream.text.sentences import is_question

MAX_CHARS = 2000  # at each end
MAX_BLOCKS = 8  # at each end
MAX_FOOTER_LINES = 4
_MAX_LINE_CHARS = 400
_MAX_TIME_CHARS = 48  # a longer value tells more than a time
_NEAR_WORDS = 2  # in brackets, a word this near to a number may be a weekday, a month or a zone

Kind = Literal["data", "bracket", "fields", "rule", "line"]

_LABEL = r"[^\W\d][^\n:：=.,!?。]{0,31}"
_FIELD = rf"[ \t>*#-]{{0,4}}{_LABEL}(?::\*{{0,2}} |：|=)[^\n]{{1,200}}(?=\n|\Z)"
_UNIT = re.compile(
    r"(?P<data>```(?s:.*?)```|<(?P<tag>[A-Za-z][\w-]{0,40}+)(?:[^<>]*/>|[^<>]*>(?s:.*?)</(?P=tag)>))"
    r"|(?P<bracket>\[[^\[\]\n]{1,200}\](?!\():?|【[^【】\n]{1,200}】)"
    r"|(?P<rule>[-–—_=*~]{2,80}+(?=[ \t\r]*+\n))"
    rf"|(?P<fields>{_FIELD}(?:\n{_FIELD})*+)"
    r"|(?P<line>[^\n]+)"
)
_VISIBLE = re.compile(r"\S")
_ITEMS = re.compile(r'\n|[{,] ?(?=")| [|·] |(?<=") (?=[\w-]{1,40}=)|(?<=>)(?=<)')
_ITEM = re.compile(r'[\s"<>*#-]*+(?P<label>[^\W\d][^:：=">]{0,40})"? ?[:：=>](?P<value>.*)')
_CLOCK = re.compile(r"(?<!\d)\d{1,2}(?::|：|[時时点시h] ?)\d\d(?!\d)|(?<![\d+])1[5-9]\d{8}(?:\d{3})?(?!\d)")
_DATE = re.compile(r"(?<!\d)(?:20\d\d|\d{1,2}[./]\d{1,2}[./]\d\d|1[5-9]\d{8}(?:\d{3})?)(?!\d)")
_DAY = re.compile(r"\d{1,4}[-./年]\d{1,2}[-./月]\d{1,4}日?")
_ID_LABEL = re.compile(r"(?<![A-Za-z])(?:id|Id|ID)\b|[a-z]I[dD]\b")
_OPAQUE = re.compile(r"(?=\D*\d)[A-Za-z0-9_:@#+-]{8,}")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d]+")


class Block(NamedTuple):
    span: Span
    kind: Kind
    wording: str  # its text, but in a stamp without the time, the ids and the numbers, which change with each message
    form: str  # what a client's stamps have in common whoever sends them; for any other block, its wording
    is_stamp: bool = False  # it gives a time as a program does
    has_id: bool = False
    numbers: tuple[int, ...] = ()  # a stamp's other numbers, which may count messages or may be somebody's weight


def blocks_of(text: str) -> list[Block]:
    """In order. Most messages have none."""
    if "\n" not in text and not text.lstrip().startswith(("[", "【", "{", "<")):
        return []
    first = list(_units(text, 0, MAX_CHARS))
    head = first[: _head_length(first)]
    last = first if len(text) <= MAX_CHARS else list(_units(text, _tail_start(text), len(text)))
    free_from = max((end for (_, end), _ in head or first[:1]), default=0)
    tail = _tail(text, [unit for unit in last if unit[0][0] >= free_from])
    blocks = [_read(text, *unit) for unit in [*head, *tail]]
    if len(blocks) != 1 or text[blocks[0].span[1] :].strip() or text[: blocks[0].span[0]].strip():
        return blocks
    # The message is one block. If that is a list of fields, its last line may be what the person said.
    (start, end), kind = blocks[0].span, blocks[0].kind
    if kind == "fields" and text.count("\n", start, end) > 1:
        shorter = _read(text, (start, start + len(text[start:end].rpartition("\n")[0].rstrip())), kind)
        return [shorter] if shorter.is_stamp else []
    return blocks if blocks[0].is_stamp else []


def tells_time(text: str, block: Block, sent_at: datetime) -> bool:
    """True if a stamp gives the very minute of its message, which nothing that a person pastes does."""
    own = text[slice(*block.span)]
    moments = (moment - timedelta(minutes=n) for moment in (sent_at, sent_at.astimezone(UTC)) for n in (0, 1))
    return block.is_stamp and any(f"{each:%Y-%m-%d}" in own and f"{each:%H:%M}" in own for each in moments)


def with_headings(text: str, blocks: list[Block], chosen: list[Block]) -> list[Block]:
    """The chosen blocks, and each line that leads to one of them with a colon, in order."""
    leads = [a for a, b in pairwise(blocks) if b in chosen and a.kind == "line" and text[a.span[1] - 1] in ":："]
    return sorted({*chosen, *leads})


def set_apart(text: str, blocks: list[Block]) -> list[Block]:
    """A stamp that has an id or brackets, with all the data beside it. It may be pasted, but nobody has said it."""
    stamps = [each for each in blocks if each.is_stamp and (each.has_id or each.kind == "bracket")]
    return with_headings(text, blocks, stamps + [each for each in blocks if each.kind == "data"]) if stamps else []


def segments(text: str, blocks: list[Block]) -> list[Span]:
    """The blocks, and the text between them."""
    edges = [0, *(edge for block in blocks for edge in block.span), len(text)]
    return [span for start, end in pairwise(edges) if (span := stripped(text, start, end))]


def stripped(text: str, start: int, end: int) -> Span | None:
    piece = text[start:end]
    return (end - len(piece.lstrip()), start + len(piece.rstrip())) if piece.strip() else None


def _units(text: str, at: int, end: int) -> Iterator[tuple[Span, Kind]]:
    """Those that begin before `end`. One that is too long to be a block counts as a line."""
    while visible := _VISIBLE.search(text, at, end):
        start = visible.start()
        found = _UNIT.match(text, start, start + MAX_CHARS + 2)
        assert found
        kind: Kind = found.lastgroup  # type: ignore[assignment]
        at = start + len(found[0].rstrip())
        if text[start] == "{":
            with suppress(ValueError, RecursionError):
                kind, at = "data", start + json.JSONDecoder().raw_decode(text[start : start + MAX_CHARS])[1]
        yield (start, at), "line" if at - start > MAX_CHARS else kind


def _head_length(units: list[tuple[Span, Kind]]) -> int:
    """The head is blocks with a structure, each of which may have one line as its heading."""
    length = 0
    for number, ((start, end), kind) in enumerate(units[:MAX_BLOCKS]):
        if kind != "line":
            length = number + 1
        elif number > length or end - start > _MAX_LINE_CHARS:
            break
    return length


def _tail_start(text: str) -> int:
    """The start of a line that is near the end, and in no block of code."""
    start = text.find("\n", len(text) - MAX_CHARS) + 1 or len(text)
    if text.count("```", 0, start) % 2:
        return closing + 3 if (closing := text.find("```", start)) >= 0 else len(text)
    return start


def _tail(text: str, units: list[tuple[Span, Kind]]) -> list[tuple[Span, Kind]]:
    """Blocks with a structure, and the short lines of the last paragraph that ask nothing."""
    tail, lines, is_last_paragraph, after = list[tuple[Span, Kind]](), 0, True, len(text.rstrip())
    for (start, end), kind in reversed(units[-MAX_BLOCKS:]):
        is_last_paragraph &= text.count("\n", end, after) < 2
        if kind == "line":
            lines += 1
            is_short = end - start <= _MAX_LINE_CHARS and lines <= MAX_FOOTER_LINES
            begins_line = not text[text.rfind("\n", 0, start) + 1 : start].strip()
            if not (is_last_paragraph and is_short and begins_line) or is_question(text[start:end]):
                break
        tail.append(((start, end), kind))
        after = start
    return tail[::-1]


def _read(text: str, span: Span, kind: Kind) -> Block:
    own = text[slice(*span)]
    plain = " ".join(own.split())
    if kind == "rule" or not _CLOCK.search(own):
        return Block(span, kind, plain, plain)
    if kind == "bracket":
        tokens = plain.split()
        numbers = [n for n, token in enumerate(tokens) if _DIGITS.search(token)]
        apart = (token for n, token in enumerate(tokens) if min(abs(n - each) for each in numbers) > _NEAR_WORDS)
        return Block(span, kind, " ".join(["[", *apart]), "[", is_stamp=True, has_id=bool(_ID_LABEL.search(own)))
    if kind == "line":
        is_stamp = bool(_DATE.search(own))
        wording = _DIGITS.sub("", plain) if is_stamp else plain
        return Block(span, kind, wording, wording, is_stamp)
    return _read_fields(own, span, kind) or Block(span, kind, plain, plain)


def _read_fields(own: str, span: Span, kind: Kind) -> Block | None:
    """None unless it is a stamp. A form's "Bed: 23:10" and "Up: 07:00" are none: they come with no id and no date."""
    kept, labels, times, numbers = list[str](), list[str](), list[str](), list[int]()
    has_id = has_words = False
    for item in _ITEMS.split(own):
        if not (field := _ITEM.match(item)):
            kept.append(item.strip())
            continue
        label, value = field["label"], field["value"].partition("</")[0].strip(" \t\r\"',{}*/>")
        labels.append(label)
        if _ID_LABEL.search(label):
            has_id = True
        elif len(value) <= _MAX_TIME_CHARS and _CLOCK.search(value):
            times.append(value)
        elif _DAY.fullmatch(value):
            pass
        elif _OPAQUE.fullmatch(value):
            has_id = True
        elif _DIGITS.fullmatch(number := value.removeprefix("#")):
            numbers.append(int(number))
        else:
            has_words |= bool(_WORD.search(value))
            label = f"{label}: {value}"
        kept.append(label)
    if not times or not (has_id or (len(times) == 1 and (has_words or _DATE.search(times[0])))):
        return None
    wording = "\n".join(filter(None, kept))
    return Block(span, kind, wording, f"{kind} {labels[0]}" if has_id else wording, True, has_id, tuple(numbers))
