"""`memstream proposals`."""

from typing import Any

import click

from memstream.cli.client import Api, one_line, pass_api, segment, user_option
from memstream.cli.options import option


@click.group()
def proposals() -> None:
    """Changes that wait for a person."""


def _decided(proposal: dict[str, Any]) -> list[str]:
    remarks = {
        "already_decided": "it had been decided before, so nothing changed",
        "already_held": "a memory already says this, so nothing was added",
    }
    return [*_lines(proposal), *filter(None, [remarks.get(proposal.get("outcome", ""))])]


def _lines(proposal: dict[str, Any]) -> list[str]:
    changes = (
        f"    {c['op']:<6}  {one_line(c['before'], 100)}  →  {one_line(c['after'], 100)}" for c in proposal["changes"]
    )
    return [one_line(f"{proposal['id']}  {proposal['state']}  ({proposal['reason']})  {proposal['user_id']}"), *changes]


@proposals.command("list")
@option("user", "Whose to show. Without it, those of every user.")
@click.option("--state", help="pending (the default), stale, withdrawn, approved, rejected or all.")
@pass_api
def list_proposals(api: Api, user: str | None, state: str | None) -> None:
    """Show them, oldest first."""
    reply = {"proposals": list(api.paginate("/v1/proposals", "proposals", user_id=user, state=state))}
    api.show(reply, lambda _: [line for each in reply["proposals"] for line in _lines(each)], "no proposals")


@proposals.command()
@click.argument("id")
@user_option
@pass_api
def approve(api: Api, id: str, user: str) -> None:
    """Make the change."""
    api.show(api.call("POST", f"/v1/proposals/{segment(id)}/approve", user_id=user), _decided)


@proposals.command()
@click.argument("id")
@user_option
@click.option("--keep", is_flag=True, help="Keep what was said as a memory of its own.")
@pass_api
def reject(api: Api, id: str, user: str, keep: bool) -> None:
    """Leave the memories as they are."""
    api.show(api.call("POST", f"/v1/proposals/{segment(id)}/reject", user_id=user, keep=keep), _decided)
