"""Having a model read a stretch of a session, and keeping the episodes whose citations hold."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from memstream.errors import Unprocessable
from memstream.memory.records import TurnRecord
from memstream.memory.values import EpisodeLine, Subject
from memstream.models.base import LanguageModel, PromptTooLong
from memstream.stages.summaries.episodes_prompt import Episodes, episodes_prompt
from memstream.stages.summaries.summarizer_cuts import Cuts
from memstream.telemetry import metrics
from memstream.text.passages import PASSAGE_CHARS, excerpt, opening

EARLIER_TURNS = 2  # enough to read "ok B"
MAX_EPISODES = 40  # of one call
MAX_TITLE_CHARS = 80


class Written(NamedTuple):
    subjects: list[Subject]
    lines: dict[str, EpisodeLine]  # by text


async def write_episodes(
    earlier: Sequence[TurnRecord], turns: Sequence[TurnRecord], cuts: Cuts, model: LanguageModel
) -> Written:
    """The model is told what was cut, since a later message may rephrase it."""
    written, before = Written([], {}), cuts.applied_to(earlier)
    outdated = [said for own in cuts.outdated.values() for said in own]
    parts = deque(filter(None, [cuts.applied_to(turns)]))
    while parts:
        part = parts.popleft()
        try:
            _add(written, await model.ask(episodes_prompt(before, part, outdated)), part)
            before = [*before, *part][-EARLIER_TURNS:]
        except Unprocessable as error:
            if isinstance(error, PromptTooLong) and len(part) > 1:
                parts.extendleft([part[len(part) // 2 :], part[: len(part) // 2]])
            elif before:  # the model may have refused one of those, which must not fail these turns
                before = []
                parts.appendleft(part)
            else:
                raise
    return written


def _add(written: Written, reply: Episodes, turns: Sequence[TurnRecord]) -> None:
    lines = [(notes, line) for notes in reply.subjects for line in notes.episodes]
    for notes, line in lines[:MAX_EPISODES]:
        cited = [turns[n - 1] for n in sorted(set(line.sources)) if 0 < n <= len(turns)]
        if not cited or not (text := excerpt(" ".join(line.text.split()), PASSAGE_CHARS)):
            metrics.count_refusal("unfounded_episode")
            continue
        subject = Subject(
            title=opening(" ".join(notes.title.split()) or text, MAX_TITLE_CHARS), is_ongoing=notes.ongoing
        )
        if subject not in written.subjects:
            written.subjects.append(subject)
        is_not_theirs = line.type in ("goal", "decided") and all(turn.role != "user" for turn in cited)
        written.lines[text] = EpisodeLine(
            type="suggested" if is_not_theirs else line.type,
            subject=written.subjects.index(subject),
            sources=tuple(turn.sources[0] for turn in cited),
            timestamp=max(turn.timestamp for turn in cited),
        )
