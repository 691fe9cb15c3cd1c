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
from memstream.stages import backfill, committer, extractor, indexer, reflector, resolver, summarizer, transcript
from memstream.stages.base import Stage, read_dialogue_turn

_STAGES: list[Stage[Any]] = [
    Stage("indexer", TURNS, indexer.read, indexer.lane, indexer.fits, indexer.index, indexer.casualty, submits=False),
    Stage(
        "committer",
        COMMANDS,
        committer.read,
        committer.lane,
        committer.fits,
        committer.commit,
        committer.casualty,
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
        extractor.casualty,
        linger=extractor.linger,
        is_urgent=extractor.is_urgent,
        submits=False,
    ),
    Stage("resolver", CANDIDATES, resolver.read, resolver.lane, resolver.fits, resolver.resolve, resolver.casualty),
    Stage(
        "summarizer",
        CHANGES,
        summarizer.read,
        summarizer.lane,
        summarizer.fits,
        summarizer.summarize,
        summarizer.casualty,
        linger=lambda settings: Linger(summarizer.TURNS_PER_REFRESH, settings.summary_delay),
        is_urgent=summarizer.spoils_a_summary,
    ),
    Stage(
        "reflector",
        CHANGES,
        reflector.read,
        reflector.lane,
        reflector.fits,
        reflector.reflect,
        summarizer.casualty,
        linger=lambda settings: Linger(reflector.CHANGES_PER_LOOK, settings.summary_delay),
        is_urgent=reflector.is_urgent,
    ),
    Stage("backfill", BACKFILL, backfill.read, backfill.lane, backfill.fits, backfill.backfill, indexer.casualty),
]
STAGES: dict[str, Stage[Any]] = {stage.name: stage for stage in _STAGES}
SWEEPER = "sweeper"
EVERYTHING = (*STAGES, SWEEPER)
