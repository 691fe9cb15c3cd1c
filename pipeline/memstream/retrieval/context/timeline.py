"""For a question over many turns: a short line of each, and a note if some did not fit. Pure.

The block prints turns by date, so they read as a timeline.
"""

from collections.abc import Sequence

from memstream.retrieval.cache.working_set import NONE
from memstream.retrieval.context.builder import Builder
from memstream.retrieval.context.episodes import add_episodes_of
from memstream.retrieval.context.extracts import Extracts, Source, best_parts
from memstream.retrieval.context.lines import Printer
from memstream.retrieval.ranking.ranker import Ranked, Ranking
from memstream.retrieval.ranking.signals import RELATED
from memstream.text.context_block import CUT

_FEW = 3  # results; a list has more
_CLOSENESS = 2.0
_READ_CHARS, _LINE_CHARS = 1000, 200  # of each turn
_EQUAL = 0.25  # of the relevance of the last of the first few, from which a result that is left out cuts the list
_WHY = "The request is about many turns, and this is one of them."
_WHY_REPLY = "The request asks for a summary, and this answers one of its turns."


def may_count(ranking: Ranking) -> bool:
    """True if a count or a list is asked for, and some result may be one of its items."""
    question, signals, *_ = ranking.searches[0]
    rows = [result.row for result in ranking.results]
    return question.asks_many and signals.match is not None and bool((signals.match.closeness[rows] >= RELATED).any())


def timeline_rows(ranking: Ranking, cut_off: float) -> list[int]:
    """The turns to list, best first. There are none unless the request is over many."""
    question, signals, *_ = ranking.searches[0]
    memory, in_period = ranking.view.memory, signals.rows.get("said_in_period")
    is_recap = in_period is not None and question.asks_past and all(in_period[r.row] for r in ranking.results[:_FEW])
    if not (question.asks_many or question.is_broad or is_recap) or not signals.match:
        return []
    said = memory["in_dialogue"] & (memory["by_user"] | question.asks_assistant)
    results = [result for result in ranking.results if said[result.row]]
    if in_period is not None and is_recap:
        rows = [result.row for result in results if in_period[result.row]]
    elif question.asks_many:  # one missing item makes a count wrong, and people tell of a concert without that word
        rows = [result.row for result in results]
    else:
        is_near = signals.match.closeness >= RELATED
        rows = [result.row for result in results if result.relevance >= cut_off or is_near[result.row]]
    return rows if len(rows) >= _FEW else []


def stands_beside(ranking: Ranking, rows: Sequence[int], result: Ranked, is_best: bool) -> bool:
    """Whether a result keeps a line beside this list. A summary that no model wrote would only repeat its items."""
    memory = ranking.view.memory
    if (kind := memory.items[result.row].kind) == "turn":
        return is_best and result.row not in rows
    return kind != "summary" or not ranking.searches[0].question.asks_many or bool(memory.episodes.of(result.row))


def add_timeline(builder: Builder, printer: Printer, ranking: Ranking, rows: Sequence[int]) -> None:
    search, view = ranking.searches[0], ranking.view
    assert search.signals.match
    extracts, relevance = Extracts(builder, printer, ranking, search), {r.row: r.relevance for r in ranking.results}

    def source(row: int, relevance: float, why: str) -> Source:
        parts = best_parts(view.memory, search.signals, [row], _READ_CHARS)
        return Source(parts, relevance, why, _CLOSENESS, _LINE_CHARS)

    builder.reserve(note_tokens := builder.count(CUT.format(len(rows)) + "\n"))
    within = builder.share(0.6 if search.question.is_broad and not search.question.asks_many else 1)
    listed = next(
        (n for n, row in enumerate(rows) if not extracts.open(source(row, relevance[row], _WHY), within)), len(rows)
    )
    least, closeness = _EQUAL * relevance[rows[_FEW - 1]], search.signals.match.closeness
    if cut := sum(relevance[row] >= least or closeness[row] >= RELATED for row in rows[listed:]):
        builder.note = CUT.format(cut)
    else:
        builder.used -= note_tokens
    summarized = rows[:listed] if search.question.is_broad else []
    add_episodes_of(builder, printer, ranking, {view.sources(row)[0]: relevance[row] for row in summarized})
    for row in summarized:
        reply = int(view.memory["after"][row])
        if reply != NONE and reply not in rows and view.allowed[reply] and view.memory["in_dialogue"][reply]:
            extracts.offer(source(reply, relevance[row], _WHY_REPLY))
    extracts.finish()
