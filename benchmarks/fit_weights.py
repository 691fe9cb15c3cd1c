"""Fit the ranker's weights and its relevance, and report on users and on folders that were held out.

    PYTHONPATH=deploy/local python benchmarks/fit_weights.py DIR... [--emphasis NUMBER...] [--write]

One set of weights is fitted to all the folders together, on turns alone. Relevance is also fitted on small samples of
each user's turns, since most users have said little, and on requests that no memory bears on.
"""

import argparse
import asyncio
import hashlib
import json
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from context import BUDGETS, OFF_TOPIC, SHORT_REQUESTS, read_requests
from fitting import Cases, fit, fit_logistic, fit_softmax, refine, without
from memstream.api.schema import MAX_RESULTS
from memstream.api.service.base import open_service
from memstream.evaluation.dataset import load
from memstream.evaluation.run import ingest
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.records import INDEX_VERSION, Record, TurnRecord, only
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference, reference_of
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.context.packing import pack, pack_profile
from memstream.retrieval.question import Question, read_question, with_meaning
from memstream.retrieval.ranking import ranker as ranking
from memstream.retrieval.ranking.relevance import query_features, row_features, subject_features
from memstream.retrieval.ranking.signals import Match, Signals, measure
from memstream.retrieval.ranking.weights import CONVERSATION, RELEVANCE, WEIGHTS
from memstream.retrieval.view import Filters, View
from memstream.runtime.node import run_node
from memstream.settings import Settings
from memstream.text.terms import terms
from memstream.text.tokens import estimate_tokens

WEIGHTS_FILE = Path(ranking.__file__).with_name("weights.json")
INGESTED = Path.home() / ".cache" / "memstream" / f"ingested-{INDEX_VERSION}"
FOLDS = 5
SHORT = "short requests"  # no gold turns; they teach that a few words can have a subject
SAMPLE_SIZES = (3, 10, 30, 100, 300, 1000)
SAMPLED_QUESTIONS = 150  # per folder
SESSIONS = 12  # of those that a context cites, only the first count
RATED = 60  # results of each question that relevance is fitted on
BINS = (0, 0.01, 0.03, 0.1, 0.3, 0.6, 1.01)

Weights = dict[str, Any]


@dataclass
class Example:
    folder: str
    category: str
    evidence: set[str]  # empty for a request that nothing bears on
    needed: Sequence[str]  # if there is any, `evidence` stands for whole sessions
    fold: int
    weight: float  # a small data set counts for more than its share of the questions, but not as much as a large one
    question: Question
    vector: Vector
    reference: Reference
    turns: WorkingSet
    everything: WorkingSet | None  # with its facts and summaries; None for a sample

    def __post_init__(self) -> None:
        # With these turns' names.
        question = read_question(self.question.query, self.turns.names, self.question.now)
        self.question = with_meaning(question, self.vector, self.reference)
        self.filters = Filters(question.now, as_of=question.now if self.needed else None, overview=False)
        masked = View(self.turns, self.filters).masked()
        self.signals: Signals = measure(self.turns, self.question, self.vector, self.reference, masked)
        assert self.signals.match
        self.match: Match = self.signals.match
        self.gold = [self.turns.turn_rows[event_id] for event_id in sorted(self.evidence & self.turns.turn_rows.keys())]

    def turn_case(self) -> tuple[dict[str, Vector], list[int], float]:
        """Where whole sessions are needed, users' turns are ranked, and those with most needed words are gold."""
        rows, gold = np.flatnonzero(self.match.visible & (self.turns["by_user"] | (not self.needed))), self.gold
        if self.needed:
            wanted, postings, sessions = set(terms(" ".join(self.needed))), self.turns.postings, self.turns["session"]

            def tells(row: int) -> float:
                text = self.turns.items[row].text
                shared = (len(postings[term]) ** -0.5 for term in wanted & set(terms(text)) if term in postings)
                return float(sum(shared) / (len(text) + 400) ** 0.5)

            gold = [max(rows[sessions[rows] == sessions[row]], key=tells) for row in gold]
        return (
            {name: x[rows] for name, x in self.signals.rows.items()},
            np.searchsorted(rows, gold).tolist(),
            self.weight,
        )

    def conversation_case(self) -> tuple[Mapping[str, Vector], list[int], float]:
        found = self.match.conversations
        return found.signals, (found.of_row[self.gold] - 1).tolist(), self.weight


async def read_folder(folder: Path, emphasis: float) -> list[Example]:
    data = INGESTED / hashlib.sha256((folder / "turns.jsonl").read_bytes()).hexdigest()[:16]
    async with run_node(Settings(data=data, summary_delay=1)) as node, open_service(node) as service:
        await ingest(service, (turns := load(folder).turns))
        users = sorted({str(turn.user_id) for turn in turns})
        records = {id: await node.store.find([Tags(owner_of(DEFAULT_TENANT, id)).memory()]) for id in users}
        return await examples(folder, emphasis, records, node.embedder.embed_query, await reference_of(node.embedder))


async def examples(
    folder: Path,
    emphasis: float,
    records: Mapping[str, Sequence[Record]],
    embed: Callable[[str], Awaitable[Vector]],
    reference: Reference,
) -> list[Example]:
    requests, chance, found = read_requests(folder), random.Random(0), []
    for number, (user_id, own) in enumerate(records.items()):
        turns, fold = only(TurnRecord, own), number % FOLDS
        memories = WorkingSet(turns), WorkingSet(own)
        real = [(q.query, q.category, set(q.evidence), q.needed, q.asked_at) for q in requests if q.user_id == user_id]
        # Each fold has written requests of its own, so that those are held out too.
        written = OFF_TOPIC | {SHORT: SHORT_REQUESTS}
        idle = [(q, kind, set[str](), list[str](), None) for kind, own in written.items() for q in own[fold::FOLDS]]
        for query, category, evidence, needed, asked_at in [*real, *idle]:
            question = read_question(query, memories[0].names, asked_at or turns[-1].timestamp)
            weight, vector = emphasis * len(requests) ** -0.6, await embed(question.text)
            about = (folder.name, category, evidence, needed, fold, weight, question, vector, reference)
            found.append(whole := Example(*about, *memories))
            is_sampled = chance.random() < SAMPLED_QUESTIONS / len(requests) and not needed
            if is_sampled if evidence else category == "other subjects":
                found.append(Example(*about, _sample(turns, whole, chance), None))
    return found


def _sample(turns: list[TurnRecord], asked: Example, chance: random.Random) -> WorkingSet:
    """A sample of one gold turn and some others, which half the time are all on other subjects (a lone mention)."""
    match = asked.match
    others = [turns[row] for row in np.argsort(match.closeness)]
    others = others[: int(len(others) * 0.85)] if asked.evidence and chance.random() < 0.5 else others
    size = min(chance.choice(SAMPLE_SIZES), len(others))
    gold = chance.sample(sorted(asked.evidence), min(len(asked.evidence), 1))
    kept = {*gold} | {turn.sources[0] for turn in chance.sample(others, size)}
    return WorkingSet(turn for turn in turns if turn.sources[0] in kept)


class Fitter:
    """The signal for a continued conversation is measured with today's weights, so a change in those takes two runs."""

    def __init__(self, asked: Sequence[Example], by_hand: dict[str, float]) -> None:
        self._asked, self._by_hand = asked, by_hand
        self._real = [each for each in asked if each.evidence and each.everything]
        self._turns = Cases.of([each.turn_case() for each in self._real], WEIGHTS, by_hand)
        self._continuing = [each for each in self._real if each.needed]

    def weights(self, is_kept: Callable[[Example], bool]) -> Weights:
        fitted = _named(self._turns, fit(self._turns.only(np.array(list(map(is_kept, self._real))))))
        conversation = dict(CONVERSATION)
        if continuing := [each.conversation_case() for each in self._continuing if is_kept(each)]:
            conversation = _named(cases := Cases.of(continuing, CONVERSATION, {}), fit_softmax(cases)[0])
        relevance = fit_relevance(list(filter(is_kept, self._asked)), fitted | self._by_hand)
        return {"set": self._by_hand, "fitted": fitted, "conversation": conversation, "relevance": relevance}

    def report_by_folder(self) -> None:
        """A signal that only one folder calls for, such as a named speaker, can show its use only there."""
        folders, cases = np.array([each.folder for each in self._real]), self._turns
        trials = {"all": (np.ones(len(folders), bool), *fit_softmax(cases))}
        trials |= {name: (folders == name, *fit_softmax(cases.only(folders != name))) for name in np.unique(folders)}
        print(f"{'fitted without the folder':<30}", *(f"{name:>10}" for name in trials))
        recalls = (cases.only(own).recall(refine(cases.only(~own), w)).mean() for own, w, _ in [*trials.values()][1:])
        print(f"{'recall@10 of turns':<41}", *(f"{recall:10.1f}" for recall in recalls))
        for number, signal in enumerate(cases.names):
            gains = (
                (cases.smooth_recall(weights) - cases.smooth_recall(without(weights, covariance, number)))[own].mean()
                for own, weights, covariance in trials.values()
            )
            print(f"{signal:<30}", *(f"{gain:+10.2f}" for gain in gains))


def _named(cases: Cases, weights: Vector) -> dict[str, float]:
    return {name: round(float(weight), 3) for name, weight in zip(cases.names, weights, strict=True)}


def fit_relevance(asked: Sequence[Example], weights: dict[str, float]) -> Weights:
    """Fits relevance, weighting small talk, other subjects and real questions equally, in small and large memories."""
    groups = defaultdict(list)
    for each in asked:
        groups[each.folder, bool(each.evidence) or each.category, each.everything is None].append(each)
    queries, subjects, rows = [], [], []
    for group in groups.values():
        for each in group:
            match = each.match
            among = match.visible & ~match.repeats
            has_subject = bool(each.evidence) or each.category != "small talk"
            queries.append((query_features(each.question, match), has_subject, 1 / len(group)))
            if has_subject and each.category != SHORT:
                subjects.append((subject_features(each.question, match, among), bool(each.evidence), 1 / len(group)))
            if each.evidence and not each.needed:
                scores = ranking.score(each.signals, len(among), weights)
                best = np.argsort(-scores)[:RATED].tolist()
                rows.append((row_features(match, scores, best, among), np.isin(best, each.gold), each.weight))
    return {"query": fit_logistic(queries), "subject": fit_logistic(subjects), "row": fit_logistic(rows)}


def trial(each: Example, memory: WorkingSet, rated: list[tuple[float, bool]]) -> Iterator[tuple[str, float]]:
    """Yields the metrics of one search and its contexts, made as the service makes them."""
    filters, reference, view = each.filters, each.reference, View(memory, each.filters)
    signals = measure(memory, each.question, each.vector, reference, view.masked())
    ranked = ranking.rank(view, each.question, signals, reference, MAX_RESULTS)
    sources = [ranked.view.sources(result.row) for result in ranked.results[:20]]
    first = zip(ranked.results, [] if each.needed else sources[:10], strict=False)
    rated += [(result.relevance, not each.evidence.isdisjoint(own)) for result, own in first]
    if each.evidence and not each.needed:
        cited = list(dict.fromkeys(source for own in sources for source in own))
        yield "recall@10", 100 * len(each.evidence.intersection(cited[:10])) / len(each.evidence)
    for budget in BUDGETS:
        opening = pack_profile(memory, filters, reference, budget, estimate_tokens)
        block = pack([ranked], budget, estimate_tokens, opening)
        if each.needed:
            lines = sorted(block.lines, key=lambda line: line.section == "profile")
            sessions = dict.fromkeys(memory["session"][memory.turn_rows[id]] for line in lines for id in line.sources)
            gold = {memory["session"][memory.turn_rows[id]] for id in each.evidence}
            yield f"needed sessions in {budget}", 100 * len(gold.intersection([*sessions][:SESSIONS])) / len(gold)
        elif each.evidence:
            shown = each.evidence.intersection(source for line in block.lines for source in line.sources)
            yield f"gold turns in a context of {budget}", 100 * len(shown) / len(each.evidence)
            yield f"tokens in a context of {budget}", block.tokens
        elif budget == max(BUDGETS) and each.category != SHORT:
            yield f"tokens for {each.category}", block.tokens


def report(asked: Sequence[Example], by_fold: Sequence[Weights]) -> None:
    figures: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    rated: list[tuple[float, bool]] = []
    for fold, weights in enumerate(by_fold):
        with (
            patch.dict(WEIGHTS, weights["fitted"] | weights["set"], clear=True),
            patch.dict(CONVERSATION, weights["conversation"]),
            patch.dict(RELEVANCE, weights["relevance"]),
        ):
            for each in asked:
                for name, value in trial(each, each.everything, rated) if each.fold == fold and each.everything else ():
                    figures[each.folder, name].append(value)
    print(f"{FOLDS} folds by user: mean ± one standard error, median")
    for (folder, name), values in sorted(figures.items()):
        error = np.std(values) / len(values) ** 0.5
        print(f"  {folder:<10}{name:<34}{np.mean(values):7.1f} ± {error:<5.1f}{np.median(values):7.0f}")
    print("relevance of the first ten results, against the share that cite a gold turn")
    stated, is_gold = np.array(rated).T
    for number in np.unique(bins := np.digitize(stated, BINS)):
        print(f"  {stated[bins == number].mean():.3f}  {is_gold[bins == number].mean():.3f}  of {sum(bins == number)}")


def _is_outside(fold: int, each: Example) -> bool:
    return each.fold != fold


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the fitted weights in the package")
    parser.add_argument(
        "--emphasis", nargs="+", type=float, help="what each folder's questions count for; 1 by default"
    )
    arguments = parser.parse_args()
    folders = zip(arguments.folders, arguments.emphasis or [1] * len(arguments.folders), strict=True)
    asked = [each for folder in folders for each in asyncio.run(read_folder(*folder))]
    fitter = Fitter(asked, json.loads(WEIGHTS_FILE.read_text())["set"])
    report(asked, [fitter.weights(partial(_is_outside, fold)) for fold in range(FOLDS)])
    if len(arguments.folders) > 1:
        fitter.report_by_folder()
    weights = json.dumps(fitter.weights(lambda _: True), indent=2)
    print(weights)
    if arguments.write:
        WEIGHTS_FILE.write_text(weights + "\n")


if __name__ == "__main__":
    main()
