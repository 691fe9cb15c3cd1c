"""Telling kinds of text apart by their vectors, from a few examples of each. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from memstream.memory.values import Vector

AXIS_RIDGE, CLASSIFIER_RIDGE = 1.0, 0.3  # as shares of an example's squared length


@dataclass(frozen=True)
class Axis:
    """A projection that maps one kind of sentence to -1 and another to 1, on average."""

    direction: Vector
    middle: float

    def __call__(self, vectors: Vector) -> Any:
        return vectors @ self.direction - self.middle


@dataclass(frozen=True)
class Classifier:
    """Scores each kind from about 0 to 1. A near example counts for much more than a far one."""

    names: list[str]
    centre: Vector
    examples: Vector
    kinds: list[str]  # of the examples
    weights: Vector
    lead: float  # of an example's own kind over the mean of the kinds, when that example is left out

    def nearest(self, vector: Vector) -> str:
        return self.kinds[int((self.examples @ _centred(vector, self.centre)).argmax())]

    def __call__(self, vectors: Vector) -> Any:
        return _kernel(_centred(vectors, self.centre) @ self.examples.T) @ self.weights


def axis(high: Vector, low: Vector) -> Axis:
    examples, labels = np.concatenate([high, low]), np.repeat([1 / len(high), -1 / len(low)], [len(high), len(low)])
    examples = examples - examples.mean(axis=0)
    direction = (_ridge(examples @ examples.T, AXIS_RIDGE) @ labels @ examples).astype(np.float32)
    top, bottom = (float(side.mean(axis=0) @ direction) for side in (high, low))
    half = max((top - bottom) / 2, 1e-9)
    return Axis(direction / np.float32(half), (top + bottom) / 2 / half)


def classifier(by_kind: Mapping[str, Vector]) -> Classifier:
    examples = np.concatenate(list(by_kind.values()))
    kinds = [name for name, own in by_kind.items() for _ in own]
    labels = np.equal.outer(kinds, list(by_kind)).astype(np.float32)
    centre = examples.mean(axis=0)
    examples = _centred(examples, centre)
    inverse = _ridge(_kernel(examples @ examples.T), CLASSIFIER_RIDGE)
    weights = inverse @ labels
    left_out = labels - weights / inverse.diagonal()[:, None]
    lead = float(left_out[labels > 0].mean() - left_out.mean())
    return Classifier(list(by_kind), centre, examples, kinds, weights, lead)


def _ridge(gram: Vector, share: float) -> Vector:
    penalty = share * max(float(gram.diagonal().mean()), 1e-9)
    return np.linalg.inv(gram + penalty * np.eye(len(gram))).astype(np.float32)


def _centred(vectors: Vector, centre: Vector) -> Vector:
    moved = vectors - centre
    return np.asarray(moved / np.maximum(np.linalg.norm(moved, axis=-1, keepdims=True), 1e-9), np.float32)


def _kernel(cosines: Vector) -> Vector:
    return np.exp(2 * (cosines - 1))
