"""`memstream proposals`."""

from typing import Any

import click

from memstream.cli.client import call, client_options, one_line, pages, segment, show, user_option
from memstream.cli.options import option


@click.group()
def proposals() -> None:
    """Changes that wait for a person."""


def _lines(proposal: dict[str, Any]) -> list[str]:
    changes = (
        f"    {c['op']:<6}  {one_line(c['before'], 100)}  →  {one_line(c['after'], 100)}" for c in proposal["changes"]
    )
    return [one_line(f"{proposal['id']}  {proposal['state']}  ({proposal['reason']})  {proposal['user_id']}"), *changes]


@proposals.command("list")
@option("user", "Whose to show. Without it, those of every user.")
@click.option("--state", help="pending (the default), stale, withdrawn, approved, rejected or all.")
@client_options
def list_proposals(user: str | None, state: str | None, url: str, as_json: bool) -> None:
    """Show them, oldest first."""
    reply = {"proposals": list(pages(url, "/v1/proposals", "proposals", user_id=user, state=state))}
    show(reply, as_json, lambda _: [line for each in reply["proposals"] for line in _lines(each)], "no proposals")


@proposals.command()
@click.argument("id")
@user_option
@client_options
def approve(id: str, user: str, url: str, as_json: bool) -> None:
    """Make the change."""
    show(call(url, "POST", f"/v1/proposals/{segment(id)}/approve", user_id=user).json(), as_json, _lines)


@proposals.command()
@click.argument("id")
@user_option
@click.option("--keep", is_flag=True, help="Keep what was said as a memory of its own.")
@client_options
def reject(id: str, user: str, keep: bool, url: str, as_json: bool) -> None:
    """Leave the memories as they are."""
    show(call(url, "POST", f"/v1/proposals/{segment(id)}/reject", user_id=user, keep=keep).json(), as_json, _lines)
