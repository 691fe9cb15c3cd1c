"""An embedder whose calls are shared by all the users who are waiting for it."""

import asyncio
from collections.abc import Sequence
from itertools import islice

from memstream.batching import chunks
from memstream.coalescing import Coalescer
from memstream.memory.values import Vector
from memstream.models.base import Embedder

_TEXTS_PER_BATCH = 96
_TEXTS_PER_CALLER = 32  # at a time, so that a long turn does not hold up other users' turns


class BatchedEmbedder:
    """A batch's turns get their vectors together, so they go on to share a request to the log and to the store."""

    def __init__(self, embedder: Embedder, in_flight: int) -> None:
        self._embedder = embedder
        self._queue = Coalescer(self._embed_batch, max_size=_TEXTS_PER_BATCH, in_flight=in_flight, patience=0)

    @property
    def identity(self) -> str:
        return self._embedder.identity

    def reads_whole(self, text: str) -> bool:
        return self._embedder.reads_whole(text)

    async def embed_query(self, text: str) -> Vector:
        return await self._embedder.embed_query(text)

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for chunk in chunks(texts, _TEXTS_PER_CALLER):
            vectors += await self._queue.submit(chunk, len(chunk))
        return vectors

    def close(self) -> None:
        self._queue.cancel()

    async def _embed_batch(self, calls: Sequence[Sequence[str]]) -> Sequence[list[Vector] | BaseException]:
        try:
            vectors = iter(await self._embedder.embed([text for texts in calls for text in texts]))
        except Exception:
            if len(calls) == 1:
                raise
            # Any failure may be due to one user's text.
            return await asyncio.gather(*map(self._embedder.embed, calls), return_exceptions=True)
        return [list(islice(vectors, len(texts))) for texts in calls]
