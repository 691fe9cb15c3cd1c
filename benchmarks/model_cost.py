"""What is sent to the language model for each of a user's turns, and what gathering turns saves and delays.

The model is scripted: it quotes a turn's first statement about its speaker. That sets the work, not the quality.
"""

import asyncio
import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import click
import httpx
from aiohttp import web

from chaos.endpoint import Endpoint, Json
from harness import percentiles, serve
from load.plots import plot
from load.script import QuotingScript
from memstream.concurrency.batching import chunks
from memstream.evaluation.dataset import load
from memstream.memory.input.turns import Turn
from memstream.text.tokens import estimate_tokens

SUMMARY_DELAY = 5
GATHERED = 10
WINDOWS = (0, 2, 5, 10, 20)  # seconds
SECONDS_BETWEEN_TURNS = 2.0
MODEL_SECONDS = 1.0


class Script(QuotingScript):
    def reflection(self, _: Json) -> Json:
        return {"insights": []}


class CountingEndpoint(Endpoint):
    def __init__(self, seconds: float) -> None:
        super().__init__(Script(), lambda: seconds)
        self.chars: Counter[str] = Counter()
        self.tokens = 0

    async def _chat(self, request: web.Request) -> web.Response:
        body = await request.json()
        schema = json.dumps(body["response_format"], separators=(",", ":"))
        sent = "".join([schema, *(message["content"] for message in body["messages"])])
        self.chars[body["response_format"]["json_schema"]["name"]] += len(sent)
        self.tokens += estimate_tokens(sent)
        return await super()._chat(request)


@asynccontextmanager
async def running(endpoint: CountingEndpoint, checkout: Path | None, **more: Any) -> AsyncIterator[httpx.AsyncClient]:
    """Yields a client of a new service. On exit it waits until the pending summaries and insights are requested."""
    settings = {
        "llm_model": "scripted",
        "llm_base_url": endpoint.url,
        "log_level": "warning",
        "summary_delay": SUMMARY_DELAY,
    } | more
    with tempfile.TemporaryDirectory() as data, serve(checkout, data=data, **settings) as service:
        url, limits = f"http://127.0.0.1:{service.port}", httpx.Limits(max_connections=None)
        async with endpoint, httpx.AsyncClient(base_url=url, timeout=600, limits=limits, trust_env=False) as http:
            yield http
            calls = None
            while calls != (calls := endpoint.calls.total()):
                await asyncio.sleep(more.get("summary_delay", SUMMARY_DELAY) + 2)


async def send(http: httpx.AsyncClient, turns: Sequence[Turn]) -> float:
    """Sends the turns, and returns the milliseconds until they are resolved."""
    body, began = {"turns": [turn.model_dump(mode="json", exclude_defaults=True) for turn in turns]}, time.monotonic()
    reply = await http.post("/v1/turns", json=body, params={"wait": "resolved", "timeout": 600})
    if reply.status_code != 200:
        raise RuntimeError(f"turns were not resolved: {reply.text[:200]}")
    return (time.monotonic() - began) * 1000


def grouped(turns: Sequence[Turn], field: str) -> list[list[Turn]]:
    groups: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        groups[getattr(turn, field)].append(turn)
    return list(groups.values())


async def cost(name: str, turns: Sequence[Turn], at_once: int, checkout: Path | None = None) -> float:
    async def replay(own: list[Turn]) -> None:
        for session in grouped(own, "session_id"):
            for batch in chunks(session, at_once):
                await send(http, batch)

    endpoint, stating = CountingEndpoint(0), sum(turn.role == "user" for turn in turns)
    async with running(endpoint, checkout, gather_seconds=2 if at_once > 1 else 0) as http:
        await asyncio.gather(*map(replay, grouped(turns, "user_id")))
    parts = ", ".join(f"{purpose} {chars / stating:,.0f}" for purpose, chars in endpoint.chars.most_common())
    total = endpoint.chars.total() / stating
    print(f"{name}: {total:,.0f} characters, about {endpoint.tokens / stating:,.0f} tokens ({parts})", flush=True)
    return total


async def lag(sessions: Sequence[list[Turn]], seconds: int) -> tuple[float, float]:
    """Tokens for each turn, and the p95 of the fact lag, with every session going on at a steady pace."""

    async def at(delay: float, turn: Turn) -> float:
        await asyncio.sleep(delay)
        return await send(http, [turn])

    endpoint = CountingEndpoint(MODEL_SECONDS)
    async with running(endpoint, None, gather_seconds=seconds, summary_delay=25) as http:
        lags = await asyncio.gather(
            *(
                at((place + number / len(sessions)) * SECONDS_BETWEEN_TURNS, turn)
                for number, session in enumerate(sessions)
                for place, turn in enumerate(session)
            )
        )
    tokens, p95 = endpoint.tokens / len(lags), percentiles(lags)[1]
    print(f"--gather-seconds {seconds}: about {tokens:,.0f} tokens a turn, fact lag p95 {p95 / 1000:.1f} s", flush=True)
    return tokens, p95


async def compare(turns: Sequence[Turn], baseline: Path | None) -> None:
    theirs = await cost("baseline, one turn at a time", turns, 1, baseline) if baseline else None
    for name, at_once in (("one turn at a time", 1), (f"{GATHERED} turns at a time", GATHERED)):
        ours = await cost(name, turns, at_once)
        if theirs:
            print(f"  {ours / theirs:.2f} of the baseline")


async def draw(users: Sequence[list[Turn]], file: Path) -> None:
    longest = [max(grouped(own, "session_id"), key=len)[:30] for own in users]
    points = [await lag(longest, seconds) for seconds in WINDOWS]
    line = {f"gathering {WINDOWS[0]} to {WINDOWS[-1]} s": points}
    ticks = range(0, int(points[0][0]) + 250, 250)
    file.write_text(plot("fact lag p95", "tokens for each turn", ticks, line, ("one model call", MODEL_SECONDS * 1000)))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--turns", default=200, show_default=True, help="How many of each user's turns to send.")
@click.option("--baseline", type=click.Path(exists=True, path_type=Path), help="Another checkout to compare with.")
@click.option("--plot", "file", type=click.Path(path_type=Path), help="Draw tokens against fact lag here instead.")
def main(folder: Path, turns: int, baseline: Path | None, file: Path | None) -> None:
    users = grouped(load(folder).turns, "user_id")
    asyncio.run(draw(users, file) if file else compare([turn for own in users for turn in own[:turns]], baseline))


if __name__ == "__main__":
    main()
