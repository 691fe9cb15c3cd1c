"""Commands on whole users: listing, moving and extracting."""

from collections import Counter
from typing import Any, BinaryIO

import click

from memstream.cli.client import Api, one_line, pass_api, user_option
from memstream.cli.options import option

_PART_BYTES = 256 * 1024


@click.command()
@pass_api
def users(api: Api) -> None:
    """List the tenant's users."""
    found = list(api.paginate("/v1/users", "users", limit=1000))
    api.show({"users": found}, lambda _: [one_line(user, 600) for user in found], "no users")


@click.command()
@click.argument("file", type=click.File("wb", lazy=True), default="-")
@user_option
@click.option("--text", is_flag=True, help="Write text for a person to read, which cannot be imported.")
@pass_api
def export(api: Api, file: BinaryIO, user: str, text: bool) -> None:
    """Write all of a user's turns, versions and summaries as JSON Lines, to FILE or standard output."""
    records = 0
    with api.stream("GET", "/v1/export", user_id=user, format="text" if text else "jsonl") as reply:
        for chunk in reply.iter_bytes():
            file.write(chunk)
            records += chunk.count(b"\n")
    file.write(b"")
    click.echo(f"exported {records:,} {'lines' if text else 'records'}", err=True)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--as-user", help="Import as this user, whoever was exported.")
@pass_api
def import_(api: Api, file: BinaryIO, as_user: str | None) -> None:
    """Read an export (- for standard input). It stops at a bad line; run again, it doubles nothing."""
    counts, line = Counter({"imported": 0, "skipped": 0}), 1
    while part := file.readlines(_PART_BYTES):
        counts.update(api.call("POST", "/v1/import", b"".join(part), user_id=as_user, first_line=line))
        line += len(part)
    api.show(dict(counts), lambda _: [f"imported {counts['imported']:,} records, and skipped {counts['skipped']:,}"])


@click.command()
@option("user", "Only this user.")
@click.option("--all", "everyone", is_flag=True, help="Every user.")
@click.option("--since", help="Only turns said from this time on.")
@click.option("--until", help="Only turns said before this time.")
@click.option("--uninferred", is_flag=True, help="Also turns that were sent with infer: false.")
@pass_api
def extract(api: Api, user: str | None, everyone: bool, **options: Any) -> None:
    """Queue stored turns that were never resolved, behind the live traffic."""
    if bool(user) == everyone:
        raise click.UsageError("give either --user or --all")
    chosen = [user] if user else api.paginate("/v1/users", "users", limit=1000)
    queued = sum(api.call("POST", "/v1/extract", {"user_id": each} | options)["queued"] for each in chosen)
    api.show({"queued": queued}, lambda _: [f"queued {queued:,} turns"])
