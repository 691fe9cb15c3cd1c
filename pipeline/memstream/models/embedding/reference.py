"""What an embedder's cosines mean, learned by embedding the sentences of `reference.json` with it.

One model puts unrelated texts at 0.0 and another at 0.75. Measured against these sentences, both give the ranker the
same numbers, so its weights hold for any embedder. The sentences also tell kinds of text apart, in whatever languages
the embedder knows.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson

from memstream.concurrency.batching import chunks
from memstream.memory.values import Vector
from memstream.models.base import Embedder
from memstream.text.terms import terms

_SENTENCES = orjson.loads((files("memstream.models.embedding") / "reference.json").read_bytes())
COURTESY_TERMS = frozenset(terms(" ".join(_SENTENCES["courtesy"])))
HARMS = ("allergy", "medication", "condition")  # the topics that an answer can do harm by ignoring
_MIN_HARM = -0.3  # below the middle of its axis, since a missed allergy costs more than a needless line
_QUERIES_AT_ONCE = 8
# The weights were fitted with an embedder within these limits. Other embedders are corrected to match.
_NOISE_MARGIN = 3.8  # related texts stand this many standard deviations above unrelated ones
# How much closer a query is to any question than to any statement, from mild to strong.
_QUESTION_BIAS_RANGE = (0.35, 0.6)


@dataclass(frozen=True)
class Axis:
    """A projection that maps one kind of sentence to -1 and another to 1. Subjects vary in both, and so cancel out."""

    direction: Vector
    middle: float

    def __call__(self, vectors: Vector) -> Any:
        return vectors @ self.direction - self.middle


@dataclass(frozen=True)
class Reference:
    centre: Vector  # the mean of statements on many subjects; a query's product with it is the baseline cosine
    bias: Vector  # subtracted from every query, since it draws them to any text that sounds like a question
    related: float  # how far above the baseline a relevant statement lies
    unrelated_statements: float  # the cosine of two statements on different subjects
    unrelated_queries: float
    request: Axis  # from a question about the past to a request for help
    lasting: Axis  # from a passing remark to a taste or a constraint
    small_talk: Axis  # from a message with a subject to one without
    harm: Axis  # from any other fact about a person to one of `HARMS`
    courtesies: Vector
    follow_ups: Vector
    topics: Mapping[str, Vector]

    def closeness(self, vectors: Vector, query: Vector) -> Vector:
        """Each vector's calibrated similarity to the query: about 0 if unrelated, and 1 if relevant."""
        query = query - self.bias
        return np.asarray((vectors @ query - self.centre @ query) / self.related, np.float32)

    def likeness(self, cosines: Any) -> Any:
        """Calibrates cosines between stored texts: about 0 if unrelated, and 1 if identical."""
        return (cosines - self.unrelated_statements) / (1 - self.unrelated_statements)

    def small_talk_resemblance(self, query: Vector) -> tuple[float, float]:
        """A query's calibrated cosine with the nearest courtesy and the nearest follow-up: 0 unrelated, 1 identical."""
        courtesy, follow_up = (float((examples @ query).max()) for examples in (self.courtesies, self.follow_ups))
        baseline = self.unrelated_queries
        return (courtesy - baseline) / (1 - baseline), (follow_up - baseline) / (1 - baseline)

    def topic(self, vector: Vector) -> str:
        """The topic of the nearest sentence, or `health` for one of `HARMS` that the axis does not bear out.

        One shared word makes a sentence the nearest: "I take the bus every day", "I take medication every day".
        """
        nearest = max(self.topics, key=lambda name: float((self.topics[name] @ vector).max()))
        return "health" if nearest in HARMS and self.harm(vector) < _MIN_HARM else nearest


_known: WeakKeyDictionary[Embedder, Reference] = WeakKeyDictionary()
_measuring: dict[tuple[int, asyncio.AbstractEventLoop], asyncio.Future[Reference]] = {}


async def reference_of(embedder: Embedder) -> Reference:
    """The embedder's calibration, measured once for all callers. After a failure, the next caller measures again."""
    if embedder not in _known:
        key = (id(embedder), asyncio.get_running_loop())
        if key not in _measuring:
            _measuring[key] = asyncio.ensure_future(_measure(embedder))
            _measuring[key].add_done_callback(lambda _: _measuring.pop(key))
        _known[embedder] = await asyncio.shield(_measuring[key])
    return _known[embedder]


async def _measure(embedder: Embedder) -> Reference:
    async def as_queries(texts: list[str]) -> Vector:
        vectors: list[Vector] = []
        for chunk in chunks(texts, _QUERIES_AT_ONCE):
            vectors += await asyncio.gather(*map(embedder.embed_query, chunk))
        return np.array(vectors)

    async def as_passages(texts: list[str]) -> Vector:
        return np.array(await embedder.embed(texts))

    def side(name: str, number: int) -> list[str]:
        return [pair[number] for pair in _SENTENCES[name]]

    queries = await as_queries(side("request_and_statement", 0))
    statements = await as_passages(side("request_and_statement", 1))
    cosines = queries @ statements.T
    requests, recalls = [await as_queries(side("request_and_recall", number)) for number in (0, 1)]
    courtesies, follow_ups, short = [
        await as_queries(_SENTENCES[name]) for name in ("courtesy", "follow_up", "short_subject")
    ]
    related = max(float(cosines.diagonal().mean()) - _off_diagonal(cosines), 1e-3)
    noise = float((cosines - cosines.mean(axis=1, keepdims=True))[~np.eye(len(cosines), dtype=bool)].std())
    questions = await as_passages(side("request_and_recall", 0))
    pull = (float((queries @ questions.T).mean()) - _off_diagonal(cosines)) / related
    topics = {name: await as_passages(texts) for name, texts in _SENTENCES["profile"].items()}
    harmless = [vectors for name, vectors in topics.items() if name not in HARMS]
    return Reference(
        centre=statements.mean(axis=0),
        bias=queries.mean(axis=0) * np.float32(np.interp(pull, _QUESTION_BIAS_RANGE, (0, 1))),
        related=max(related, _NOISE_MARGIN * noise),
        unrelated_statements=_off_diagonal(statements @ statements.T),
        unrelated_queries=_off_diagonal(queries @ queries.T),
        request=_axis(requests, recalls),
        lasting=_axis(*[await as_passages(side("lasting_and_passing", number)) for number in (0, 1)]),
        small_talk=_axis(np.concatenate([courtesies, follow_ups]), np.concatenate([short, queries, requests])),
        harm=_axis(np.concatenate([topics[name] for name in HARMS]), np.concatenate(harmless)),
        courtesies=courtesies,
        follow_ups=follow_ups,
        topics=topics,
    )


def _off_diagonal(cosines: Vector) -> float:
    return min(float(cosines[~np.eye(len(cosines), dtype=bool)].mean()), 0.999)


def _axis(high: Vector, low: Vector) -> Axis:
    difference = high.mean(axis=0) - low.mean(axis=0)
    direction = 2 * difference / max(float(difference @ difference), 1e-6)
    return Axis(direction, float((high.mean(axis=0) + low.mean(axis=0)) @ direction) / 2)
