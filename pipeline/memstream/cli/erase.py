"""`memstream erase`."""

import click

from memstream.cli.client import call, client_options, one_line, segment, show, user_option

_yes = click.option("--yes", is_flag=True, help="Do not ask first. Only a terminal is asked.")


@click.group()
def erase() -> None:
    """Remove something for good, with all that derives from it."""


def _erase(what: str, yes: bool, url: str, as_json: bool, method: str, path: str, **params: str) -> None:
    if not yes and click.get_text_stream("stdin").isatty():
        click.confirm(one_line(f"Erase {what}? This cannot be undone."), abort=True, err=True)
    show(call(url, method, path, **params).json(), as_json, lambda _: [one_line(f"erased {what}")])


@erase.command("user")
@click.argument("id")
@_yes
@client_options
def erase_user(id: str, yes: bool, url: str, as_json: bool) -> None:
    """Everything of one user."""
    _erase(f"user {id}", yes, url, as_json, "DELETE", "/v1/users", user_id=id)


@erase.command()
@click.argument("id")
@user_option
@_yes
@client_options
def session(id: str, user: str, yes: bool, url: str, as_json: bool) -> None:
    """One session's turns and summary, and the facts that only it stated."""
    _erase(f"session {id} of {user}", yes, url, as_json, "DELETE", "/v1/sessions", user_id=user, session_id=id)


@erase.command()
@click.argument("id")
@_yes
@client_options
def speaker(id: str, yes: bool, url: str, as_json: bool) -> None:
    """What one speaker said, in every room. ID is the speaker_id or, of turns that have none, the name."""
    _erase(f"speaker {id}", yes, url, as_json, "DELETE", "/v1/speakers", speaker=id)


@erase.command()
@click.argument("id")
@user_option
@_yes
@client_options
def memory(id: str, user: str, yes: bool, url: str, as_json: bool) -> None:
    """One memory's versions, and the turns that stated them."""
    _erase(f"memory {id} and its turns", yes, url, as_json, "POST", f"/v1/memories/{segment(id)}/erase", user_id=user)
