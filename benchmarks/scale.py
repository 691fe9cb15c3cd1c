"""Search on the embedded store under ingest, among 10,000 users and for one huge user: `scale.py DIR`.

The baseline is the data set's longest conversation, with all of the set's questions asked of it. Large stores are
filled with copies of the set's turns and random vectors, written straight to the store.

`scale.py --cold DIR...` times a cold search on both stores, for a user as long as each set's longest conversation and
for one with 30,000 of the first set's turns. Searches alternate with fetches, and medians are compared. A *bare fetch*
is Weaviate's own client reading each turn's text and one vector from a plain collection. *Reading the records* is
Memstream's store doing nothing else. The long user's replies are also compared: cold, warm and read in pages.
"""

import asyncio
import gc
import itertools
import json
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

import servers
from harness import Client, percentiles, serve, verdict
from load.filling import drafts_of, history, other, write_all
from load.one_user import bare_fetch, plain_client
from memstream.concurrency.batching import chunks
from memstream.evaluation.dataset import Dataset, Question, load
from memstream.memory.ids import DEFAULT_TENANT, owner_of
from memstream.memory.input.turns import Turn
from memstream.memory.records import with_index
from memstream.memory.tags import Tags
from memstream.recovery.backends import open_store
from memstream.settings import Settings
from memstream.store.reader import stored_pages

HUGE_TURNS, HUGE_CACHE_MB = 100_000, 1024  # the default cache does not hold such a user
USERS, TURNS_EACH = 10_000, 10
SEARCHES = 600
PAUSE = 0.02  # between searches under ingest: back to back, they would leave it no processor
SEARCHABLE = 'ingest_to_available_seconds_count{lane="turn"}'
LONG_TURNS, LONG_USER = 30_000, 120  # the user's number puts their seqs after those of the log
COLD_SEARCHES, RESTARTS = 21, 3
ALLERGY = "I am allergic to penicillin."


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


async def fill(data: str, turns: Sequence[Turn]) -> None:
    drafts = await drafts_of(turns)
    small = (record for user in range(USERS) for record in history(drafts, user, TURNS_EACH))
    records = itertools.chain(small, history(drafts, USERS, HUGE_TURNS))
    async with open_store(Settings(data=Path(data))) as store:
        await write_all(store, iter(lambda: list(itertools.islice(records, 5000)), []))


def main(folder: Path) -> None:
    dataset = load(folder)
    questions, sizes = dataset.questions[:SEARCHES], Counter(turn.user_id for turn in dataset.turns)
    [(user, size)] = sizes.most_common(1)
    with tempfile.TemporaryDirectory() as data:
        with serve(data=data) as client:
            rate = client.ingest(dataset.turns)
            baseline = p95(f"{size} turns", client, questions, user)
            growing = sizes.most_common(2)[-1][0]  # this user gains turns, so it must not be the baseline's
            busy = (
                p95("idle", client, questions, growing, PAUSE),
                under_ingest(client, dataset.turns, rate / 2, questions, growing),
            )
            verdict("p95 during ingest at half the top rate ÷ idle", busy[1] / busy[0], at_most=3)
        asyncio.run(fill(data, dataset.turns))
        with serve(data=data, cache_mb=HUGE_CACHE_MB) as client:
            for number, question in zip(range(USERS), itertools.cycle(questions)):
                client.search(question, other(number))
            verdict(
                f"p95 with {USERS:,} users ÷ baseline",
                p95("many users", client, questions, user) / baseline,
                at_most=1.5,
            )
            print(f"  first search of the huge user {client.search(questions[0], other(USERS))[0]:.0f} ms")
            huge = p95("huge user", client, questions, other(USERS))
            verdict(f"p95 with {HUGE_TURNS:,} turns ÷ baseline", huge / baseline, at_most=5)
            print(f"  cache {client.metric('cache_bytes') / 1e6:.0f} MB of {HUGE_CACHE_MB}")
            verdict("peak memory of `serve` in MB", client.peak_memory_mb(), at_most=1000 + HUGE_CACHE_MB)


def longest_of(dataset: Dataset) -> list[Turn]:
    [(longest, _)] = Counter(turn.user_id for turn in dataset.turns).most_common(1)
    return [turn for turn in dataset.turns if turn.user_id == longest]


def replies(client: Client, questions: Sequence[Question], user: str, turn: Turn) -> list[object]:
    """The sources of a search's results and the text of a context, with some filters and with none."""
    found: list[object] = []
    midway = turn.timestamp and turn.timestamp.isoformat()
    filtered: list[dict[str, object]] = [
        {"speaker": turn.name},
        {"until": midway},
        {"as_of": midway},
        {"session_id": "s0", "role": turn.role},
    ]
    for question, filters in zip(questions, [*filtered, {}], strict=False):
        body = {"user_id": user, "query": question.query, "now": "2026-01-01", **filters}
        found.append([each["sources"] for each in json.loads(client.call("/v1/search", body))["results"]])
        found.append(json.loads(client.call("/v1/context", body))["text"])
    return found


async def timed_against_fetches(
    label: str, options: Mapping[str, Any], user: str, search: Callable[[int], float], times: int
) -> None:
    settings, tag = Settings(**options), Tags(owner_of(DEFAULT_TENANT, user)).memory()
    async with AsyncExitStack() as stack:
        if not settings.weaviate:  # a running service locks its folder
            copy = shutil.copytree(settings.data, Path(stack.enter_context(tempfile.TemporaryDirectory()), "data"))
            settings = Settings(data=copy)
        store = await stack.enter_async_context(open_store(settings))

        async def read() -> float:
            start = time.perf_counter()
            async for _ in stored_pages(store, [tag]):
                pass
            return time.perf_counter() - start

        fetches: dict[str, Callable[[], Awaitable[float]]] = {"reading the records": read}
        if settings.weaviate:
            records = with_index([record async for page in stored_pages(store, [tag]) for record in page])
            fetches["bare fetch"] = await bare_fetch(await stack.enter_async_context(plain_client(settings)), records)
        gc.freeze()
        rounds = [
            [await asyncio.to_thread(search, number), *[1000 * await fetch() for fetch in fetches.values()]]
            for number in range(times)
        ]
    searched, *fetched = np.median(rounds, axis=0)
    for name, millis in zip(fetches, fetched, strict=True):
        verdict(f"{label}: cold search, {searched:.0f} ms ÷ {name}, {millis:.0f} ms", searched / millis, at_most=1.3)


async def cold_on(store_name: str, options: Mapping[str, Any], datasets: Mapping[str, Dataset]) -> None:
    long, first = other(LONG_USER), next(iter(datasets.values()))
    with serve(**options, summary_delay=0) as client:
        client.ingest([Turn(user_id=long, content=ALLERGY, timestamp=datetime(2020, 1, 1, tzinfo=UTC))])
    async with open_store(Settings(**options)) as store:
        for user, dataset in enumerate(datasets.values()):
            count = len(drafts := await drafts_of(longest_of(dataset)))
            records = itertools.chain(
                history(drafts, user, count), history(drafts, LONG_USER, 0 if user else LONG_TURNS)
            )
            await write_all(store, chunks(list(records), 500))

    with serve(**options, cache_mb=0) as client:
        for user, (name, dataset) in enumerate(datasets.items()):

            def search(number: int, user: int = user, questions: Sequence[Question] = dataset.questions) -> float:
                return client.search(questions[number], other(user))[0]

            await timed_against_fetches(f"{store_name}, {name}", options, other(user), search, COLD_SEARCHES)

    def after_a_restart(number: int) -> float:
        with serve(**options) as client:
            client.search(first.questions[number], other(0))
            return client.search(first.questions[number], long)[0]

    await timed_against_fetches(f"{store_name}, {LONG_TURNS:,} turns", options, long, after_a_restart, RESTARTS)
    found, midway = [], (turns := longest_of(first))[len(turns) // 2]
    for name, cache_mb in (("cold", 512), ("warm", 512), ("in pages", 0)):
        with serve(**options, cache_mb=cache_mb) as client:
            if name != "cold":
                client.search(first.questions[0], long)
            start = time.perf_counter()
            found.append(replies(client, first.questions, long, midway))
            seconds = (time.perf_counter() - start) / len(found[-1])
            print(f"  {name}: {seconds:.2f} s a reply, and a peak of {client.peak_memory_mb():.0f} MB")
    verdict(
        f"{store_name}: replies that differ", sum(not a == b == c for a, b, c in zip(*found, strict=True)), at_most=0
    )
    verdict(f"{store_name}: empty replies", sum(not each for each in found[0]), at_most=0)
    verdict(f"{store_name}: contexts with the allergy", str(found[0]).count(ALLERGY), at_least=3)


async def cold(folders: Sequence[Path]) -> None:
    datasets = {folder.name: load(folder) for folder in folders}
    with tempfile.TemporaryDirectory() as scratch:
        await cold_on("embedded", {"data": Path(scratch, "embedded")}, datasets)
        server = servers.weaviate(Path(scratch, "weaviate"), servers.free_ports(6))
        try:
            server.start()
            await cold_on("Weaviate", {"data": Path(scratch, "log"), **server.settings}, datasets)
        finally:
            server.stop()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--cold"] and sys.argv[2:]:
        asyncio.run(cold(list(map(Path, sys.argv[2:]))))
    else:
        main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
