"""From the bytes of a file to its turns, memories and faults."""

import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import IO, Any

from memstream.imports import archive, json_document, json_lines, message_lists, table
from memstream.imports.base import MAX_RECORD_CHARS, NOT_UTF8, Line, Options, Unreadable
from memstream.imports.event_ids import OccurrenceIds
from memstream.imports.layout import layout_of
from memstream.imports.records import read_records
from memstream.imports.turn_events import TurnReader

PIECE_CHARS = 256 * 1024


def read_file(file: Any, options: Options, on_unpacked_size: Callable[[int], object] = int) -> Iterator[Line]:
    """Yields every turn, memory and fault in `file`, which is open in binary mode and may be a pipe."""
    buffered = io.BufferedReader(file)
    with closing(OccurrenceIds()) as occurrences:
        turns = TurnReader(options, occurrences)
        if not buffered.peek(len(archive.MAGIC)).startswith(archive.MAGIC):
            yield from _read_text(buffered, turns)
            return
        if not buffered.seekable():
            raise Unreadable("an archive cannot be read from a pipe; give its name")
        with archive.open_export(buffered) as found:
            on_unpacked_size(sum(each.member.file_size for each in found))
            for each in found:
                with archive.as_unreadable(each.name):
                    lines = _read_text(each.archive.open(each.member), turns)
                    yield from (replace(line, file=each.name) for line in lines)


def _read_text(file: IO[bytes], turns: TurnReader) -> Iterator[Line]:
    with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        try:
            yield from _read_pieces(iter(lambda: text.readline(PIECE_CHARS), ""), turns)
        except UnicodeDecodeError:
            raise Unreadable(NOT_UTF8) from None


def _read_pieces(pieces: Iterator[str], turns: TurnReader) -> Iterator[Line]:
    """Detects the layout and reads it. A piece is a line or a part of one, since a whole export may be on one line."""
    head, chars, filled = [], 0, 0
    while filled < table.HEADER_LINES and chars < PIECE_CHARS and (piece := next(pieces, "")):
        head.append(piece)
        chars, filled = chars + len(piece), filled + (not piece.isspace())
    if any("\0" in piece[:4] for piece in head[:1]):  # UTF-16 or UTF-32 without a byte order mark
        raise Unreadable(NOT_UTF8)
    pieces, options, start = itertools.chain(head, pieces), turns.options, "".join(head).lstrip()[:1]
    layout = options.format if options.format in ("jsonl", "json", "csv", "tsv") else layout_of("".join(head))
    if layout == "jsonl":
        return read_records(json_lines.entries(_lines(pieces)), turns, chained=True)
    if layout != "json":
        return read_records(table.entries(_lines(pieces), options), turns)
    entries = json_document.entries(pieces)
    first = list(itertools.islice(entries, 1))
    entries = itertools.chain(first, entries)
    may_be_messages = start == "[" and options.format in ("auto", "json", "openai")
    if first and may_be_messages and _is_message(first[0].value, options):
        return message_lists.read_messages(entries, {}, turns)
    return read_records(entries, turns)


def _is_message(value: Any, options: Options) -> bool:
    if options.format == "openai":
        return isinstance(value, dict) and "messages" not in value
    return bool(options.user) and message_lists.is_bare_message(value)


def _lines(pieces: Iterator[str]) -> Iterator[str]:
    """Joins pieces into lines. An overlong line is cut just past the limit, so that it is still refused."""
    for piece in pieces:
        parts, chars = [piece], len(piece)
        while not piece.endswith("\n") and (piece := next(pieces, "")):
            if chars <= MAX_RECORD_CHARS:
                parts.append(piece)
                chars += len(piece)
        yield "".join(parts)
