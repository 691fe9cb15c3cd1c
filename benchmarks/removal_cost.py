"""How long each removal takes for one user, and how much of their conversations goes with it."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from harness import serve
from memstream.evaluation.dataset import load

EACH = 7  # memories for each kind of removal
Json = dict[str, Any]
REMOVALS: dict[str, Callable[[Json, Json], tuple[str, str, Json | None]]] = {
    "hide": lambda memory, _: ("PATCH", f"memories/{memory['id']}", {"hidden": True}),
    "delete": lambda memory, _: ("DELETE", f"memories/{memory['id']}", None),
    "erase": lambda memory, _: ("POST", f"memories/{memory['id']}/erase", None),
    "delete its message": lambda memory, user: (
        "POST",
        "turns?wait=resolved&timeout=600",
        {"turns": [user | {"event_id": memory["sources"][0], "op": "delete"}]},
    ),
}


def timed(http: httpx.Client, method: str, path: str, body: Json | None) -> float:
    began = time.perf_counter()
    http.request(method, path, json=body).raise_for_status()
    return (time.perf_counter() - began) * 1000


def words_listed(http: httpx.Client, user: Json) -> int:
    words, page = 0, {"next_cursor": ""}
    while page.get("next_cursor") is not None:
        cursor = {"cursor": page["next_cursor"]} if page["next_cursor"] else {}
        page = http.get("turns", params=user | cursor | {"limit": 500}).raise_for_status().json()
        words += sum(len(turn["text"].split()) for turn in page["turns"])
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that `memstream convert` made; its first user is taken")
    parser.add_argument("--turns", type=int, help="only so many of them")
    given = parser.parse_args()
    turns = load(given.data).turns
    user = {"user_id": turns[0].user_id}
    turns = [turn for turn in turns if turn.user_id == user["user_id"]][: given.turns]
    with tempfile.TemporaryDirectory() as folder, serve(data=folder) as client:
        client.ingest(turns)
        with httpx.Client(base_url=f"http://127.0.0.1:{client.port}/v1/", timeout=600, trust_env=False) as http:
            memories = http.get("memories", params=user | {"limit": 500}).raise_for_status().json()["memories"]
            memories = sorted({each["sources"][0]: each for each in memories}.values(), key=lambda each: each["text"])
            random.Random(0).shuffle(memories)
            words = words_listed(http, user)
            print(f"{len(turns):,} turns, {words:,} words")
            for number, (name, removal) in enumerate(REMOVALS.items()):
                rows = []
                for memory in memories[number :: len(REMOVALS)][:EACH]:
                    method, path, body = removal(memory, user)
                    query = "" if "?" in path else f"?{httpx.QueryParams(user)}"
                    millis = timed(http, method, path + query, body)
                    context = timed(http, "POST", "context", user | {"query": memory["text"]})
                    before, words = words, words_listed(http, user)
                    rows.append((millis, context, before - words))
                millis, context, gone = map(median, zip(*rows, strict=True))
                print(f"{name}: {millis:.0f} ms, the next context {context:.0f} ms, {gone:.0f} words gone (medians)")


if __name__ == "__main__":
    main()
