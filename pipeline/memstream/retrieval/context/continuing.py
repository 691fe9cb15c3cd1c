"""For a request that carries on earlier work: extracts of the conversations that it most likely continues. Pure."""

import numpy as np

from memstream.memory.values import Vector
from memstream.retrieval.cache.rows import Numbers
from memstream.retrieval.context.builder import Builder
from memstream.retrieval.context.episodes import MIN_CONVERSATION_CHANCE, add_episodes
from memstream.retrieval.context.extracts import Extracts, Source, best_parts
from memstream.retrieval.context.lines import Printer
from memstream.retrieval.ranking.ranker import Ranking

TOKENS_PER_CONVERSATION = 150  # the budget holds at most one conversation for each of these
READ_PER_TOKEN = 9  # the characters that the extracts are chosen from
_OPENING_SHARE = 0.45  # of the budget, for the first sentence of each conversation

_WHY = "It is from one of the conversations that the request most likely continues."


def conversation_chances(ranking: Ranking) -> Vector:
    """That the request continues each conversation. It is 0 for one of which the filters show no turn."""
    matches = [(search.weight, search.signals.match) for search in ranking.searches if search.signals.match]
    chances = np.sum([weight * np.exp(match.conversations.log_chances()) for weight, match in matches], axis=0)
    chances *= np.bincount(_conversation_of_row(ranking), minlength=len(chances)) > 0
    return np.asarray(chances / (chances.sum() or 1))


def add_conversations(builder: Builder, printer: Printer, ranking: Ranking, chances: Vector) -> None:
    """Their episodes, if a model wrote any, and then extracts of what those leave out."""
    add_episodes(builder, printer, ranking, chances)
    sources = _sources(ranking, chances, builder.max_tokens - builder.used)
    extracts, within = Extracts(builder, printer, ranking, ranking.searches[0]), builder.share(_OPENING_SHARE)
    for source in sources:
        extracts.open(source, within if source is not sources[0] else None)
    extracts.finish()


def _conversation_of_row(ranking: Ranking) -> Numbers:
    view, match = ranking.view, ranking.searches[0].signals.match
    assert match
    return np.where(view.allowed & view.memory["in_dialogue"], match.conversations.of_row, 0)


def _sources(ranking: Ranking, chances: Vector, room: int) -> list[Source]:
    """The likeliest first, each with as much text as its chance warrants."""
    view, main, of_row = ranking.view, ranking.searches[0], _conversation_of_row(ranking)
    of_row[list(view.revised_turns)] = 0  # what still holds of these is in their episodes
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
        if (chance := chances[number]) >= MIN_CONVERSATION_CHANCE
    ]
