"""`memstream search` and `memstream context`."""

from collections.abc import Sequence
from typing import Any

import click

from memstream.cli.client import call, client_options, echo_json, one_line, show, user_option
from memstream.cli.options import option


@click.command()
@click.argument("query", nargs=-1, required=True)
@option("user", "Whose memory to search.", required=True)
@option("limit", "Results to show.", default=10)
@option("kinds", "Only these: turn, fact, summary or reflection, separated by commas.")
@option("as_of", "What was true at this time.")
@option("known_at", "What was believed at this time.")
@client_options
def search(query: Sequence[str], user: str, kinds: str | None, url: str, as_json: bool, **options: Any) -> None:
    """Search one user's memory in a running service."""
    body = {"user_id": user, "query": " ".join(query), **options}
    if kinds:
        body["kinds"] = kinds.replace(",", " ").split()
    reply = call(url, "POST", "/v1/search", body).json()
    if as_json:
        echo_json(reply)
    else:
        click.echo("\n".join(map(result_line, reply["results"])) or "nothing found")


@click.command()
@click.argument("query", nargs=-1, required=True)
@user_option
@option("max_tokens", "Size of the block.", default=2000)
@client_options
def context(query: Sequence[str], user: str, max_tokens: int, url: str, as_json: bool) -> None:
    """Print the block for a prompt, and its trace id."""
    reply = call(
        url, "POST", "/v1/context", {"user_id": user, "query": " ".join(query), "max_tokens": max_tokens}
    ).json()
    show(reply, as_json, lambda _: [reply["text"]], "")
    click.echo(f"{reply['tokens']:,} tokens; trace {reply['trace_id']}", err=True)


def result_line(result: dict[str, Any]) -> str:
    speaker = f"{result['name']}: " if result["name"] else ""
    text = one_line(speaker + (result.get("passage") or result["text"]))
    mark = "  [outdated]" if result["outdated"] else ""
    return f"{result['score']:5.2f}  {result['kind']:<7}  {str(result['timestamp'])[:10]}  {text}{mark}"
