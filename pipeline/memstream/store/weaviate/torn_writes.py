"""Repairing records that a crash of Weaviate left stored but not indexed. An identical write would not restore them.

A new vector does, but no reader finds a record while it is indexed anew. So one that is whole keeps its vector.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from memstream.concurrency.batching import chunks
from memstream.concurrency.coalescing import Coalescer
from memstream.memory.records import Record
from memstream.store.weaviate.messages import BatchObject, Filters, MetadataRequest, SearchResult
from memstream.store.weaviate.nodes import Nodes
from memstream.store.weaviate.queries import above, all_of, any_of, search, tagged_with_all, with_ids
from memstream.store.weaviate.writes import VECTOR_NAME, set_new_vector

_FASTEST_RESTART = timedelta(seconds=2)  # a younger record cannot have been written before a crash
_CHECKED_AT_ONCE = 200
_ANY_VECTOR = np.ones(1, np.float32)


class TornWrites:
    def __init__(self, nodes: Nodes, collection: str) -> None:
        self._nodes, self._collection = nodes, collection
        self._queue = Coalescer(self._prepare_all, max_size=_CHECKED_AT_ONCE, in_flight=2, patience=0.05)

    async def prepare(self, records: Sequence[Record], objects: Sequence[BatchObject]) -> None:
        """Sets the vectors of these records' objects, so that writing them leaves each one indexed."""
        young = datetime.now(UTC) - _FASTEST_RESTART
        old = [made for record, made in zip(records, objects, strict=True) if record.recorded_at < young]
        for chunk in chunks(old, _CHECKED_AT_ONCE):
            await self._queue.submit(chunk, len(chunk))

    async def _prepare_all(self, batch: Sequence[Sequence[BatchObject]]) -> list[None]:
        objects = [made for chunk in batch for made in chunk]
        whole = await self._found(objects)
        if stored := [made for made in objects if made.uuid in whole]:  # only a repeated write pays for the rest
            has_its_tags = any_of(tagged_with_all(made.properties.text_array_properties[0].values) for made in stored)
            whole = await self._found(stored, has_its_tags, above("seq", -1))
        for made in objects:
            if made.uuid in whole:
                made.vectors.extend(each for each in whole[made.uuid].metadata.vectors if each.vector_bytes)
            else:
                set_new_vector(made, _ANY_VECTOR)
        return [None] * len(batch)

    async def _found(self, objects: Sequence[BatchObject], *conditions: Filters) -> dict[str, SearchResult]:
        """Those of the objects that meet the conditions on every replica that is asked."""
        filters = all_of([with_ids([made.uuid for made in objects]), *conditions])
        request = search(self._collection, filters, len(objects), metadata=MetadataRequest(vectors=[VECTOR_NAME]))
        first, *others = ({r.metadata.id: r for r in answer} for answer in await self._nodes.search_each(request))
        return {id: result for id, result in first.items() if all(id in other for other in others)}
