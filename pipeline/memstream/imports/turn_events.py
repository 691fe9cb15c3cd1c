"""Validating turn events and giving them ids. Every conversation format is converted to turn events."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from memstream.errors import NewerFormat, Unprocessable
from memstream.imports.base import Line, Options
from memstream.imports.completion import checked
from memstream.imports.event_ids import ChainedIds, OccurrenceIds, was_accepted_in_format_2
from memstream.memory.input.turns import Turn
from memstream.memory.wire import validate


class TurnReader:
    """Reads the turns of one file. A generated id depends on the turns that were read before it."""

    def __init__(self, options: Options, occurrences: OccurrenceIds) -> None:
        self.options, self.occurrences = options, occurrences
        self._chain = ChainedIds()

    def read(self, line: Line, fields: Any) -> Line:
        try:
            turn = checked(Turn, fields, self.options)
        except Unprocessable as error:
            return line.refused(error)
        return _with_id(line, turn, turn.event_id or self.occurrences.event_id(turn, fields))

    def read_chained(self, line: Line, fields: Any) -> Line:
        """Reads a JSON Lines turn. Only new turns that need no option are chained, so adding one changes no id."""
        turn = None
        if isinstance(fields, dict) and fields.get("op") in (None, "add") and was_accepted_in_format_2(fields):
            with suppress(Unprocessable, NewerFormat):
                turn = validate(Turn, fields)
        if turn is None:
            return self.read(line, fields)
        chained = self._chain.event_id(turn, fields)
        if self.options.date_order and (ordered := self.read(line, fields | {"event_id": chained})).fault:
            return ordered
        return _with_id(line, turn, turn.event_id or chained)


def _with_id(line: Line, turn: Turn, event_id: str) -> Line:
    return replace(line, turn=turn.model_copy(update={"event_id": event_id}))
