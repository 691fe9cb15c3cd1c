"""Erasing one small user from the embedded folder: beside many turns of others, and in an empty one."""

import argparse
import asyncio
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import httpx

from harness import Client, serve
from load.filling import drafts_of, history
from memstream.evaluation.dataset import load
from memstream.log.base import addressed
from memstream.log.topics import CHANGES, TURNS
from memstream.memory.input.turns import Turn
from memstream.memory.messages import Change
from memstream.recovery.backends import open_backends
from memstream.runtime.topology import STAGES
from memstream.settings import Settings

TURNS_EACH, ERASED_TURNS, ERASURES = 200, 20, 21


async def fill(folder: Path, turns: Sequence[Turn], count: int) -> None:
    """Writes the others' records to the store and their messages to the log, where they count as finished."""
    drafts = await drafts_of(turns)
    async with open_backends(Settings(data=folder)) as backends:
        await backends.prepare()
        for user in range(count // TURNS_EACH):
            records = list(history(drafts, user, TURNS_EACH))
            changes = (
                Change(**r.ownership, command_id="", position=r.origin, outcome="applied", records=(r,))
                for r in records
            )
            messages = [*(addressed(TURNS, each) for each in records), *(addressed(CHANGES, each) for each in changes)]
            await asyncio.gather(backends.store.write(records), backends.log.publish(messages))
    with closing(sqlite3.connect(folder / "memstream.log.sqlite3")) as db, db:
        finished = [(stage.reads, name, count) for name, stage in STAGES.items() if stage.reads in (TURNS, CHANGES)]
        db.executemany("REPLACE INTO groups VALUES (?, ?, ?, '')", finished)


def erasure_millis(client: Client, turns: Sequence[Turn], user_id: str) -> float:
    client.ingest([turn.model_copy(update={"user_id": user_id}) for turn in turns[:ERASED_TURNS]])
    with httpx.Client(base_url=f"http://127.0.0.1:{client.port}", timeout=600, trust_env=False) as http:
        time.sleep(0.3)  # for the summarizer
        began = time.perf_counter()
        http.delete("/v1/users", params={"user_id": user_id}).raise_for_status()
        return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that `memstream convert` made")
    parser.add_argument("--others", type=int, default=200_000, help="turns of other users")
    given = parser.parse_args()
    turns, others = load(given.data).turns, given.others // TURNS_EACH * TURNS_EACH
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        asyncio.run(fill(Path(scratch, "crowded"), turns, others))
        clients = [stack.enter_context(serve(data=Path(scratch, name))) for name in ("empty", "crowded")]
        millis = [[erasure_millis(client, turns, f"leaver-{n}") for client in clients] for n in range(ERASURES)]
    empty, crowded = map(median, zip(*millis, strict=True))
    print(
        f"median erasure: {empty:.0f} ms alone, {crowded:.0f} ms beside {others:,} turns; ratio {crowded / empty:.2f}"
    )


if __name__ == "__main__":
    main()
