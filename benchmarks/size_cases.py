"""The costliest requests that a caller can send, one kind after another, while a second user's searches are timed.

The service is the embedded default, under a cap on its memory. Each kind has a deadline. Linux only.
"""

import json
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

from harness import Client, percentiles, serve

MEMORY_CAP = 4 * 2**30  # of address space for data, which counts more than is ever resident
DEADLINE = 120.0
_ASK = {"user_id": "loud", "query": "tea"}


def _post(http: httpx.Client, path: str, body: Any) -> int:
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return http.post(path, content=content, headers={"Content-Type": "application/json"}).status_code


def _idle(_: httpx.Client) -> int:
    time.sleep(3)
    return 200


def _turn(piece: str) -> Callable[[httpx.Client], int]:
    turn = {"user_id": "loud", "content": "a" + piece * (1_000_000 // len(piece.encode()))}
    return lambda http: _post(http, f"/v1/turns?wait=resolved&timeout={DEADLINE}", {"turns": [turn]})


def _edits(count: int) -> Callable[[httpx.Client], int]:
    def edit_at_once(http: httpx.Client) -> int:
        memory = http.post("/v1/memories", json={"user_id": "loud", "text": "Likes tea."}).json()
        path = f"/v1/memories/{memory['id']}?user_id=loud"
        with ThreadPoolExecutor(50) as pool:
            return max(pool.map(lambda n: http.patch(path, json={"metadata": {"n": n}}).status_code, range(count)))

    return edit_at_once


def _new_keys(http: httpx.Client) -> int:
    turns = [
        {"user_id": "keys", "content": "I like tea.", "metadata": {f"{turn}-{key}": 1 for key in range(1000)}}
        for turn in range(200)
    ]
    _post(http, f"/v1/turns?wait=resolved&timeout={DEADLINE}", {"turns": turns})
    return _post(http, "/v1/search", {"user_id": "keys", "query": "tea"})


def _cases() -> dict[str, Callable[[httpx.Client], int]]:
    kinds, lists = json.dumps(_ASK | {"kinds": ["x"] * 420_000}).encode(), b'{"turns":[' + b"[]," * 22_000_000 + b"[]]}"
    return {
        "nothing": _idle,
        "2 MiB of wrong kinds": lambda http: _post(http, "/v1/search", kinds),
        "63 MiB of empty lists": lambda http: _post(http, "/v1/turns", lists),
        "1 MB of '1 '": _turn("1 "),
        "1 MB of '1234 '": _turn("1234 "),
        "1 MB of 'password: '": _turn("password: "),
        "1 MB of combining marks": _turn("\u0301\u0316"),
        "100 concurrent edits": _edits(100),
        "400 concurrent edits": _edits(400),
        "200,000 new metadata keys": _new_keys,
    }


def _search_millis(client: Client) -> float:
    began = time.perf_counter()
    client.call("/v1/search", {"user_id": "quiet", "query": "Where do I live?"})
    return (time.perf_counter() - began) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serve(data=Path(folder), log_level="warning") as client:
        resource.prlimit(client.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        client.call("/v1/turns?wait=resolved", {"turns": [{"user_id": "quiet", "content": "I live in Oslo."}]})
        http = httpx.Client(base_url=f"http://127.0.0.1:{client.port}", timeout=DEADLINE, trust_env=False)
        print("| Beside | Status | Seconds | Search p95, ms | Slowest search, ms | Peak so far, MB |")
        with http, ThreadPoolExecutor(1) as sender:
            for name, case in _cases().items():
                began, running, millis = time.monotonic(), sender.submit(case, http), list[float]()
                while not millis or not running.done():
                    millis.append(_search_millis(client))
                    time.sleep(0.02)
                figures = (time.monotonic() - began, percentiles(millis)[1], max(millis), client.peak_memory_mb())
                print("| {} | {} | {:.1f} | {:.0f} | {:.0f} | {:.0f} |".format(name, running.result(), *figures))


if __name__ == "__main__":
    main()
