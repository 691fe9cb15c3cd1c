"""A file of conversations, each turn labelled with the facts that should be kept from it."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from memstream.evaluation.dataset import read_lines
from memstream.evaluation.fact_matching import has_words, resembles
from memstream.memory.input.fields import Id, Text
from memstream.memory.input.turns import Turn, lower_keys
from memstream.memory.wire import Frozen
from memstream.text.dates import named_period
from memstream.text.terms import wording

BUNDLED = Path(__file__).with_name("facts.jsonl")
START = datetime(2026, 3, 11, 10, tzinfo=UTC)  # a Wednesday
_BETWEEN_TURNS = timedelta(minutes=1)
_UNSCORED = ("type", "when", "subject", "quote")  # so that an extractor's reply can serve as a label


def _listed(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


def _no_empty_alternative(words: str) -> str:
    if not all(any(map(str.isalnum, word)) for word in words.split("|")):
        raise ValueError("each alternative needs a letter or a digit")
    return words


def _iso_period(date: str | None) -> str | None:
    if date and not ((period := named_period(date)) and period.iso == date):
        raise ValueError(f"{date!r} is not a day, week, month or year such as 2026-03-13, 2026-W11, 2026-03 or 2026")
    return date


_Words = Annotated[list[Annotated[Text, AfterValidator(_no_empty_alternative)]], BeforeValidator(_listed)]
_Group = Annotated[Text, BeforeValidator(lambda value: value or ""), AfterValidator(lambda name: name.strip().lower())]


class Label(Frozen):
    """A fact that a turn states. Unknown fields are refused, since a misspelt one would change the score unseen."""

    model_config = ConfigDict(extra="forbid")

    text: Text = Field(pattern=r"\S")
    words: _Words = Field([], description="Each must occur in the stored fact. `a|b` takes either.")
    without: _Words = Field([], description="None may occur in it.")
    date: Annotated[str | None, AfterValidator(_iso_period)] = None
    replaces: Annotated[list[Text], BeforeValidator(_listed)] = Field([], description="Texts of earlier labels.")
    optional: bool = Field(False, description="It may be stored, and need not be. What it replaces must still go.")

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, fields: Any) -> Any:
        fields = {"text": fields} if isinstance(fields, str) else lower_keys(fields)
        return {k: v for k, v in fields.items() if k not in _UNSCORED} if isinstance(fields, dict) else fields

    @model_validator(mode="after")
    def _matches_itself(self) -> Self:
        if not self.matches(self.text):
            raise ValueError("its own `text` does not meet its `words` and `without`")
        return self

    def matches(self, stored: str) -> bool:
        return has_words(stored, self.words, self.without) and (bool(self.words) or resembles(stored, self.text))

    def is_replaced_by(self, later: "Label") -> bool:
        return wording(self.text) in map(wording, later.replaces)


class LabelledTurn(Turn):
    model_config = ConfigDict(extra="forbid")

    user_id: Id = "unused"  # each conversation is run as a user of its own
    kind: _Group = Field("", description="In place of the conversation's.")
    facts: Annotated[list[Label], BeforeValidator(_listed)] = Field([])


class Case(Frozen):
    line: int = 0
    language: _Group = ""
    kind: _Group = ""
    turns: list[Annotated[LabelledTurn, BeforeValidator(lower_keys)]]

    @model_validator(mode="after")
    def _labels_can_be_met(self) -> Self:
        if not self.user_turns:
            raise ValueError("turns: none is a user's")
        earlier: set[str] = set()
        for number, turn in enumerate(self.turns):
            if turn.facts and turn.role != "user":
                raise ValueError(f"turns.{number}: only a user's turn can have facts")
            for text in (text for label in turn.facts for text in label.replaces):
                if wording(text) not in earlier:
                    raise ValueError(f"turns.{number}: `replaces` names {text!r}, which is no earlier turn's fact")
            earlier.update(wording(label.text) for label in turn.facts)
        return self

    @property
    def user_turns(self) -> list[LabelledTurn]:
        return [turn for turn in self.turns if turn.role == "user"]

    def events(self, user_id: str) -> Iterator[Turn]:
        """Yields the turns with ids from 1. Times never come from the clock, because the prompts include the date."""
        given = (turn.timestamp - n * _BETWEEN_TURNS for n, turn in enumerate(self.turns) if turn.timestamp)
        time = next(given, START)
        for number, turn in enumerate(self.turns, start=1):
            time = turn.timestamp or time
            said = turn.model_dump(include={"role", "content", "name", "speaker_id", "session_id"})
            yield Turn(user_id=user_id, event_id=str(number), timestamp=time, **said)
            time += _BETWEEN_TURNS


def load_cases(file: Path) -> list[Case]:
    return [case.model_copy(update={"line": number}) for number, case in read_lines(file, Case)]
