"""The arithmetic of `fit_weights.py`.

A softmax over each question's likeliest rows finds the neighbourhood of the weights. A smoothed recall@10 then refines
them, so that questions that no weights could answer do not distort them. Relevance is fitted by logistic regression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

SHORTLIST, SAMPLED = 200, 50
SOFTNESS = 0.5
PULL_BACK = 0.04  # toward the softmax's weights
_NO_ROW = -30

Array = NDArray[Any]


@dataclass(frozen=True)
class Cases:
    """Questions, each with the rows that today's weights rank highest, and a sample of the others."""

    names: list[str]
    x: Array  # by question, signal and row
    base: Array  # what the weights that are set by hand add
    gold: Array  # each row's share of its question's gold rows
    stands_for: Array  # the logarithm of how many rows each one stands for
    weight: Array

    @classmethod
    def of(
        cls,
        questions: Sequence[tuple[Mapping[str, Array], Sequence[int], float]],
        today: Mapping[str, float],
        by_hand: Mapping[str, float],
    ) -> Self:
        """A question is its signals, its gold rows and its weight."""
        names = sorted({name for signals, _, _ in questions for name in signals} - by_hand.keys())
        x = np.zeros((len(questions), len(names), SHORTLIST), np.float32)
        base, gold = np.full_like(x[:, 0], _NO_ROW), np.zeros_like(x[:, 0])
        stands_for, best = np.zeros_like(base), SHORTLIST - SAMPLED
        for n, (signals, own, _) in enumerate(questions):
            top = np.argsort(-sum(today.get(name, 0) * values for name, values in signals.items()))
            if len(top) > SHORTLIST:
                stands_for[n, best:] = np.log((len(top) - best) / SAMPLED)
                top = top[[*range(best), *np.linspace(best, len(top) - 1, SAMPLED, dtype=int)]]
            for name in signals.keys() - by_hand.keys():
                x[n, names.index(name), : len(top)] = signals[name][top]
            base[n, : len(top)] = sum(by_hand[name] * signals[name][top] for name in signals.keys() & by_hand.keys())
            gold[n, : len(top)] = np.isin(top, own) / len(own)
        gold[stands_for > 0] = 0
        return cls(names, x, base, gold, stands_for, np.array([weight for _, _, weight in questions], np.float32))

    def only(self, which: Array) -> "Cases":
        return Cases(
            self.names, *(each[which] for each in (self.x, self.base, self.gold, self.stands_for, self.weight))
        )

    def recall(self, weights: Array, first: int = 10) -> Array:
        """By question, in percent."""
        best = np.argpartition(-(weights @ self.x + self.base), first)[:, :first]
        return np.asarray(100 * np.take_along_axis(self.gold, best, axis=1).sum(axis=1))

    def smooth_recall(self, weights: Array) -> Array:
        """Like `recall`, but a row near the tenth counts in part, so that small differences are not mostly luck."""
        return np.asarray(100 * (self.gold * (1 + _above_the_tenth(weights @ self.x + self.base)) / 2).sum(axis=1))


def fit_softmax(cases: Cases) -> tuple[Array, Array]:
    """The weights by Newton's method with a unit Gaussian prior, and their covariance."""
    counts = cases.weight / cases.weight.min() * cases.gold.sum(axis=1)
    wanted = np.einsum("nkj,nj->k", cases.x, cases.gold * (cases.weight / cases.weight.min())[:, None])

    def loss(weights: Array) -> float:
        scores = weights @ cases.x + cases.base + cases.stands_for
        return float(counts @ np.logaddexp.reduce(scores, axis=1) - wanted @ weights + weights @ weights / 2)

    weights = np.zeros(len(cases.names), np.float32)
    for _ in range(7):
        scores = weights @ cases.x + cases.base + cases.stands_for
        chance = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        expected = np.einsum("nkj,nj->nk", cases.x, chance)
        spread = (cases.x * (chance * counts[:, None])[:, None]) @ cases.x.transpose(0, 2, 1)
        hessian = np.eye(len(weights)) + spread.sum(axis=0) - (expected.T * counts) @ expected
        step, before = np.linalg.solve(hessian, weights + counts @ expected - wanted).astype(np.float32), loss(weights)
        while loss(weights - step) > before and abs(step).max() > 1e-3:
            step /= 2
        weights -= step
    return weights, np.linalg.inv(hessian)


def without(weights: Array, covariance: Array, signal: int) -> Array:
    """About what `fit_softmax` would give with this signal left out."""
    return np.asarray(weights - covariance[signal] * weights[signal] / covariance[signal, signal], np.float32)


def refine(cases: Cases, start: Array) -> Array:
    """Gradient ascent on the chance that a gold turn scores above the tenth best."""
    x, gold = cases.x, cases.gold * cases.weight[:, None]
    gold /= gold.sum()
    spread = x.std(axis=2).mean(axis=0) + x.std(axis=(0, 2)) + 1e-3
    weights, momentum = start.copy(), np.zeros_like(start)
    for _ in range(120):
        slope = (1 - _above_the_tenth(weights @ x + cases.base) ** 2) / (4 * SOFTNESS)
        pull = gold * slope - (gold * slope).sum(axis=1, keepdims=True) * slope / slope.sum(axis=1, keepdims=True)
        momentum = 0.8 * momentum + (x @ pull[..., None]).sum(axis=(0, 2)) - PULL_BACK * (weights - start) * spread**2
        weights += 0.3 * momentum / spread**2
    return weights


def _above_the_tenth(scores: Array) -> Array:
    return np.asarray(np.tanh((scores - np.partition(scores, -10)[:, -10:-9]) / (2 * SOFTNESS)))


def fit(cases: Cases) -> Array:
    return refine(cases, fit_softmax(cases)[0])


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
