"""Weaviate's collections for one namespace."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from weaviate import WeaviateAsyncClient
from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization, VectorDistances
from weaviate.exceptions import UnexpectedStatusCodeError, WeaviateQueryError

from memstream.memory.ids import digest
from memstream.settings import Settings
from memstream.store.weaviate_client import READ_DEADLINE

_ATTEMPTS = 120


@dataclass(frozen=True)
class Collections:
    records: str
    passages: str
    stamp: str


def collection_names(namespace: str, collection: str | None = None) -> Collections:
    """The collections' names. Weaviate capitalizes them and allows no hyphen, so some namespaces need a hash."""
    prefix = namespace.capitalize()
    if not re.fullmatch("[a-z0-9]+", namespace):
        prefix = f"{prefix.replace('-', '_')}_{digest(namespace)[:8]}"
    if collection:
        prefix += f"__{collection}"
    return Collections(f"{prefix}_records", f"{prefix}_passages", f"{prefix}_stamp")


def _stored(name: str, data_type: DataType) -> Property:
    searchable = False if data_type == DataType.TEXT else None
    return Property(name=name, data_type=data_type, index_filterable=False, index_searchable=searchable)


_TAGS = Property(name="tags", data_type=DataType.TEXT_ARRAY, tokenization=Tokenization.FIELD, index_searchable=False)
_BODY = _stored("body", DataType.TEXT)


def _ranged(name: str) -> Property:
    return Property(name=name, data_type=DataType.INT, index_filterable=False, index_range_filters=True)


async def create_missing(client: WeaviateAsyncClient, settings: Settings) -> Collections:
    names = collection_names(settings.namespace, settings.collection)
    passage_properties = [
        _TAGS,
        _ranged("since"),
        Property(name="terms", data_type=DataType.TEXT, tokenization=Tokenization.WHITESPACE, index_filterable=False),
        _stored("record", DataType.TEXT),
        _stored("version", DataType.INT),
        _stored("number", DataType.INT),
    ]
    definitions: list[tuple[str, list[Property], int]] = [
        (names.records, [_TAGS, _ranged("seq"), _BODY], settings.shards),
        (names.passages, passage_properties, settings.shards),
        (names.stamp, [_BODY], 1),
    ]
    for name, properties, shards in definitions:
        if not await client.collections.exists(name):
            await _create(client, name, properties, shards, settings.replication)
    for name, _, _ in definitions:
        await _wait_for_index(client, name)
    return names


async def _wait_for_index(client: WeaviateAsyncClient, name: str) -> None:
    """Waits until a collection can be read. One that another process is creating is listed a moment before that."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            await asyncio.wait_for(
                client.collections.use(name).query.fetch_objects(limit=1, return_properties=[]), READ_DEADLINE
            )
        except WeaviateQueryError as error:
            if not attempts_left or "non-existing index" not in str(error):
                raise
            await asyncio.sleep(0.25)
        else:
            return


async def _create(client: WeaviateAsyncClient, name: str, properties: list[Property], shards: int, copies: int) -> None:
    # Every search is confined to one user, which Weaviate answers by a scan: a graph index would only slow writes.
    index: Any = Configure.VectorIndex.flat(distance_metric=VectorDistances.COSINE)
    try:
        await client.collections.create(
            name,
            properties=properties,
            vector_config=Configure.Vectors.self_provided(vector_index_config=index),
            inverted_index_config=Configure.inverted_index(stopwords_preset=StopwordsPreset.NONE),
            sharding_config=Configure.sharding(desired_count=shards),
            replication_config=Configure.replication(factor=copies),
        )
    except UnexpectedStatusCodeError:
        if not await client.collections.exists(name):  # otherwise another process was first
            raise
