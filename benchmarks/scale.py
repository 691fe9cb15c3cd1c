"""Search under ingest, among 10,000 users, for one huge user, and cold on Weaviate: `scale.py DIR`.

The baseline is the data set's longest conversation, with all of the set's questions asked of it. Large stores are
filled with copies of the set's turns and vectors, written straight to the store.
"""

import asyncio
import itertools
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import weaviate
from weaviate.classes.config import Configure, DataType, Property, Tokenization
from weaviate.classes.data import DataObject
from weaviate.classes.init import Auth
from weaviate.classes.query import Filter

import servers
from harness import Client, percentiles, serve, verdict
from memstream.evaluation.dataset import Question, load
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.records import TurnRecord
from memstream.memory.tags import Tags
from memstream.memory.turns import Turn
from memstream.runtime.backends import open_store
from memstream.settings import Settings

HUGE_TURNS = 100_000
USERS, TURNS_EACH = 10_000, 10
SEARCHES, COLD_SEARCHES = 600, 60
PAUSE = 0.02  # between searches under ingest: back to back, they would leave it no processor
SEARCHABLE = 'ingest_to_available_seconds_count{lane="turn"}'
HITS = 'cache_lookups_total{result="hit"}'


def p95(label: str, client: Client, questions: Sequence[Question], user: str, pause: float = 0) -> float:
    client.search(questions[0], user)
    millis = []
    for question in questions:
        millis.append(client.search(question, user)[0])
        time.sleep(pause)
    median, tail = percentiles(millis)
    print(f"  {label}: p50 {median:.1f} ms, p95 {tail:.1f} ms", flush=True)
    return tail


def under_ingest(client: Client, turns: Sequence[Turn], rate: float, questions: Sequence[Question], user: str) -> float:
    """Returns the search p95 while the same user is sent five turns at a time, on a fixed schedule."""
    done, start, before = threading.Event(), time.perf_counter(), client.metric(SEARCHABLE)

    def send() -> None:
        with closing(Client(client.port, client.pid)) as sender:
            for sent in range(0, len(turns), 5):
                if done.wait(start + sent / rate - time.perf_counter()):
                    break
                fields = [{"user_id": user, "content": t.content, "name": t.name} for t in turns[sent : sent + 5]]
                sender.call("/v1/turns", {"turns": fields})

    thread = threading.Thread(target=send)
    thread.start()
    try:
        tail = p95("during ingest", client, questions, user, PAUSE)
        reached = (client.metric(SEARCHABLE) - before) / (time.perf_counter() - start)
        print(f"  {reached:.0f} turns/s became searchable meanwhile, of {rate:.0f} sent")
        return tail
    finally:
        done.set()
        thread.join()


async def stored_turns(data: str, users: Sequence[str]) -> list[TurnRecord]:
    async with open_store(Settings(data=Path(data))) as store:
        found = [await store.find([Tags(owner_of(DEFAULT_TENANT, user)).memory()]) for user in users]
    return [record for records in found for record in records if record.kind == "turn"]


async def fill(data: str, records: Iterator[TurnRecord]) -> None:
    async with open_store(Settings(data=Path(data))) as store:
        while batch := list(itertools.islice(records, 5000)):
            await store.write(batch)


def copies(originals: Sequence[TurnRecord], count: int, per_user: int, prefix: str) -> Iterator[TurnRecord]:
    for n, original in zip(range(count), itertools.cycle(originals)):
        session = f"{original.session_id}/{n // len(originals)}"
        fields = {"user_id": f"{prefix}{n // per_user}", "id": str(n), "sources": (str(n),), "session_id": session}
        yield original.model_copy(update=fields | {"seq": n})


def cold_on_weaviate(turns: Sequence[Turn], records: Sequence[TurnRecord], questions: Sequence[Question]) -> None:
    """Alternates searches with the cache off, so that each is cold, and bare fetches of the same turns."""
    with tempfile.TemporaryDirectory() as folder:
        server = servers.weaviate(Path(folder, "weaviate"), ports := servers.free_ports(6))
        server.start()
        key = Auth.api_key(str(server.settings["weaviate_api_key"]))
        try:
            with (
                serve(data=folder, cache_mb=0, **server.settings) as client,
                weaviate.connect_to_local(
                    "127.0.0.1", ports[0], ports[1], auth_credentials=key, skip_init_checks=True
                ) as bare,
            ):
                client.ingest(turns)
                user, fetches, searches = turns[0].user_id, [], []
                collection = _bare_collection(bare, records)
                for question in questions[:COLD_SEARCHES]:
                    start = time.perf_counter()
                    collection.query.fetch_objects(
                        filters=Filter.by_property("user").equal(user), include_vector=True, limit=len(turns)
                    )
                    fetches.append((time.perf_counter() - start) * 1000)
                    searches.append(client.search(question, user)[0])
        finally:
            server.stop(grace=0)
    print("  cold search p50 {:.0f} ms, p95 {:.0f} ms".format(*percentiles(searches)))
    print("  bare fetch p50 {:.0f} ms, p95 {:.0f} ms".format(*percentiles(fetches)))
    verdict(
        f"cold search ÷ bare fetch of {len(turns)} turns, p50",
        percentiles(searches)[0] / percentiles(fetches)[0],
        at_most=1,
    )


def _bare_collection(client: Any, records: Sequence[TurnRecord]) -> Any:
    properties = [
        Property(name="user", data_type=DataType.TEXT, tokenization=Tokenization.FIELD),
        Property(name="text", data_type=DataType.TEXT),
    ]
    vectors = Configure.Vectors.self_provided(vector_index_config=Configure.VectorIndex.flat())
    collection = client.collections.create("Bare", properties=properties, vector_config=vectors)
    collection.data.insert_many(
        [
            DataObject({"user": r.user_id, "text": r.text}, vector={"default": r.passages[0].vector.tolist()})
            for r in records
        ]
    )
    return collection


def main(folder: Path) -> None:
    dataset = load(folder)
    questions, sizes = dataset.questions[:SEARCHES], Counter(turn.user_id for turn in dataset.turns)
    [(user, size)] = sizes.most_common(1)
    with tempfile.TemporaryDirectory() as data:
        with serve(data=data) as client:
            rate = client.ingest(dataset.turns)
            baseline = p95(f"{size} turns", client, questions, user)
            other = sizes.most_common(2)[-1][0]  # this user gains turns, so it must not be the baseline's
            busy = (
                p95("idle", client, questions, other, PAUSE),
                under_ingest(client, dataset.turns, rate / 2, questions, other),
            )
            verdict("p95 during ingest at half the top rate ÷ idle", busy[1] / busy[0], at_most=3)
        originals = asyncio.run(stored_turns(data, [name for name in sizes if name != other] or [user]))
        asyncio.run(fill(data, copies(originals, USERS * TURNS_EACH, TURNS_EACH, "many-")))
        asyncio.run(fill(data, copies(originals, HUGE_TURNS, HUGE_TURNS, "huge-")))
        with serve(data=data) as client:
            for number, question in zip(range(USERS), itertools.cycle(questions)):
                client.search(question, f"many-{number}")
            verdict(
                f"p95 with {USERS:,} users ÷ baseline",
                p95("many users", client, questions, user) / baseline,
                at_most=1.5,
            )
            hits, start = client.metric(HITS), time.perf_counter()
            first = client.search(questions[0], "huge-0")[0]
            while client.metric(HITS) == hits and time.perf_counter() - start < 300:
                time.sleep(10)
                client.search(questions[0], "huge-0")
            print(f"  first search of the huge user {first:.0f} ms; cached within {time.perf_counter() - start:.0f} s")
            huge = p95("huge user", client, questions, "huge-0")
            verdict(f"p95 with {HUGE_TURNS:,} turns ÷ baseline", huge / baseline, at_most=5)
            print(f"  cache {client.metric('cache_bytes') / 1e6:.0f} MB of {Settings().cache_mb}")
            verdict("peak memory of `serve` in MB", client.peak_memory_mb(), at_most=500 + Settings().cache_mb)
    own = [turn for turn in dataset.turns if turn.user_id == user]
    cold_on_weaviate(own, [record for record in originals if record.user_id == user], questions)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
