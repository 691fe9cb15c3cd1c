"""The parts of retrieval that can be switched on and off, as signals for the ranker. Pure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.memory.graph import MAX_EDGES_WALKED, NEAR_IN_MEANING, Edge
from memstream.memory.records import Vector
from memstream.retrieval.question import Question
from memstream.retrieval.view import View
from memstream.retrieval.working_set import KINDS

HOPS = 2
TRIPLES = 10  # the nearest to the query
LINKED_FROM = 3  # the best facts

Rows = dict[str, NDArray[Any]]


def graph_signals(view: View, question: Question, vector: Vector) -> Rows:
    """From the entities that the query names outward, and from the query as a whole to whole triples."""
    memory = view.memory
    graph, near, alike = memory.graph, _zeros(view), _zeros(view)
    for number, hop in graph.walk(graph.mentioned(question.text), HOPS, view.holds, MAX_EDGES_WALKED).items():
        row = _row(view, graph.edges[number])
        near[row] = max(near[row], 1 / hop)
    if memory.triple_edges:
        cosines = memory.triples.values @ vector
        for best in np.argsort(-cosines)[:TRIPLES]:
            if view.holds(edge := graph.edges[memory.triple_edges[best]]):
                alike[_row(view, edge)] = max(alike[_row(view, edge)], cosines[best])
    return {"graph_near_entity": near, "graph_triple": alike}


def link_signals(view: View, best: Sequence[int]) -> Rows:
    """The facts that share an entity with the best ones, or are near them in meaning."""
    memory, linked = view.memory, _zeros(view)
    seeds = [row for row in best if memory.items[row].kind == "fact"][:LINKED_FROM]
    if seeds:
        facts = np.flatnonzero(memory["kind"] == KINDS.index("fact"))
        linked[facts[(memory.lead(facts) @ memory.lead(seeds).T).max(axis=1) >= NEAR_IN_MEANING]] = 1
    sharing = (view.held_row(id) for row in seeds for id in memory.graph.shared(memory.items[row].id, view.holds))
    linked[[row for row in sharing if row is not None] + seeds] = 1  # or what a fact lifts could overtake it
    return {"linked": linked}


def level_signals(view: View, question: Question) -> Rows:
    """A broad question is for summaries and insights; one that names no time, for the overview above all."""
    memory, overview = view.memory, _zeros(view)
    overview[memory.overview_rows] = not question.days
    higher = np.isin(memory["kind"], [KINDS.index("summary"), KINDS.index("reflection")])
    return {"broad_and_summary": higher.astype(np.float32), "broad_and_overview": overview}


def _row(view: View, edge: Edge) -> int:
    return view.memory.version_rows[edge.memory_id][edge.version]


def _zeros(view: View) -> Vector:
    return np.zeros(len(view.memory.items), np.float32)
