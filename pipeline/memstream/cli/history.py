"""`memstream log`, `diff`, `blame` and `trace`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click

from memstream.cli.client import Api, one_line, pass_api, segment, user_option

_WORD_DIFF_STYLES = {"same": ("{}", None), "removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}
_BLAME_FIELDS = ("author", "model", "reason", "quote", "sentence")


def _version_line(version: dict[str, Any]) -> str:
    state = "  (current)" if version["current"] else "  (withdrawn)" if version["withdrawn"] else ""
    what = f"{version['id']}  v{version['version']}  {version['op']:<6}  {version['actor']:<8}"
    return f"{version['recorded_at'][:19]}  {one_line(what)}  {one_line(version['text'])}{state}"


@click.command()
@click.argument("id", required=False)
@user_option
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1), help="Versions to show.")
@pass_api
def log(api: Api, id: str | None, user: str, limit: int) -> None:
    """Show the versions of one memory, or of all of a user's, newest first."""
    if id is None:
        found = api.paginate("/v1/log", "versions", user_id=user, limit=min(limit, 1000))
    else:
        found = reversed(api.call("GET", f"/v1/memories/{segment(id)}/history", user_id=user)["versions"])
    versions = list(islice(found, limit))
    api.show({"versions": versions}, lambda _: map(_version_line, versions), "no memories")


@click.command()
@click.argument("id", required=False)
@click.argument("versions", nargs=-1, type=int)
@user_option
@click.option("--since", help="With no ID: compare the whole memory at this time…")
@click.option("--until", help="…with this time, or now.")
@click.option("--by", type=click.Choice(["recorded", "valid"]), help="What was believed then (the default), or true.")
@pass_api
def diff(api: Api, id: str | None, versions: tuple[int, ...], user: str, **times: str | None) -> None:
    """Compare two VERSIONS of a memory (by default its last two), or a user's memory at two times."""
    if (id is None) == (times["since"] is None) or len(versions) > 2:
        raise click.UsageError("give a memory's ID and at most two versions, or else --since")
    if id is not None:
        named = dict(zip(("from_version", "to_version"), versions, strict=False))
        return api.show(api.call("GET", f"/v1/memories/{segment(id)}/diff", user_id=user, **named), _diff_lines)

    def lines(reply: dict[str, Any]) -> list[str]:
        return [
            *(click.style(one_line(f"- {fact['id']}  {fact['text']}"), fg="red") for fact in reply["removed"]),
            *(line for difference in reply["changed"] for line in _diff_lines(difference)),
            *(click.style(one_line(f"+ {fact['id']}  {fact['text']}"), fg="green") for fact in reply["added"]),
        ]

    return api.show(api.call("GET", "/v1/diff", user_id=user, **times), lines, "no difference")


def _diff_lines(difference: dict[str, Any]) -> list[str]:
    before, after = difference["before"], difference["after"]
    marked = ((_WORD_DIFF_STYLES[each["change"]], one_line(each["text"], 2000)) for each in difference["words"])
    words = " ".join(click.style(form.format(text), fg=colour) for (form, colour), text in marked)
    others = (name for name in difference["fields"] if name != "text")
    return [
        f"~ {one_line(after['id'])}  v{before['version']} → v{after['version']}  {words}",
        *(one_line(f"    {name}: {before[name]} → {after[name]}") for name in others),
    ]


@click.command()
@click.argument("id")
@user_option
@pass_api
def blame(api: Api, id: str, user: str) -> None:
    """Show who made each version of a memory, why, and from which turns."""

    def lines(reply: dict[str, Any]) -> Iterator[str]:
        for version in reply["versions"]:
            yield _version_line(version)
            yield from (one_line(f"    {name}: {version[name]}") for name in _BLAME_FIELDS if version.get(name))
            for turn in version["turns"]:
                speaker = turn["name"] or turn["role"]
                yield one_line(f"    {turn['sources'][0]}  {turn['timestamp'][:10]}  {speaker}: {turn['text']}")

    api.show(api.call("GET", f"/v1/memories/{segment(id)}/blame", user_id=user), lines)


@click.command()
@click.argument("id")
@user_option
@pass_api
def trace(api: Api, id: str, user: str) -> None:
    """Show the versions that a context was made of, by its trace id."""

    def lines(reply: dict[str, Any]) -> Iterator[str]:
        for item in reply["items"]:
            yield one_line(f"{item['id']}  v{item['version']}  {item['kind']:<7}  {item['text']}")

    api.show(api.call("GET", f"/v1/traces/{segment(id)}", user_id=user), lines, "the context was empty")
