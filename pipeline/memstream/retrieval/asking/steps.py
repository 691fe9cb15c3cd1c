"""From a first context to a checked answer, in a bounded number of model calls."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from memstream.errors import Unavailable, Unprocessable
from memstream.memory.input.fields import clean
from memstream.models.base import LanguageModel, PromptTooLong
from memstream.retrieval.asking.prompt import MAX_SEARCHES, Line, Step, Task, step_prompt
from memstream.retrieval.asking.response_schema import read_data
from memstream.text.quotes import find_quote
from memstream.text.terms import wording

MAX_STEPS = 4
SEARCHING_STEPS = 2  # which leaves one step to answer, and one to correct that
MAX_SEARCH_CHARS = 300
MAX_CITATIONS = 100

Source = TypeVar("Source", bound=Hashable)


@dataclass(frozen=True)
class Found(Generic[Source]):
    source: Source
    heading: str
    text: str
    rank: int = field(compare=False)  # in its search; the last are left out of a prompt that is too long


@dataclass(frozen=True)
class Outcome(Generic[Source]):
    searches: list[str]
    answer: str = ""
    data: dict[str, Any] | None = None
    citations: Sequence[tuple[Source, str]] = ()  # each with its quote; none if the memory does not tell


async def answer(
    model: LanguageModel,
    task: Task,
    first: Sequence[Found[Source]],
    search: Callable[[str], Awaitable[Sequence[Found[Source]]]],
) -> Outcome[Source]:
    """Raises `Unavailable` if the model gives no reply that passes the checks."""
    found, searched, correction = list(first), list[str](), ""
    for number in range(MAX_STEPS):
        may_search = number < SEARCHING_STEPS
        step, shown = await _ask(model, task, found, searched, may_search, correction)
        asked = {wording(text): text[:MAX_SEARCH_CHARS] for text in step.searches if wording(text)}
        new = [text for text in asked.values() if text not in searched][:MAX_SEARCHES]
        if new and may_search and not step.known:
            for text in new:
                found = list(dict.fromkeys([*found, *await search(text)]))
            searched, correction = searched + new, ""
            continue
        try:
            return await asyncio.to_thread(_checked, step, shown, task, searched)
        except ValueError as fault:
            correction = str(fault)
    raise Unavailable(f"the model gave no usable answer in {MAX_STEPS} steps: {correction}")


async def _ask(
    model: LanguageModel,
    task: Task,
    found: Sequence[Found[Source]],
    searched: Sequence[str],
    may_search: bool,
    correction: str,
) -> tuple[Step, dict[int, Found[Source]]]:
    """The model's reply, and the lines that it has read, by number."""
    shown = dict(enumerate(found, start=1))
    while True:
        lines = [Line(n, each.heading, each.text) for n, each in shown.items()]
        try:
            return await model.ask(step_prompt(task, lines, searched, may_search, correction)), shown
        except PromptTooLong:
            if len(shown) <= 1:
                raise
            best = sorted(shown, key=lambda n: shown[n].rank)[: len(shown) * 4 // 5]
            shown = {n: shown[n] for n in sorted(best)}
        except Unprocessable as error:  # the request is not at fault
            raise Unavailable(str(error)) from None


def _checked(step: Step, shown: dict[int, Found[Source]], task: Task, searched: list[str]) -> Outcome[Source]:
    """Raises `ValueError` with what the model has to correct."""
    if not step.known:
        if any(map(wording, step.searches)):
            raise ValueError("those searches cannot be made: answer, or leave `searches` empty and `known` false")
        return Outcome(searched)
    data = read_data(step.data, task.schema) if task.schema else None
    if data is None and not step.answer.strip():
        raise ValueError("`answer` is empty")
    if not 0 < len(step.citations) <= MAX_CITATIONS:
        raise ValueError(f"an answer needs from 1 to {MAX_CITATIONS} citations")
    citations = []
    for cited in step.citations:
        if not (line := shown.get(cited.n)):
            raise ValueError("a citation names a line that is not in `found`")
        if not (span := find_quote(cited.quote, line.text, whole_words=False)):
            raise ValueError(f"the quote from line {cited.n} is not its exact words")
        citations.append((line.source, line.text[slice(*span)]))
    return Outcome(searched, clean(step.answer).strip(), data, list(dict.fromkeys(citations)))
