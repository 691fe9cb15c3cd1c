"""Embeddings from an OpenAI-compatible endpoint."""

from collections.abc import Sequence

import numpy as np

from memstream import metrics
from memstream.errors import Unavailable
from memstream.memory.values import Vector
from memstream.models.base import unit
from memstream.models.endpoint import Endpoint, Rejected
from memstream.text.tokens import estimate_tokens

MAX_BATCH = 64  # even of the longest passages, this is within OpenAI's 300,000 tokens a request
MIN_TOKENS_READ = 512


class _Incomplete(Unavailable):
    """The reply lacks a usable vector, so the others cannot be matched to their texts."""


class RemoteEmbedder:
    def __init__(self, endpoint: Endpoint, model: str, query_prefix: str = "", passage_prefix: str = "") -> None:
        self._endpoint, self._model = endpoint, model
        self._query_prefix, self._passage_prefix = query_prefix, passage_prefix
        self._batch = MAX_BATCH
        self.identity = f"endpoint model {model}" + (f", passage prefix {passage_prefix!r}" if passage_prefix else "")

    def reads_whole(self, text: str) -> bool:
        """Endpoints do not report their token limit, so this assumes `MIN_TOKENS_READ`, which few are below."""
        return estimate_tokens(self._passage_prefix + text) <= MIN_TOKENS_READ

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """Endpoints cap their batches without saying at what, so the batch is halved until one is accepted."""
        vectors: list[Vector] = []
        batch = self._batch
        while chunk := texts[len(vectors) : len(vectors) + batch]:
            try:
                vectors += await self._request([self._passage_prefix + text for text in chunk])
            except (Rejected, _Incomplete):
                if len(chunk) == 1:
                    raise
                batch = len(chunk) // 2
        self._batch = min(self._batch, batch)  # only success shows that the size was the cause, not a text
        return vectors

    async def embed_query(self, text: str) -> Vector:
        return (await self._request([self._query_prefix + text]))[0]

    async def _request(self, texts: Sequence[str]) -> list[Vector]:
        create = self._endpoint.client.embeddings.create
        reply = await self._endpoint.call("embedding", lambda: create(model=self._model, input=list(texts)))
        data = sorted(getattr(reply, "data", None) or [], key=lambda item: item.index or 0)
        vectors = [np.array(item.embedding or [], dtype=np.float32) for item in data]
        usable = [v for v in vectors if v.shape == vectors[0].shape and v.any() and np.isfinite(v).all()]
        if len(usable) != len(texts) or len(vectors) != len(texts):
            metrics.MODEL_ERRORS.labels("embedding", "incomplete").inc()
            raise _Incomplete(f"the embedding endpoint returned {len(usable)} usable vectors for {len(texts)} texts")
        return [unit(vector) for vector in vectors]
