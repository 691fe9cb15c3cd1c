"""For a request that carries on earlier work: extracts of the conversations that it most likely continues. Pure."""

from collections.abc import Sequence

import numpy as np

from memstream.retrieval.context.builder import Builder
from memstream.retrieval.context.extracts import Extracts, Source, best_parts
from memstream.retrieval.context.lines import Printer
from memstream.retrieval.ranking.ranker import Ranking

MIN_CHANCE = 0.001
TOKENS_PER_CONVERSATION = 150  # the budget holds at most one conversation for each of these
READ_PER_TOKEN = 9  # the characters that the extracts are chosen from
_OPENING_SHARE = 0.45  # of the budget, for the first sentence of each conversation

_WHY = "It is from one of the conversations that the request most likely continues."


def continued_conversations(ranking: Ranking, builder: Builder) -> list[Source]:
    """The likeliest first, each with as much text as its chance warrants."""
    view, main = ranking.view, ranking.searches[0]
    matches = [(search.weight, search.signals.match) for search in ranking.searches if search.signals.match]
    of_row = matches[0][1].conversations.of_row * (view.allowed & view.memory["in_dialogue"])
    chances = sum(weight * np.exp(match.conversations.log_chances()) for weight, match in matches)
    chances = chances * (np.bincount(of_row, minlength=len(chances)) > 0)
    if not chances.any():
        return []
    chances, room = chances / chances.sum(), builder.max_tokens - builder.used
    likeliest = np.argsort(-chances, kind="stable")[: -(-room // TOKENS_PER_CONVERSATION)].tolist()
    return [
        Source(
            best_parts(
                view.memory, main.signals, np.flatnonzero(of_row == number), int(READ_PER_TOKEN * room * chance)
            ),
            round(float(chance), 4),
            _WHY,
        )
        for number in likeliest
        if (chance := chances[number]) >= MIN_CHANCE
    ]


def add_conversations(builder: Builder, printer: Printer, ranking: Ranking, sources: Sequence[Source]) -> None:
    extracts, within = Extracts(builder, printer, ranking, ranking.searches[0]), builder.share(_OPENING_SHARE)
    for source in sources:
        extracts.open(source, within if source is not sources[0] else None)
    extracts.finish()
