"""The whole pipeline.

    turns → indexer → commands → committer → store, changes
    changes → extractor → candidates → resolver → commands
    changes → summarizer → commands

Each stage is a consumer group of its own, so none can hold up another.
"""

from typing import Any

from memstream.log.topics import CANDIDATES, CHANGES, COMMANDS, TURNS
from memstream.stages import committer, extractor, indexer, resolver, summarizer, transcript
from memstream.stages.base import Stage, read_dialogue_turn

_STAGES: list[Stage[Any]] = [
    Stage("indexer", TURNS, indexer.read, indexer.lane, indexer.fits, indexer.index, indexer.casualty),
    Stage("committer", COMMANDS, committer.read, committer.lane, committer.fits, committer.commit, committer.casualty),
    Stage(
        "extractor", CHANGES, read_dialogue_turn, extractor.lane, transcript.fits, extractor.extract, extractor.casualty
    ),
    Stage("resolver", CANDIDATES, resolver.read, resolver.lane, resolver.fits, resolver.resolve, resolver.casualty),
    Stage(
        "summarizer",
        CHANGES,
        read_dialogue_turn,
        summarizer.lane,
        transcript.fits,
        summarizer.summarize,
        summarizer.casualty,
        lingers_for=summarizer.TURNS_PER_REFRESH,
    ),
]
STAGES: dict[str, Stage[Any]] = {stage.name: stage for stage in _STAGES}
