"""Embeddings from an OpenAI-compatible endpoint."""

from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from memstream.errors import Unavailable
from memstream.memory.values import Vector
from memstream.models.base import ENDPOINT_IDENTITY, unit
from memstream.models.chat.material import HARMLESS_TEXT
from memstream.models.endpoint import Endpoint
from memstream.models.triage import Refused, Triage
from memstream.telemetry import metrics
from memstream.text.tokens import estimate_tokens

MAX_BATCH = 64  # even of the longest passages, this is within OpenAI's 300,000 tokens a request
MIN_TOKENS_READ = 512


class RemoteEmbedder:
    def __init__(self, endpoint: Endpoint, model: str, query_prefix: str = "", passage_prefix: str = "") -> None:
        self._endpoint, self._model = endpoint, model
        self._query_prefix, self._passage_prefix = query_prefix, passage_prefix
        self._batch, self._triage = MAX_BATCH, Triage(endpoint.describe)
        self.identity = ENDPOINT_IDENTITY + model + (f", passage prefix {passage_prefix!r}" if passage_prefix else "")

    def reads_whole(self, text: str) -> bool:
        """Endpoints do not report their token limit, so this assumes `MIN_TOKENS_READ`, which few are below."""
        return estimate_tokens(self._passage_prefix + text) <= MIN_TOKENS_READ

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        return await self._embed_all([self._passage_prefix + text for text in texts])

    async def embed_query(self, text: str) -> Vector:
        return (await self._embed_all([self._query_prefix + text]))[0]

    async def _embed_all(self, texts: Sequence[str]) -> list[Vector]:
        """A refused batch is halved. That finds both a bad text and an endpoint's unstated cap on its batches."""
        vectors: list[Vector] = []
        batch, probe = self._batch, partial(self._request, [HARMLESS_TEXT])
        while chunk := texts[len(vectors) : len(vectors) + batch]:
            if len(chunk) == 1:
                vectors += await self._triage.run(partial(self._request, chunk), probe)
                continue
            try:
                vectors += await self._request(chunk)
            except Refused:
                await self._triage.check(probe)
                batch = len(chunk) // 2
        if batch < self._batch:
            await self._learn_cap(batch)
        return vectors

    async def _learn_cap(self, taken: int) -> None:
        """Keeps to the smaller batch only if the endpoint refuses a larger one of harmless texts too."""
        try:
            await self._request([HARMLESS_TEXT] * (2 * taken + 1))
        except Refused:
            self._batch = min(self._batch, taken)
        except Unavailable:
            pass

    async def _request(self, texts: Sequence[str]) -> list[Vector]:
        # With the format given, the library leaves a reply as it is, also one that holds only an error.
        create = partial(self._endpoint.client.embeddings.create, encoding_format="base64")
        reply = await self._endpoint.call("embedding", lambda: create(model=self._model, input=list(texts)))
        data = sorted(getattr(reply, "data", None) or [], key=lambda item: item.index or 0)
        vectors = [_vector(item.embedding) for item in data]
        usable = [v for v in vectors if v.shape == vectors[0].shape and v.any() and np.isfinite(v).all()]
        if len(usable) != len(texts) or len(vectors) != len(texts):
            metrics.MODEL_ERRORS.labels("embedding", "incomplete").inc()
            raise Refused("the embedding endpoint did not return a usable vector for each text")
        return [unit(vector) for vector in vectors]


def _vector(given: object) -> Vector:
    """Some endpoints send numbers although they were asked for base64. Anything else gives an empty vector."""
    with suppress(ValueError, TypeError):
        return np.frombuffer(b64decode(given), "<f4") if isinstance(given, str) else np.array(given or [], np.float32)
    return np.zeros(0, np.float32)
