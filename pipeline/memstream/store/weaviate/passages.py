"""Searching the passages of facts by vector and by term."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from memstream.memory.values import Vector
from memstream.store.base import Hit, Scope
from memstream.store.entries import owned_terms
from memstream.store.weaviate.messages import BM25, MetadataRequest, NearVector, SearchResult, Vectors
from memstream.store.weaviate.nodes import Nodes
from memstream.store.weaviate.queries import MAX_RESULTS, search, tagged, values
from memstream.store.weaviate.writes import VECTOR_NAME

_PROPERTIES = ("record", "version", "number")


class PassageReader:
    def __init__(self, nodes: Nodes, collection: str) -> None:
        self._nodes, self._collection = nodes, collection

    async def match(self, scope: Scope, terms: Sequence[str], limit: int) -> list[Hit]:
        if not terms:
            return []
        keywords = BM25(query=" ".join(owned_terms(scope.owner, terms)), properties=["terms"])
        query = {"bm25_search": keywords, "metadata": MetadataRequest(score=True)}
        return await self._best(scope, limit, query, lambda result: -result.metadata.score)

    async def nearest_exact(self, scope: Scope, vectors: Sequence[Vector], limit: int) -> list[list[Hit]]:
        """Ranks the objects' own vectors here. A scope that one query cannot list is left to the index."""
        metadata = MetadataRequest(vectors=[VECTOR_NAME])
        request = search(self._collection, tagged(scope.tags), MAX_RESULTS, _PROPERTIES, metadata=metadata)
        results = await self._nodes.search(request)
        if len(results) >= MAX_RESULTS:
            return await asyncio.gather(*(self._nearest_by_index(scope, vector, limit) for vector in vectors))
        if not results:
            return [[] for _ in vectors]
        packed = b"".join(result.metadata.vectors[0].vector_bytes for result in results)
        stored = np.frombuffer(packed, "<f4").reshape(len(results), -1)
        stored = stored / np.linalg.norm(stored, axis=1, keepdims=True)
        return [[_hit(results[best]) for best in np.argsort(-(stored @ vector))[:limit]] for vector in vectors]

    async def _nearest_by_index(self, scope: Scope, vector: Vector, limit: int) -> list[Hit]:
        packed = Vectors(vector_bytes=vector.astype("<f4").tobytes(), type=Vectors.VECTOR_TYPE_SINGLE_FP32)
        query = {"near_vector": NearVector(vectors=[packed]), "metadata": MetadataRequest(distance=True)}
        return await self._best(scope, limit, query, lambda result: result.metadata.distance)

    async def _best(
        self, scope: Scope, limit: int, query: dict[str, Any], rank: Callable[[SearchResult], float]
    ) -> list[Hit]:
        answers = await self._nodes.search(search(self._collection, tagged(scope.tags), limit, _PROPERTIES, **query))
        return list(map(_hit, sorted(answers, key=rank)[:limit]))


def _hit(result: SearchResult) -> Hit:
    fields = values(result)
    return Hit(fields["record"].text_value, fields["version"].int_value, fields["number"].int_value)
