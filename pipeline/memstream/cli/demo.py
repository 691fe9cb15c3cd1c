"""`memstream demo`."""

import tempfile
import time
from importlib.resources import files
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from memstream.cli.options import async_command, settings_options
from memstream.cli.search import result_line
from memstream.memory.input.turns import Turn, read_json
from memstream.settings import Settings

if TYPE_CHECKING:
    from memstream.api.service.base import Service

USER = "demo"
QUESTIONS = [("Where do I live?", None), ("Where do I live?", "2025-06-01")]
MIN_RELEVANCE = 0.01


@click.command()
@settings_options("embedder", "llm")
@async_command
async def demo(**options: Any) -> None:
    """Play a short conversation through the real stages, in a folder that is removed afterwards."""
    from memstream.api.service.base import open_service
    from memstream.runtime.node import run_node

    with tempfile.TemporaryDirectory(prefix="memstream-demo-") as folder:
        async with run_node(Settings(**options, data=Path(folder))) as node, open_service(node) as service:
            for number, line in enumerate((files("memstream.cli") / "demo.jsonl").read_bytes().splitlines()):
                await _play(service, Turn(user_id=USER, event_id=f"turn-{number}", **read_json(line)))
            await _show_recall(service)


async def _show_recall(service: "Service") -> None:
    from memstream.api import calls, schema

    click.secho("\nprofile, which opens every context:", bold=True)
    click.echo(indent((await calls.profile(service, schema.ProfileRequest(user_id=USER))).text, "    "))
    for question, as_of in QUESTIONS:
        start = time.perf_counter()
        asked = schema.Search(user_id=USER, query=question, limit=3, min_relevance=MIN_RELEVANCE, as_of=as_of)
        found = await calls.search(service, asked)
        click.secho(f"\nrecall{f' as of {as_of}' if as_of else ''}: {question}  ({_since(start)})", bold=True)
        for result in found.results:
            click.echo(f"   {result_line(result.model_dump())}")


async def _play(service: "Service", turn: Turn) -> None:
    from memstream.api import calls, schema

    click.secho(f"{turn.timestamp:%Y-%m-%d} {turn.role}: {turn.content}", bold=True)
    listing, event = schema.ListMemories(user_id=USER), schema.Event(user_id=USER, event_id=turn.event_id)
    before = {memory.id: memory for memory in (await calls.list_memories(service, listing)).memories}
    start = time.perf_counter()
    await calls.publish(service, schema.Publish(turns=[turn], wait="searchable"))
    searchable = _since(start)
    while (status := await calls.turn_status(service, event)).state in ("pending", "searchable"):
        await calls.publish(service, schema.Publish(turns=[turn], wait="resolved"))
    click.echo(f"    searchable after {searchable}, {status.reason or status.state} after {_since(start)}")
    for memory in (await calls.list_memories(service, listing)).memories:
        if memory.id not in before:
            click.secho(f"    learned     {memory.text}", fg="green")
        elif memory.version != before[memory.id].version:
            click.secho(f"    superseded  {before[memory.id].text}  →  {memory.text}", fg="yellow")


def _since(start: float) -> str:
    return f"{(time.perf_counter() - start) * 1000:.0f} ms"
