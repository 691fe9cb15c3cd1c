"""One user with a long history, and that user's cold search against a bare fetch of the same records."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import urlsplit

import weaviate
from weaviate.classes.config import Configure, DataType, Property, Tokenization
from weaviate.classes.data import DataObject
from weaviate.classes.init import Auth
from weaviate.classes.query import Filter

from harness import Client
from load.bench import Bench, open_ours, open_servers
from memstream.concurrency.batching import chunks
from memstream.evaluation.dataset import Question
from memstream.memory.input.turns import Turn
from memstream.memory.records import SearchableRecord, with_index
from memstream.memory.tags import Tags
from memstream.recovery.backends import open_store
from memstream.settings import Settings

# Without a cache every search is cold. Summaries do not wait, so that none falls due while it is timed.
ONE_USER_OPTIONS = {"cache_mb": 0, "summary_delay": 0}
SEARCHES = 100
_WARM_UP_SEARCHES = 3
_LEAST_TURNS = 20
_FETCHED_AT_ONCE = 5000  # Weaviate gives at most 10,000 for one query


def longest_conversation(bench: Bench, user_id: str) -> list[Turn]:
    [(longest, count)] = Counter(turn.user_id for turn in bench.turns).most_common(1)
    own = [turn.model_copy(update={"user_id": user_id}) for turn in bench.turns if turn.user_id == longest]
    return own[: bench.scaled(count, least=_LEAST_TURNS)]


async def search_seconds(client: Client, question: Question, user_id: str) -> float:
    millis, _ = await asyncio.to_thread(client.search, question, user_id)
    return millis / 1000


async def cold_search(bench: Bench) -> None:
    conversation, figures = longest_conversation(bench, "cold"), bench.figures
    async with (
        open_servers(bench.folder / "cold") as servers,
        open_ours(servers, model_seconds=0) as ours,
        ours.serve(**ONE_USER_OPTIONS) as client,
    ):
        settings = ours.deployment.settings
        await asyncio.to_thread(client.ingest, conversation)
        await ours.deployment.settle()
        async with open_store(settings) as store, plain_client(settings) as plain:
            records = with_index(await store.find([Tags(conversation[0].owner).memory()]))
            figures.add("cold search, records of the user", len(records), f"{len(conversation)} are turns")
            fetch, fetches, searches = await bare_fetch(plain, records), [], []
            for question in itertools.islice(
                itertools.cycle(bench.questions), _WARM_UP_SEARCHES + bench.scaled(SEARCHES)
            ):
                fetches.append(await fetch())
                searches.append(await search_seconds(client, question, conversation[0].user_id))
    fetched, _ = figures.add_times("bare fetch", fetches[_WARM_UP_SEARCHES:])
    searched, _ = figures.add_times("cold search", searches[_WARM_UP_SEARCHES:])
    figures.add("cold search ÷ bare fetch, p50", searched / fetched)


def plain_client(settings: Settings) -> weaviate.WeaviateAsyncClient:
    url, key = urlsplit(str(settings.weaviate)), Auth.api_key(str(settings.weaviate_api_key))
    return weaviate.use_async_with_local(
        str(url.hostname), url.port or 80, settings.weaviate_grpc_port, auth_credentials=key, skip_init_checks=True
    )


async def bare_fetch(
    client: weaviate.WeaviateAsyncClient, records: Sequence[SearchableRecord]
) -> Callable[[], Awaitable[float]]:
    """Stores each record's text and first vector in a plain collection. The function returned times their fetch."""
    properties = [
        Property(name="user", data_type=DataType.TEXT, tokenization=Tokenization.FIELD),
        Property(name="text", data_type=DataType.TEXT),
    ]
    flat = Configure.Vectors.self_provided(vector_index_config=Configure.VectorIndex.flat())
    await client.collections.delete("Fetched")
    collection = await client.collections.create("Fetched", properties=properties, vector_config=flat)
    parts = {f"{records[0].user_id} {n}": part for n, part in enumerate(chunks(records, _FETCHED_AT_ONCE))}
    for name, part in parts.items():
        await collection.data.insert_many(
            [
                DataObject({"user": name, "text": r.text}, vector={"default": r.passages[0].vector.tolist()})
                for r in part
            ]
        )

    async def fetch() -> float:
        start = time.perf_counter()
        for name, part in parts.items():
            own = Filter.by_property("user").equal(name)
            await collection.query.fetch_objects(filters=own, include_vector=True, limit=len(part))
        return time.perf_counter() - start

    return fetch
