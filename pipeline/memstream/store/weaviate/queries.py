"""Weaviate's search requests and filters."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from memstream.store.weaviate.messages import (
    ONE,
    Filters,
    FilterTarget,
    MetadataRequest,
    PropertiesRequest,
    SearchRequest,
    SearchResult,
    TextArray,
)

MAX_RESULTS = 10_000  # Weaviate's default limit on one query


def search(
    collection: str, filters: Filters | None, limit: int, properties: Sequence[str] = (), **more: Any
) -> SearchRequest:
    """A query that is answered by one replica. Each result has its id and the time of its last write."""
    request = SearchRequest(
        collection=collection,
        filters=filters,
        limit=limit,
        properties=PropertiesRequest(non_ref_properties=properties),
        consistency_level=ONE,
        uses_127_api=True,
        **more,
    )
    request.metadata.MergeFrom(MetadataRequest(uuid=True, last_update_time_unix=True))
    return request


def values(result: SearchResult) -> Mapping[str, Any]:
    """A result's properties. One that the object lacks reads as empty text or zero."""
    fields: Mapping[str, Any] = result.properties.non_ref_props.fields
    return fields


def object_id(key: str) -> str:
    return str(uuid.UUID(key))


def tagged(tags: Collection[str]) -> Filters:
    return _texts(Filters.OPERATOR_CONTAINS_ANY, "tags", tags)


def tagged_with_all(tags: Collection[str]) -> Filters:
    return _texts(Filters.OPERATOR_CONTAINS_ALL, "tags", tags)


def with_ids(ids: Collection[str]) -> Filters:
    return _texts(Filters.OPERATOR_CONTAINS_ANY, "_id", ids)


def above(name: str, bound: int) -> Filters:
    """A range costs in proportion to the whole shard, whatever else the query filters by."""
    return Filters(operator=Filters.OPERATOR_GREATER_THAN, target=FilterTarget(property=name), value_int=bound)


def below(name: str, bound: int) -> Filters:
    return Filters(operator=Filters.OPERATOR_LESS_THAN, target=FilterTarget(property=name), value_int=bound)


def all_of(filters: Iterable[Filters]) -> Filters:
    return Filters(operator=Filters.OPERATOR_AND, filters=filters)


def any_of(filters: Iterable[Filters]) -> Filters:
    return Filters(operator=Filters.OPERATOR_OR, filters=filters)


def _texts(operator: Any, name: str, texts: Collection[str]) -> Filters:
    return Filters(operator=operator, target=FilterTarget(property=name), value_text_array=TextArray(values=texts))
