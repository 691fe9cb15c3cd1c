"""The arithmetic of `fit_weights.py`.

A softmax over each user's turns finds the neighbourhood of the ranker's weights. A smoothed recall@10 then refines
them, so that questions that no weights could answer do not distort them. Relevance is fitted by logistic regression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHORTLIST = 120
SOFTNESS = 0.5
PULL_BACK = 0.1  # toward the softmax's weights

Array = NDArray[Any]


@dataclass(frozen=True)
class Case:
    x: Array  # fitted signals by turns
    base: Array  # what the weights that are set by hand add
    gold: list[int]
    weight: float


def fit_softmax(cases: list[Case]) -> Array:
    """Fits softmax weights by Newton's method, with a unit Gaussian prior."""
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


def fit_logistic(examples: Sequence[tuple[Mapping[str, Any], Any, float]]) -> dict[str, float]:
    """Fits by Newton's method with a weak prior. An example is (features, labels, weight), of one row or several."""
    names = list(examples[0][0])
    x = np.concatenate([np.array([np.atleast_1d(features[name]) for name in names]).T for features, _, _ in examples])
    y = np.concatenate([np.atleast_1d(labels) for _, labels, _ in examples])
    counts = np.concatenate([np.full(np.size(labels), weight) for _, labels, weight in examples])
    counts, weights = counts / counts.mean(), np.zeros(len(names))
    for _ in range(25):
        chance = (1 + np.tanh(x @ weights / 2)) / 2
        hessian = (x.T * counts * chance * (1 - chance)) @ x + 0.1 * np.eye(len(names))
        weights -= np.linalg.solve(hessian, x.T @ (counts * (chance - y)) + 0.1 * weights)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}
