"""Comparing texts by what they say, whatever their language and whichever the embedder. Pure.

A vector also tells its text's language, so two unrelated Korean sentences lie closer than two English ones. How much
closer is measured on the same few sentences in many languages.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from memstream.memory.values import Vector

_CROWDED = 0.3  # in a language that an embedder cannot read, any two texts are this far from unrelated to identical


@dataclass(frozen=True)
class Languages:
    means: Vector  # each language's mean sentence; a text's product with it is its cosine with an unrelated one
    unrelated: float  # the cosine of two unrelated statements in English
    unknown: Vector  # the means of the languages that the embedder cannot read

    def alike(self, vectors: Vector, vector: Vector) -> Any:
        """About 0 for each text that has at most its language in common with this one, and 1 for an identical one."""
        shared = np.minimum(vectors @ self.means.T, self.means @ vector).max(axis=-1)
        baseline = shared.clip(self.unrelated, 0.999)
        return (vectors @ vector - baseline) / (1 - baseline)

    def knows(self, vector: Vector) -> bool:
        """False for a text in a language that the embedder cannot read, where `alike` is mostly noise."""
        return not _is_crowded(self.unknown @ vector, self.unrelated).any()


def languages(translations: Vector, unrelated: float) -> Languages:
    """`translations` has the same unrelated sentences in each language."""
    means, pairs = translations.mean(axis=1), ~np.eye(translations.shape[1], dtype=bool)
    cosines = np.array([(own @ own.T)[pairs].mean() for own in translations])
    return Languages(means, unrelated, means[_is_crowded(cosines, unrelated)])


def _is_crowded(cosines: Vector, unrelated: float) -> Any:
    return cosines - unrelated >= _CROWDED * (1 - unrelated)
