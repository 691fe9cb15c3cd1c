"""`memstream search`."""

from collections.abc import Sequence
from typing import Any

import click

from memstream.cli.client import call, client_options, echo_json, one_line
from memstream.cli.options import option


@click.command()
@click.argument("query", nargs=-1, required=True)
@option("user", "Whose memory to search.", required=True)
@option("limit", "Results to show.", default=10)
@option("kinds", "Only these: turn, fact or summary, separated by commas.")
@option("as_of", "What was true at this time.")
@client_options
def search(
    query: Sequence[str], user: str, limit: int, kinds: str | None, as_of: str | None, url: str, as_json: bool
) -> None:
    """Search one user's memory in a running service."""
    body = {"user_id": user, "query": " ".join(query), "limit": limit, "as_of": as_of}
    if kinds:
        body["kinds"] = kinds.replace(",", " ").split()
    reply = call(url, "POST", "/v1/search", body).json()
    if as_json:
        echo_json(reply)
    else:
        click.echo("\n".join(map(result_line, reply["results"])) or "nothing found")


def result_line(result: dict[str, Any]) -> str:
    speaker = f"{result['name']}: " if result["name"] else ""
    text = one_line(speaker + (result.get("passage") or result["text"]))
    mark = "  [outdated]" if result["outdated"] else ""
    return f"{result['score']:5.2f}  {result['kind']:<7}  {str(result['timestamp'])[:10]}  {text}{mark}"
