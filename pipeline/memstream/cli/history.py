"""`memstream log`, `diff`, `blame` and `trace`."""

from itertools import islice
from typing import Any

import click

from memstream.cli.client import call, client_options, one_line, pages, segment, show, user_option

_WORDS = {"same": ("{}", None), "removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}
_BLAMED = ("author", "model", "reason", "quote", "sentence")


def _version_line(version: dict[str, Any]) -> str:
    state = "  (current)" if version["current"] else "  (withdrawn)" if version["withdrawn"] else ""
    what = f"{version['id']}  v{version['version']}  {version['op']:<6}  {version['actor']:<8}"
    return f"{version['recorded_at'][:19]}  {one_line(what)}  {one_line(version['text'])}{state}"


@click.command()
@click.argument("id", required=False)
@user_option
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1), help="Versions to show.")
@client_options
def log(id: str | None, user: str, limit: int, url: str, as_json: bool) -> None:
    """Show the versions of one memory, or of all of a user's, newest first."""
    if id is None:
        found = pages(url, "/v1/log", "versions", user_id=user, limit=min(limit, 1000))
    else:
        found = reversed(call(url, "GET", f"/v1/memories/{segment(id)}/history", user_id=user).json()["versions"])
    versions = list(islice(found, limit))
    show({"versions": versions}, as_json, lambda _: list(map(_version_line, versions)), "no memories")


@click.command()
@click.argument("id", required=False)
@click.argument("versions", nargs=-1, type=int)
@user_option
@click.option("--since", help="With no ID: compare the whole memory at this time…")
@click.option("--until", help="…with this time, or now.")
@click.option("--by", type=click.Choice(["recorded", "valid"]), help="What was believed then (the default), or true.")
@client_options
def diff(id: str | None, versions: tuple[int, ...], user: str, url: str, as_json: bool, **times: str | None) -> None:
    """Compare two VERSIONS of a memory (by default its last two), or a user's memory at two times."""
    if (id is None) == (times["since"] is None) or len(versions) > 2:
        raise click.UsageError("give a memory's ID and at most two versions, or else --since")
    if id is not None:
        named = dict(zip(("from_version", "to_version"), versions, strict=False))
        return show(
            call(url, "GET", f"/v1/memories/{segment(id)}/diff", user_id=user, **named).json(), as_json, _changed
        )

    def lines(reply: dict[str, Any]) -> list[str]:
        return [
            *(click.style(one_line(f"- {fact['id']}  {fact['text']}"), fg="red") for fact in reply["removed"]),
            *(line for difference in reply["changed"] for line in _changed(difference)),
            *(click.style(one_line(f"+ {fact['id']}  {fact['text']}"), fg="green") for fact in reply["added"]),
        ]

    return show(call(url, "GET", "/v1/diff", user_id=user, **times).json(), as_json, lines, "no difference")


def _changed(difference: dict[str, Any]) -> list[str]:
    before, after = difference["before"], difference["after"]
    marked = ((_WORDS[each["change"]], one_line(each["text"], 2000)) for each in difference["words"])
    words = " ".join(click.style(form.format(text), fg=colour) for (form, colour), text in marked)
    others = (name for name in difference["fields"] if name != "text")
    return [
        f"~ {one_line(after['id'])}  v{before['version']} → v{after['version']}  {words}",
        *(one_line(f"    {name}: {before[name]} → {after[name]}") for name in others),
    ]


@click.command()
@click.argument("id")
@user_option
@client_options
def blame(id: str, user: str, url: str, as_json: bool) -> None:
    """Show who made each version of a memory, why, and from which turns."""

    def lines(reply: dict[str, Any]) -> list[str]:
        return [
            line
            for version in reply["versions"]
            for line in [
                _version_line(version),
                *(one_line(f"    {name}: {version[name]}") for name in _BLAMED if version.get(name)),
                *(
                    one_line(f"    {t['sources'][0]}  {t['timestamp'][:10]}  {t['name'] or t['role']}: {t['text']}")
                    for t in version["turns"]
                ),
            ]
        ]

    show(call(url, "GET", f"/v1/memories/{segment(id)}/blame", user_id=user).json(), as_json, lines)


@click.command()
@click.argument("id")
@user_option
@client_options
def trace(id: str, user: str, url: str, as_json: bool) -> None:
    """Show the versions that a context was made of, by its trace id."""

    def lines(reply: dict[str, Any]) -> list[str]:
        return [
            one_line(f"{item['id']}  v{item['version']}  {item['kind']:<7}  {item['text']}") for item in reply["items"]
        ]

    show(call(url, "GET", f"/v1/traces/{segment(id)}", user_id=user).json(), as_json, lines, "the context was empty")
