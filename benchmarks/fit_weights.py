"""Fit the ranker's weights and its relevance, and report on users that were held out.

    python benchmarks/fit_weights.py DIR... [--emphasis NUMBER...] [--write]

One set of weights is fitted to all the folders together, on turns alone. Relevance is also fitted on small samples of
each user's turns, since most users have said little, and on requests that no memory bears on.
"""

import argparse
import asyncio
import hashlib
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from context import BUDGETS, OFF_TOPIC, SHORT_REQUESTS
from fitting import Case, fit, fit_logistic
from memstream.api.schema import MAX_RESULTS
from memstream.api.service.base import open_service
from memstream.evaluation.dataset import load
from memstream.evaluation.run import ingest
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.records import INDEX_VERSION, TurnRecord
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.models.embedding.reference import Reference, reference_of
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.context.packing import pack, pack_profile
from memstream.retrieval.question import Question, read_question, with_meaning
from memstream.retrieval.ranking import ranker as ranking
from memstream.retrieval.ranking.relevance import query_features, row_features, subject_features
from memstream.retrieval.ranking.signals import Match, Signals, measure
from memstream.retrieval.view import Filters, View
from memstream.runtime.node import run_node
from memstream.settings import Settings
from memstream.text.tokens import estimate_tokens

WEIGHTS_FILE = Path(ranking.__file__).with_name("weights.json")
INGESTED = Path.home() / ".cache" / "memstream" / f"ingested-{INDEX_VERSION}"
FOLDS = 5
SHORT = "short requests"  # no gold turns; they teach that a few words can have a subject
SAMPLE_SIZES = (3, 10, 30, 100, 300, 1000)
SAMPLED_QUESTIONS = 150  # per folder
RATED = 60  # results of each question that relevance is fitted on
BINS = (0, 0.01, 0.03, 0.1, 0.3, 0.6, 1.01)

Weights = dict[str, Any]


@dataclass
class Example:
    folder: str
    category: str
    evidence: set[str]  # empty for a request that nothing bears on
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
        self.signals: Signals = measure(self.turns, self.question, self.vector, self.reference)
        assert self.signals.match
        self.match: Match = self.signals.match
        self.gold = [self.turns.turn_rows[event_id] for event_id in sorted(self.evidence & self.turns.turn_rows.keys())]


async def read_folder(folder: Path, emphasis: float) -> list[Example]:
    dataset, chance = load(folder), random.Random(0)
    data = INGESTED / hashlib.sha256((folder / "turns.jsonl").read_bytes()).hexdigest()[:16]
    async with run_node(Settings(data=data, summary_delay=1)) as node, open_service(node) as service:
        await ingest(service, dataset.turns)
        reference, found = await reference_of(node.embedder), []
        for number, user_id in enumerate(sorted({asked.user_id for asked in dataset.questions})):
            records = await node.store.find([Tags(owner_of(DEFAULT_TENANT, user_id)).memory()])
            turns, fold = [record for record in records if record.kind == "turn"], number % FOLDS
            memories = WorkingSet(turns), WorkingSet(records)
            real = [(q.query, q.category, set(q.evidence)) for q in dataset.questions if q.user_id == user_id]
            # Each fold has written requests of its own, so that those are held out too.
            written = OFF_TOPIC | {SHORT: SHORT_REQUESTS}
            idle = [(query, kind, set[str]()) for kind, queries in written.items() for query in queries[fold::FOLDS]]
            for query, category, evidence in [*real, *idle]:
                question = read_question(query, memories[0].names, turns[-1].timestamp)
                vector = await node.embedder.embed_query(question.text)
                weight = emphasis * len(dataset.questions) ** -0.6
                about = (folder.name, category, evidence, fold, weight, question, vector, reference)
                found.append(whole := Example(*about, *memories))
                is_sampled = chance.random() < SAMPLED_QUESTIONS / len(dataset.questions)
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


def fit_all(asked: Sequence[Example], by_hand: dict[str, float]) -> Weights:
    real = [each for each in asked if each.evidence and each.everything]
    names = sorted({name for each in real for name in each.signals.rows} - by_hand.keys())
    cases = []
    for each in real:
        nothing = np.zeros(len(each.turns.items), np.float32)
        x = np.array([each.signals.rows.get(name, nothing) for name in names], np.float32)
        cases.append(Case(x, ranking.score(each.signals, len(nothing), by_hand), each.gold, each.weight))
    fitted = {name: round(float(weight), 3) for name, weight in zip(names, fit(cases), strict=True)}
    return {"set": by_hand, "fitted": fitted, "relevance": fit_relevance(asked, fitted | by_hand)}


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
            if each.evidence:
                scores = ranking.score(each.signals, len(among), weights)
                best = np.argsort(-scores)[:RATED].tolist()
                rows.append((row_features(match, scores, best, among), np.isin(best, each.gold), each.weight))
    return {"query": fit_logistic(queries), "subject": fit_logistic(subjects), "row": fit_logistic(rows)}


def trial(each: Example, memory: WorkingSet, rated: list[tuple[float, bool]]) -> Iterator[tuple[str, float]]:
    """Yields the metrics of one search and its contexts, made as the service makes them."""
    filters, reference = Filters(each.question.now, overview=False), each.reference
    signals = measure(memory, each.question, each.vector, reference)
    ranked = ranking.rank(View(memory, filters), each.question, signals, reference, MAX_RESULTS)
    sources = [ranked.view.sources(result.row) for result in ranked.results[:20]]
    rated += [
        (r.relevance, not each.evidence.isdisjoint(s)) for r, s in zip(ranked.results, sources[:10], strict=False)
    ]
    if each.evidence:
        cited = list(dict.fromkeys(source for own in sources for source in own))
        yield "recall@10", 100 * len(each.evidence.intersection(cited[:10])) / len(each.evidence)
    for budget in BUDGETS:
        opening = pack_profile(memory, filters, reference, budget, estimate_tokens)
        block = pack([ranked], budget, estimate_tokens, opening.lines)
        if each.evidence:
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
            patch.dict(ranking.WEIGHTS, weights["fitted"] | weights["set"], clear=True),
            patch.dict(ranking.RELEVANCE, weights["relevance"]),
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
    by_hand = json.loads(WEIGHTS_FILE.read_text())["set"]
    report(asked, [fit_all([each for each in asked if each.fold != fold], by_hand) for fold in range(FOLDS)])
    weights = json.dumps(fit_all(asked, by_hand), indent=2)
    print(weights)
    if arguments.write:
        WEIGHTS_FILE.write_text(weights + "\n")


if __name__ == "__main__":
    main()
