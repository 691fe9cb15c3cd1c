"""The whole pipeline.

    turns → indexer → commands → committer → store, changes
    backfill → backfill → commands
    changes → extractor → candidates → resolver → commands
    changes → summarizer → commands
    changes → reflector → commands
    (a timer) → sweeper → commands

Each stage is a consumer group of its own, so none can hold up another.
"""

from typing import Any

from memstream.log.dispatch import Linger
from memstream.log.topics import BACKFILL, CANDIDATES, CHANGES, COMMANDS, TURNS
from memstream.stages import transcript
from memstream.stages.base import Stage, read_dialogue_turn
from memstream.stages.commit import committer
from memstream.stages.facts import extractor, resolver
from memstream.stages.summaries import reflector, summarizer
from memstream.stages.turns import backfill, indexer

_STAGES: list[Stage[Any]] = [
    Stage(
        "indexer", TURNS, indexer.read, indexer.lane, indexer.fits, indexer.index, indexer.affected_turns, submits=False
    ),
    Stage(
        "committer",
        COMMANDS,
        committer.read,
        committer.lane,
        committer.fits,
        committer.commit,
        committer.affected_turns,
        is_barrier=committer.is_barrier,
        submits=False,
    ),
    Stage(
        "extractor",
        CHANGES,
        read_dialogue_turn,
        extractor.lane,
        transcript.fits,
        extractor.extract,
        extractor.affected_turns,
        linger=extractor.linger,
        is_urgent=extractor.is_urgent,
        submits=False,
    ),
    Stage(
        "resolver", CANDIDATES, resolver.read, resolver.lane, resolver.fits, resolver.resolve, resolver.affected_turns
    ),
    Stage(
        "summarizer",
        CHANGES,
        summarizer.read,
        summarizer.lane,
        summarizer.fits,
        summarizer.summarize,
        summarizer.affected_turns,
        linger=lambda settings: Linger(summarizer.TURNS_PER_REFRESH, settings.summary_delay),
        is_urgent=summarizer.invalidates_a_summary,
    ),
    Stage(
        "reflector",
        CHANGES,
        reflector.read,
        reflector.lane,
        reflector.fits,
        reflector.reflect,
        summarizer.affected_turns,
        linger=lambda settings: Linger(reflector.CHANGES_PER_CHECK, settings.summary_delay),
        is_urgent=reflector.is_urgent,
    ),
    Stage("backfill", BACKFILL, backfill.read, backfill.lane, backfill.fits, backfill.backfill, indexer.affected_turns),
]
STAGES: dict[str, Stage[Any]] = {stage.name: stage for stage in _STAGES}
SWEEPER = "sweeper"
EVERYTHING = (*STAGES, SWEEPER)
