"""Listing and changing a user's facts."""

import json
from collections.abc import Sequence
from typing import Any

import click

from memstream.cli.client import Api, one_line, pass_api, segment, user_option, without_none
from memstream.cli.options import F, option

_reason = click.option("--reason", help="Kept with the version.")
_expected = click.option("--expect", "version", type=int, help="Fail if the memory is no longer at this version.")


def _properties(command: F) -> F:
    for decorate in (
        click.option("--type", help="profile, preference, rule, project, reference or event."),
        click.option("--expires-at", help="A time, or '' for never."),
        click.option("--applies-when", help="The occasion on which a reference is needed."),
        click.option("--metadata", callback=_json, help="A JSON object."),
        click.option("--label", "labels", multiple=True, help="May be repeated. --label '' removes all."),
        click.option("--sensitive/--not-sensitive", default=None, help="Only for keys that may see such memories."),
        click.option("--hide/--unhide", "hidden", default=None, help="Leave it out of searches and contexts."),
    ):
        command = decorate(command)
    return command


def _json(_: click.Context, __: click.Parameter, value: str | None) -> Any:
    try:
        return value and json.loads(value)
    except ValueError as error:
        raise click.BadParameter(f"not JSON: {error}") from None


def _given(labels: Sequence[str], **fields: Any) -> dict[str, Any]:
    fields["labels"] = [label for label in labels if label] if labels else None
    return without_none(fields)


def fact_line(fact: dict[str, Any]) -> str:
    notes = [*(name for name in ("confirmed", "hidden", "sensitive") if fact[name]), *fact["labels"]]
    notes += [f"until {fact['expires_at'][:10]}"] if fact["expires_at"] else []
    text = one_line(fact["text"]) + (one_line(f"  [{', '.join(dict.fromkeys(notes))}]") if notes else "")
    return f"{one_line(fact['id'])}  v{fact['version']}  {fact['type']:<10}  {text}"


def _fact_lines(fact: dict[str, Any]) -> list[str]:
    return [fact_line(fact)]


@click.command()
@user_option
@option("as_of", "What was true at this time.")
@option("known_at", "What was believed at this time.")
@click.option("--type", help="Only this type.")
@click.option("--label", help="Only with this label.")
@click.option("--hidden", "include_hidden", is_flag=True, help="Hidden ones too.")
@pass_api
def memories(api: Api, user: str, **filters: Any) -> None:
    """List a user's current facts."""
    found = list(api.paginate("/v1/memories", "memories", user_id=user, limit=1000, **filters))
    api.show({"memories": found}, lambda _: map(fact_line, found), "no memories")


@click.command()
@click.argument("text", nargs=-1, required=True)
@user_option
@_properties
@pass_api
def add(api: Api, text: Sequence[str], user: str, **fields: Any) -> None:
    """Add a memory, as given."""
    reply = api.call("POST", "/v1/memories", {"user_id": user, "text": " ".join(text)} | _given(**fields))
    api.show(reply, _fact_lines)


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1)
@user_option
@_properties
@click.option("--confirm/--unconfirm", "confirmed", default=None, help="A change to it then needs approval.")
@_expected
@_reason
@pass_api
def edit(api: Api, id: str, text: Sequence[str], user: str, **fields: Any) -> None:
    """Change a memory's TEXT or properties. What is not mentioned stays."""
    body = _given(**fields, text=" ".join(text) or None)
    api.show(api.call("PATCH", f"/v1/memories/{segment(id)}", body, user_id=user), _fact_lines)


@click.command()
@click.argument("id")
@user_option
@_expected
@_reason
@pass_api
def retract(api: Api, id: str, user: str, **params: Any) -> None:
    """Stop believing a memory. Its history stays; `erase memory` removes that too."""
    reply = api.call("DELETE", f"/v1/memories/{segment(id)}", user_id=user, **params)
    api.show(reply, lambda fact: [f"retracted  {fact_line(fact)}"])


@click.command()
@click.argument("id")
@click.argument("version", type=int)
@user_option
@_reason
@pass_api
def revert(api: Api, id: str, version: int, user: str, reason: str | None) -> None:
    """Append a version that says what an earlier VERSION did."""
    reply = api.call("POST", f"/v1/memories/{segment(id)}/revert", {"version": version, "reason": reason}, user_id=user)
    api.show(reply, _fact_lines)
