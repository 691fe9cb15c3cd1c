"""Search on the embedded store under ingest, among 10,000 users and for one huge user: `scale.py DIR`.

The baseline is the data set's longest conversation, with all of the set's questions asked of it. Large stores are
filled with copies of the set's turns and random vectors, written straight to the store.
"""

import asyncio
import itertools
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from harness import Client, percentiles, serve, verdict
from load.filling import drafts_of, history, other, write_all
from memstream.evaluation.dataset import Question, load
from memstream.memory.input.turns import Turn
from memstream.recovery.backends import open_store
from memstream.settings import Settings

HUGE_TURNS = 100_000
USERS, TURNS_EACH = 10_000, 10
SEARCHES = 600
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
        with serve(data=data) as client:
            for number, question in zip(range(USERS), itertools.cycle(questions)):
                client.search(question, other(number))
            verdict(
                f"p95 with {USERS:,} users ÷ baseline",
                p95("many users", client, questions, user) / baseline,
                at_most=1.5,
            )
            hits, start = client.metric(HITS), time.perf_counter()
            first = client.search(questions[0], other(USERS))[0]
            while client.metric(HITS) == hits and time.perf_counter() - start < 300:
                time.sleep(10)
                client.search(questions[0], other(USERS))
            print(f"  first search of the huge user {first:.0f} ms; cached within {time.perf_counter() - start:.0f} s")
            huge = p95("huge user", client, questions, other(USERS))
            verdict(f"p95 with {HUGE_TURNS:,} turns ÷ baseline", huge / baseline, at_most=5)
            print(f"  cache {client.metric('cache_bytes') / 1e6:.0f} MB of {Settings().cache_mb}")
            verdict("peak memory of `serve` in MB", client.peak_memory_mb(), at_most=500 + Settings().cache_mb)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
