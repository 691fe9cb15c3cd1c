"""Why a result was returned, in sentences. Pure.

A signal's share alone can mislead: it is relative to the user's other rows, and a row can borrow it from another. So a
reason is given only where its share is positive and what it says has been checked against the result itself.
"""

import re
from collections.abc import Iterator, Mapping

from memstream.memory.records import searched_text
from memstream.retrieval.cache.working_set import NONE, WorkingSet
from memstream.retrieval.question import Question
from memstream.retrieval.ranking.ranker import Ranked, Ranking
from memstream.retrieval.ranking.signals import CLOSE, RELATED, Signals
from memstream.text.terms import query_terms

MAX_WORDS = 8
_MIN_SHARE = 0.2
_WORD = re.compile(r"\w+")

# Binary signals. Each sentence is true of any row that has the signal.
_SIGNAL_REASONS = {
    "speaker_named": "The request names its speaker.",
    "said_in_period": "It was said in the period that the request names.",
    "speaks_of_period": "It speaks of the period that the request names.",
    "when_and_has_time": "The request asks for a time, and it has a word for one.",
    "how_many_and_has_number": "The request asks for an amount, and it has a number.",
    "who_or_where_and_has_name": "The request may ask for a name, and it has a capitalized word.",
    "asked_of_assistant": "The request is about what the assistant or a tool said, and it is not the user's.",
    "broad_and_summary": "The request is broad, and it sums up.",
    "broad_and_overview": "The request is broad, and it covers several sessions.",
    "graph_near_entity": "It is connected to a person or thing that the request names.",
    "linked": "It is one of the best facts, or linked to one.",
    "reranker": "The reranker preferred it to at least one other result.",
}
_ADJUSTMENT_REASONS = {
    "outdated": "It was moved down, because something that it says has since been changed or retracted.",
    "already_cited": "It was moved down, because a better result comes from the same turn.",
    "said_again": "It changed places with a near-identical statement, so that the later one comes first.",
    "planned": "It takes turns with the results for other parts of the request.",
    "merged": "It was placed by relevance among the results for other parts of the conversation.",
}


def reasons(ranking: Ranking, result: Ranked) -> list[str]:
    question, signals, *_ = ranking.searches[result.part]
    found = ["It was found for another part of the request or conversation than the main one."] if result.part else []
    if result.matched_row != result.row:
        found.append("It holds in place of an earlier statement that matched the request.")
    else:
        found += _match_reasons(ranking.view.memory, question, signals, result.row, ranking.explain(result))
    if not found:
        found.append("Nothing in it matches the request well.")
    return [*found, *([_ADJUSTMENT_REASONS[result.adjustment]] if result.adjustment else [])]


def _match_reasons(
    memory: WorkingSet, question: Question, signals: Signals, row: int, shares: Mapping[str, float]
) -> Iterator[str]:
    if not (match := signals.match):
        return
    if match.closeness[row] >= RELATED:
        yield f"Its meaning is {'close' if match.closeness[row] >= CLOSE else 'related'} to the request's."
    if words := _shared_words(memory, question, row):
        yield f"It has these words of the request, or forms of them: {', '.join(words)}."
    own = memory.statement_rows.values == row
    if (
        shares.get("request_and_lasting", 0) > 0
        and ((match.lasting[own] > 0) & (match.statements[own] >= RELATED)).any()
    ):
        yield "It reads as a lasting taste or constraint, and the request as one for help."
    anchor = int(memory["anchor"][row])
    for side, signal in (("before", "meaning_before"), ("after", "meaning_of_reply")) if anchor != NONE else ():
        neighbour = int(memory[side][anchor])
        is_close = (
            neighbour != NONE
            and match.visible[anchor]
            and match.visible[neighbour]
            and match.closeness[neighbour] >= CLOSE
        )
        if is_close and shares.get(signal, 0) > 0:
            yield f"The turn {side} {'it' if anchor == row else 'its source'} is close in meaning to the request."
    yield from (sentence for name, sentence in _SIGNAL_REASONS.items() if shares.get(name, 0) >= _MIN_SHARE)


def _shared_words(memory: WorkingSet, question: Question, row: int) -> list[str]:
    """The query's words that occur in the row's text. The index would not do: a fact has extra keywords there."""
    item = memory.items[row]
    own = {term for word in query_terms(searched_text(item.text, item.tool_text)[:20_000]) for term in word}
    asked = own.intersection(term for word in question.terms for term in word)
    words = dict.fromkeys(_WORD.findall(question.text)) if asked else {}
    shared = [word for word in words if (forms := query_terms(word)) and all(map(asked.intersection, forms))]
    return shared[:MAX_WORDS]
