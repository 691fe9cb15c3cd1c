"""The words and the vector of a session's summary without a model. Pure."""

from collections.abc import Mapping, Sequence

import numpy as np

from memstream.memory.records import SummaryRecord, TurnRecord
from memstream.memory.values import Vector
from memstream.models.base import unit
from memstream.stages.facts.extraction.candidates import statements_in
from memstream.stages.summaries.summarizer_cuts import Cuts
from memstream.text.english.clauses import clauses
from memstream.text.passages import PASSAGE_CHARS, excerpt
from memstream.text.terms import terms, wording

MAX_SUMMARY_CHARS = PASSAGE_CHARS  # one passage, so that a version can replace the last one in the index
MAX_LINE_CHARS = 200
_LOOKED_UP_CHARS = 60  # of a line, whose middle may be left out


def extractive_summary(previous: str, turns: Sequence[TurnRecord], cuts: Cuts) -> str:
    """The summary with users' plain statements, or else their fullest clause, dated. Old lines go first."""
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
