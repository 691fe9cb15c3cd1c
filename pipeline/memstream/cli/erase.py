"""`memstream erase`."""

from typing import Any

import click

from memstream.cli.client import Api, one_line, pass_api, segment, user_option

_yes = click.option("--yes", is_flag=True, help="Do not ask first. Only a terminal is asked.")


@click.group()
def erase() -> None:
    """Remove something for good, with all that derives from it."""


def _erase(api: Api, what: str, yes: bool, method: str, path: str, **params: str) -> None:
    if not yes and click.get_text_stream("stdin").isatty():
        click.confirm(one_line(f"Erase {what}? This cannot be undone."), abort=True, err=True)
    api.show(api.call(method, path, **params), lambda reply: [one_line(_outcome(what, reply))])


def _outcome(what: str, reply: dict[str, Any]) -> str:
    if not reply["matched"]:
        return f"nothing stored matched {what}; anything of it that was still queued is dropped"
    counts = [f"{name.replace('_', ' ')}: {count:,}" for name, count in reply["removed"].items() if count]
    return f"erased {what}" + (f" ({', '.join(counts)})" if counts else "")


@erase.command("user")
@click.argument("id")
@_yes
@pass_api
def erase_user(api: Api, id: str, yes: bool) -> None:
    """Everything of one user."""
    _erase(api, f"user {id}", yes, "DELETE", "/v1/users", user_id=id)


@erase.command()
@click.argument("id")
@user_option
@_yes
@pass_api
def session(api: Api, id: str, user: str, yes: bool) -> None:
    """One session's turns and summary, and the facts that only it stated."""
    _erase(api, f"session {id} of {user}", yes, "DELETE", "/v1/sessions", user_id=user, session_id=id)


@erase.command()
@click.argument("id")
@click.option("--user", help="The room, if ID is a name.")  # no variable sets it, since it changes what ID means
@_yes
@pass_api
def speaker(api: Api, id: str, user: str | None, yes: bool) -> None:
    """What one speaker said. ID is a speaker_id, in every room, or with --user the name of turns that have no id."""
    if user is None:
        _erase(api, f"speaker {id}", yes, "DELETE", "/v1/speakers", speaker=id)
    else:
        _erase(api, f"speaker {id} of {user}", yes, "DELETE", "/v1/speakers", speaker=id, user_id=user)


@erase.command()
@click.argument("id")
@user_option
@_yes
@pass_api
def memory(api: Api, id: str, user: str, yes: bool) -> None:
    """One memory's versions, and the sentences that state them."""
    _erase(api, f"memory {id} and its sentences", yes, "POST", f"/v1/memories/{segment(id)}/erase", user_id=user)
