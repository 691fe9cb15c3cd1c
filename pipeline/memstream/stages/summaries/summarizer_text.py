"""The words of a session's summary, with a model or without one."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from memstream.concurrency.offloading import off_loop
from memstream.memory.records import SummaryRecord, TurnRecord
from memstream.memory.values import Vector
from memstream.models.base import LanguageModel, PromptTooLong, unit
from memstream.stages import transcript
from memstream.stages.facts.extraction.candidates import statements_in
from memstream.stages.summaries.summarizer_cuts import Cuts
from memstream.stages.summaries.summarizer_prompt import summary_prompt
from memstream.text.english.clauses import clauses
from memstream.text.passages import PASSAGE_CHARS, excerpt
from memstream.text.terms import terms, wording

MAX_SUMMARY_CHARS = PASSAGE_CHARS  # one passage, so that a version can replace the last one in the index
MAX_LINE_CHARS = 200
_LOOKED_UP_CHARS = 60  # of a line, whose middle may be left out


async def fold_in(text: str, turns: Sequence[TurnRecord], cuts: Cuts, model: LanguageModel | None) -> str:
    """The summary with these turns added. The model is told what was cut, since a later message may rephrase it."""
    if not model:
        return await off_loop(sum(len(turn.text) for turn in turns), partial(_extractive_summary, text, turns, cuts))
    places = {turn.id: place for place, turn in enumerate(turns)}
    batches = deque(transcript.batches(cuts.applied_to(turns)))
    while batches:
        batch = batches.popleft()
        outdated = [said for id, own in cuts.outdated.items() if places[id] <= places[batch[-1].id] for said in own]
        prompt = replace(summary_prompt(text, batch, outdated), tenant=batch[0].tenant, is_divisible=len(batch) > 1)
        try:
            text = (await model.ask(prompt)).summary.strip()
        except PromptTooLong:
            if len(batch) == 1:
                raise
            batches.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
    return text


def _extractive_summary(previous: str, turns: Sequence[TurnRecord], cuts: Cuts) -> str:
    """The summary without a model: users' plain statements, or else their fullest clause, dated. Old lines go first."""
    said = [
        (turn, found.text)
        for turn in turns
        for found in statements_in(turn)
        if turn.id not in cuts.left or wording(found.text) in wording(cuts.left[turn.id])
    ]
    if not said:
        whole = (turn for turn in turns if turn.can_state_facts and turn.id not in cuts.left)
        spoken = [(turn, clause.text) for turn in whole for clause in clauses(turn.text)]
        said = sorted(spoken, key=lambda pair: len(set(terms(pair[1]))))[-1:]
    quoted = [excerpt(f"{turn.timestamp.date()} {turn.name or 'User'}: {text}", MAX_LINE_CHARS) for turn, text in said]
    lines = list(dict.fromkeys([*previous.splitlines(), *quoted]))
    while len("\n".join(lines)) > MAX_SUMMARY_CHARS:
        del lines[0]
    return "\n".join(lines)


def extractive_vector(text: str, previous: SummaryRecord | None, said: Mapping[str, Vector]) -> Vector | None:
    """The sum of the previous version's vector and those of the sentences that the new lines quote.

    None if a line has no such sentence, or if one has gone: a vector must not tell what its text no longer does.
    """
    lines, earlier = text.splitlines(), previous.text.splitlines() if previous else []
    if lines[: len(earlier)] != earlier or (earlier and previous and not previous.passages):
        return None
    parts = [(each.end - each.start) * each.vector for each in previous.embedded] if previous else []
    for line in lines[len(earlier) :]:
        words = line.partition(": ")[2][:_LOOKED_UP_CHARS].rstrip(".")
        if not (quoted := [each for each in said if words and words in each.replace("’", "'")]):
            return None
        parts.append(len(line) * said[min(quoted, key=len)])
    return unit(np.sum(parts, axis=0)) if parts else None
