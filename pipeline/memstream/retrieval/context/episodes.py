"""Filling a context with the episodes that a model wrote, and with a project's state. Pure.

An episode that a later one has replaced gets no line, unless it is a result for a question about the past.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from memstream.memory.erasure.cuts import overlaps
from memstream.memory.ledger.episodes import Episode, is_project, state_of
from memstream.memory.values import Vector
from memstream.retrieval.context.builder import Builder
from memstream.retrieval.context.lines import Line, Printer
from memstream.retrieval.projects import episodes, filed_episodes
from memstream.retrieval.ranking.ranker import Ranked, Ranking

MIN_CONVERSATION_CHANCE, MIN_PROJECT_CHANCE = 0.001, 0.4
STATE_SHARE, EPISODES_SHARE = 0.35, 0.9  # of what is left of the budget
_MATCH = 0.3  # what an episode's match with the request counts for, against the log of its conversation's chance
_FURTHER = 1.5  # the power of its place in its conversation, so that the likeliest leaves room for the others
_MISSES_TO_STOP = 4

_WHY_STATE = "It is part of the state of the project that the request most likely continues."
_WHY = "It is an episode of one of the conversations that the request most likely continues."
_WHY_LISTED = "The request asks for a summary, and this is an episode of one of its turns."


def add_state(builder: Builder, printer: Printer, ranking: Ranking, chances: Vector) -> None:
    """Of the likeliest project. `chances` has that of each conversation."""
    projects = [own for own in filed_episodes(ranking.view).values() if is_project(own)]
    likelihoods = [chances[list(set(_conversations(ranking, own)))].sum() for own in projects]
    if not projects or (chance := float(max(likelihoods))) < MIN_PROJECT_CHANCE:
        return
    state = state_of(projects[int(np.argmax(likelihoods))])
    ends = [*state.goal[-1:], *state.next_step[-1:]]
    rest = _best_first(ranking, [*state.goal, *state.decisions, *state.plan, *state.next_step], chances)
    lines = (printer.episode_line(each, "project") for each in [*ends, *(each for each, _ in rest)])
    _add(builder, (replace(line, relevance=round(chance, 4), why=_WHY_STATE) for line in lines), STATE_SHARE)


def add_episodes(builder: Builder, printer: Printer, ranking: Ranking, chances: Vector) -> None:
    lines = (
        replace(printer.episode_line(each), relevance=round(chance, 4), why=_WHY)
        for each, chance in _best_first(ranking, episodes(ranking.view), chances)
        if chance >= MIN_CONVERSATION_CHANCE
    )
    _add(builder, lines, EPISODES_SHARE)


def add_episodes_of(builder: Builder, printer: Printer, ranking: Ranking, relevance: Mapping[str, float]) -> None:
    """Those that cite these turns, which are given by event id."""
    rated = [(max(relevance.get(id, -1) for id in each.sources), each) for each in episodes(ranking.view)]
    best_first = sorted((pair for pair in rated if pair[0] >= 0), key=lambda pair: -pair[0])
    lines = (replace(printer.episode_line(each), relevance=own, why=_WHY_LISTED) for own, each in best_first)
    _add(builder, lines, EPISODES_SHARE)


def matching_episodes(printer: Printer, ranking: Ranking, result: Ranked) -> list[Line]:
    """The lines for a result that is a summary with episodes."""
    view, spans = ranking.view, [span for part in ranking.spans(result) for span in part]
    hidden: Collection[str] = () if ranking.searches[result.part].question.asks_past else view.superseded
    own = (each for each in view.memory.episodes.of(result.row) if not spans or overlaps(each.span, spans))
    return [printer.episode_line(each, result=result) for each in own if each.key not in hidden]


def _add(builder: Builder, lines: Iterable[Line], share: float) -> None:
    within, misses = builder.share(share), 0
    for line in lines:
        if (misses := misses + (not builder.add(line, within))) == _MISSES_TO_STOP:
            break


def _conversations(ranking: Ranking, own: Iterable[Episode]) -> list[int]:
    match, turn_rows = ranking.searches[0].signals.match, ranking.view.memory.turn_rows
    assert match
    rows = (turn_rows.get(each.sources[-1]) for each in own)
    return [0 if row is None else match.conversations.of_row[row] for row in rows]


def _best_first(ranking: Ranking, own: Sequence[Episode], chances: Vector) -> Iterator[tuple[Episode, float]]:
    """Each with the chance of its conversation."""
    conversations = np.array(_conversations(ranking, own), int)
    likely, matches = chances[conversations], ranking.searches[0].signals.passages[[each.passage for each in own]]
    order, better = np.lexsort((-matches, conversations)), np.empty(len(own))
    better[order] = np.arange(len(own)) - np.searchsorted(conversations[order], conversations[order])
    scores = np.log(likely + 1e-9) + _MATCH * matches - _FURTHER * np.log1p(better)
    for place in np.argsort(-scores, kind="stable").tolist():
        yield own[place], float(likely[place])
