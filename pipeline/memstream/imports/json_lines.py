"""JSON Lines. An invalid line is refused, and the others are still read."""

from collections.abc import Iterable, Iterator

from memstream.errors import Unprocessable
from memstream.imports.base import MAX_RECORD_CHARS, TOO_LONG, Entry, Line
from memstream.memory.input.turns import read_json


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    for number, text in enumerate(lines, start=1):
        line = Line(number, len(text))
        if len(text) > MAX_RECORD_CHARS:
            yield Entry(line.refused(TOO_LONG))
        elif text.strip():
            try:
                yield Entry(line, read_json(text))
            except Unprocessable as error:
                yield Entry(line.refused(error))
