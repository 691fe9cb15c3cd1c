"""`memstream dead-letters`."""

from collections.abc import Sequence
from typing import Any

import click

from memstream.cli.client import call, client_options, echo_json, one_line

_ids = click.argument("ids", nargs=-1)
_all = click.option("--all", "everything", is_flag=True, help="Every unsettled letter.")


@click.group("dead-letters")
def dead_letters() -> None:
    """Messages that a stage gave up on, through a running service."""


@dead_letters.command("list")
@client_options
def list_letters(url: str, as_json: bool) -> None:
    """Show those that have been neither replayed nor discarded, oldest first."""
    _show(call(url, "GET", "/v1/dead-letters").json(), "", as_json)


@dead_letters.command()
@_ids
@_all
@client_options
def replay(ids: Sequence[str], everything: bool, url: str, as_json: bool) -> None:
    """Put them back on their topics, once the cause is mended."""
    _show(call(url, "POST", "/v1/dead-letters/replay", {"ids": ids, "all": everything}).json(), "replayed ", as_json)


@dead_letters.command()
@_ids
@_all
@client_options
def discard(ids: Sequence[str], everything: bool, url: str, as_json: bool) -> None:
    """Take them off the list."""
    _show(call(url, "POST", "/v1/dead-letters/discard", {"ids": ids, "all": everything}).json(), "discarded ", as_json)


def _show(reply: dict[str, Any], verb: str, as_json: bool) -> None:
    if as_json:
        return echo_json(reply)
    for letter in reply["dead_letters"]:
        whose = f"  user {letter['user_id']} [{', '.join(letter['event_ids'])}]" if letter["user_id"] else ""
        where = f"{letter['time'][:19]}  {letter['stage']}  {letter['position']}"
        click.echo(one_line(f"{verb}{letter['id']}  {where}{whose}  {letter['reason']}", 400))
    return None if reply["dead_letters"] else click.echo("no dead letters")
