"""Fit the ranker's weights, and report recall@10 cross-validated by conversation.

    python benchmarks/fit_weights.py DIR... [--write]

One set of weights is fitted to all the folders together, on turns alone. A softmax over each user's turns finds the
neighbourhood; a smoothed recall@10 then refines it, so that hopeless questions do not pull the weights about.
"""

import argparse
import asyncio
import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.api.service import open_service
from memstream.evaluation.dataset import load
from memstream.evaluation.run import ingest
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.tags import Tags
from memstream.retrieval import ranking
from memstream.retrieval.question import read_question
from memstream.retrieval.signals import measure
from memstream.retrieval.working_set import WorkingSet
from memstream.runtime.node import run_node
from memstream.settings import Settings

WEIGHTS_FILE = Path(ranking.__file__).with_name("weights.json")
INGESTED = Path.home() / ".cache" / "memstream" / "ingested"
FOLDS = 5
SHORTLIST = 120
SOFTNESS = 0.5
PULL_BACK = 0.1  # toward the softmax's weights

Array = NDArray[Any]


@dataclass
class Case:
    folder: str
    user: str
    category: str
    signals: dict[str, Array]
    gold: list[int]
    weight: float  # a small data set counts for more than its share of the questions, but not as much as a large one
    x: Array = None  # type: ignore[assignment]  # fitted signals by turns
    base: Array = None  # type: ignore[assignment]  # what the weights that are set by hand add


async def read_cases(folder: Path) -> list[Case]:
    dataset = load(folder)
    data = INGESTED / hashlib.sha256((folder / "turns.jsonl").read_bytes()).hexdigest()[:16]
    async with run_node(Settings(data=data)) as node, open_service(node) as service:
        await ingest(service, dataset.turns)
        cases, memories = [], {}
        for asked in dataset.questions:
            if asked.user_id not in memories:
                records = await node.store.find([Tags(owner_of(DEFAULT_TENANT, asked.user_id)).memory()])
                memories[asked.user_id] = WorkingSet(record for record in records if record.kind == "turn")
            memory = memories[asked.user_id]
            question = read_question(asked.query, memory.names, asked.now or memory.items[-1].timestamp)
            signals = measure(memory, question, await node.embedder.embed_query(question.text)).rows
            gold = [memory.turn_rows[event_id] for event_id in set(asked.evidence)]
            cases.append(
                Case(folder.name, asked.user_id, asked.category, signals, gold, len(dataset.questions) ** -0.6)
            )
    return cases


def fit_softmax(cases: list[Case]) -> Array:
    """Newton's method, with a unit Gaussian prior."""
    scale = 1 / min(case.weight for case in cases)

    def loss(weights: Array) -> float:
        scores = [(case, weights @ case.x + case.base) for case in cases]
        each = [case.weight * (np.logaddexp.reduce(s) - s[case.gold].mean()) for case, s in scores]
        return float(scale * sum(each) + weights @ weights / 2)

    weights = np.zeros(len(cases[0].x), np.float32)
    for _ in range(7):
        gradient, hessian = weights.astype(float), np.eye(len(weights))
        for case in cases:
            scores = weights @ case.x + case.base
            chance = np.exp(scores - np.logaddexp.reduce(scores))
            expected = case.x @ chance
            gradient += scale * case.weight * (expected - case.x[:, case.gold].mean(axis=1))
            hessian += scale * case.weight * ((case.x * chance) @ case.x.T - np.outer(expected, expected))
        step, before = np.linalg.solve(hessian, gradient).astype(np.float32), loss(weights)
        while loss(weights - step) > before and abs(step).max() > 1e-3:
            step /= 2
        weights -= step
    return weights


def refine(cases: list[Case], start: Array) -> Array:
    """Gradient ascent on the chance that a gold turn scores above the tenth best."""
    x = np.zeros((len(cases), len(start), SHORTLIST), np.float32)
    base, gold = np.full((len(cases), SHORTLIST), -20, np.float32), np.zeros((len(cases), SHORTLIST), np.float32)
    for index, case in enumerate(cases):
        top = np.argsort(-(start @ case.x + case.base))[:SHORTLIST]
        x[index, :, : len(top)], base[index, : len(top)] = case.x[:, top], case.base[top]
        gold[index, : len(top)] = np.isin(top, case.gold) * case.weight / len(case.gold)
    gold /= gold.sum()
    spread = x.std(axis=2).mean(axis=0) + x.std(axis=(0, 2)) + 1e-3
    weights, momentum = start.copy(), np.zeros_like(start)
    for _ in range(120):
        scores = weights @ x + base
        slope = 1 - np.tanh((scores - np.partition(scores, -10)[:, -10:-9]) / (2 * SOFTNESS)) ** 2
        slope /= 4 * SOFTNESS
        pull = gold * slope - (gold * slope).sum(axis=1, keepdims=True) * slope / slope.sum(axis=1, keepdims=True)
        momentum = 0.8 * momentum + np.einsum("nkj,nj->k", x, pull) - PULL_BACK * (weights - start) * spread**2
        weights += 0.3 * momentum / spread**2
    return weights


def fit(cases: list[Case]) -> Array:
    return refine(cases, fit_softmax(cases))


def report(title: str, scored: list[tuple[Case, Array]]) -> None:
    recalls = defaultdict(list)
    for case, weights in scored:
        found = np.isin(case.gold, np.argsort(-(weights @ case.x + case.base))[:10]).mean()
        recalls[case.folder, ""].append(found)
        recalls[case.folder, case.category].append(found)
    print(title)
    for (folder, category), values in sorted(recalls.items()):
        error = 100 * np.std(values) / len(values) ** 0.5
        print(f"  {'  ' + category if category else folder:<30}{100 * np.mean(values):5.1f} ± {error:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the fitted weights in the package")
    arguments = parser.parse_args()
    cases = [case for folder in arguments.folders for case in asyncio.run(read_cases(folder))]
    by_hand = json.loads(WEIGHTS_FILE.read_text())["set"]
    names = sorted({name for case in cases for name in case.signals} - by_hand.keys())
    for case in cases:
        nothing = np.zeros_like(case.signals["meaning"])
        case.x = np.array([case.signals.get(name, nothing) for name in names], np.float32)
        case.base = sum((weight * case.signals.get(name, nothing) for name, weight in by_hand.items()), nothing)

    users, held_out = sorted({(case.folder, case.user) for case in cases}), []
    for fold in range(FOLDS):
        weights = fit([case for case in cases if (case.folder, case.user) not in users[fold::FOLDS]])
        held_out += [(case, weights) for case in cases if (case.folder, case.user) in users[fold::FOLDS]]
    report(f"recall@10, {FOLDS}-fold by conversation (± one standard error)", held_out)
    weights = fit(cases)
    report("recall@10 on the data fitted to", [(case, weights) for case in cases])
    fitted = {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}
    print(json.dumps(fitted))
    if arguments.write:
        WEIGHTS_FILE.write_text(json.dumps({"set": by_hand, "fitted": fitted}, indent=2) + "\n")


if __name__ == "__main__":
    main()
