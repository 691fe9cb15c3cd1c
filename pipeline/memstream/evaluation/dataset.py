"""A folder of `turns.jsonl` and `questions.jsonl`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from memstream.errors import Misconfigured, Unprocessable
from memstream.memory.input.fields import Id, Text, Time
from memstream.memory.input.turns import Turn, read_json_line
from memstream.memory.wire import Frozen, Model, validate

_AsText = Annotated[Text, BeforeValidator(lambda value: "" if value is None else str(value))]


class Question(Frozen):
    user_id: Id
    query: Text = Field(pattern=r"\S")
    evidence: list[Id] = Field(min_length=1)
    category: _AsText = ""
    answer: _AsText = ""
    now: Time = None


@dataclass(frozen=True)
class Dataset:
    turns: list[Turn]
    questions: list[Question]  # each with its `now`, if its user's turns have times


def load(folder: Path) -> Dataset:
    turns = [turn for _, turn in read_lines(folder / "turns.jsonl", Turn)]
    known = {(turn.user_id, turn.event_id) for turn in turns}
    latest: dict[str, datetime] = {}
    for turn in turns:
        if turn.timestamp:
            latest[turn.user_id] = max(turn.timestamp, latest.get(turn.user_id, turn.timestamp))
    questions = []
    for number, question in read_lines(folder / "questions.jsonl", Question):
        if missing := [event_id for event_id in question.evidence if (question.user_id, event_id) not in known]:
            raise Misconfigured(f"questions.jsonl line {number}: this user has no turn with event_id {missing[0]!r}")
        questions.append(question.model_copy(update={"now": question.now or latest.get(question.user_id)}))
    return Dataset(turns, questions)


def read_lines(file: Path, model: type[Model]) -> list[tuple[int, Model]]:
    """Each row of a JSON Lines file, with its line number."""
    rows, number = [], 0
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    rows.append((number, validate(model, read_json_line(line))))
    except Unprocessable as error:
        raise Misconfigured(f"{file.name} line {number}: {error}") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"{file.name} is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise Misconfigured(f"cannot read {file}: {error.strerror}") from None
    if not rows:
        raise Misconfigured(f"{file.name} is empty")
    return rows


def recall(question: Question, sources: Iterable[Iterable[str]], first: int | None = None) -> float:
    """The share of the gold turns among the first distinct turns that the results cite."""
    cited = list(dict.fromkeys(event_id for each in sources for event_id in each))
    return len(set(question.evidence).intersection(cited[:first])) / len(set(question.evidence))
