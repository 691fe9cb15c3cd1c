"""Commands on whole users: listing, moving and extracting."""

from collections import Counter
from typing import Any, BinaryIO

import click

from memstream.cli.client import call, client_options, one_line, pages, show, streamed, user_option
from memstream.cli.options import option

_PART_BYTES = 256 * 1024


@click.command()
@client_options
def users(url: str, as_json: bool) -> None:
    """List the tenant's users."""
    found = list(pages(url, "/v1/users", "users", limit=1000))
    show({"users": found}, as_json, lambda _: [one_line(user, 600) for user in found], "no users")


@click.command()
@click.argument("file", type=click.File("wb", lazy=True), default="-")
@user_option
@client_options
def export(file: BinaryIO, user: str, url: str, as_json: bool) -> None:
    """Write all of a user's turns, versions and summaries as JSON Lines, to FILE or standard output."""
    records = 0
    with streamed(url, "GET", "/v1/export", user_id=user) as reply:
        for chunk in reply.iter_bytes():
            file.write(chunk)
            records += chunk.count(b"\n")
    file.write(b"")
    click.echo(f"exported {records:,} records", err=True)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--as-user", help="Import as this user, whoever was exported.")
@client_options
def import_(file: BinaryIO, as_user: str | None, url: str, as_json: bool) -> None:
    """Read an export (- for standard input). It stops at a bad line; run again, it doubles nothing."""
    counts, line = Counter({"imported": 0, "skipped": 0}), 1
    while part := file.readlines(_PART_BYTES):
        counts.update(call(url, "POST", "/v1/import", b"".join(part), user_id=as_user, first_line=line).json())
        line += len(part)
    show(
        dict(counts), as_json, lambda _: [f"imported {counts['imported']:,} records, and skipped {counts['skipped']:,}"]
    )


@click.command()
@option("user", "Only this user.")
@click.option("--all", "everyone", is_flag=True, help="Every user.")
@click.option("--since", help="Only turns said from this time on.")
@click.option("--until", help="Only turns said before this time.")
@click.option("--uninferred", is_flag=True, help="Also turns that were sent with infer: false.")
@client_options
def extract(user: str | None, everyone: bool, url: str, as_json: bool, **options: Any) -> None:
    """Queue stored turns that were never resolved, behind the live traffic."""
    if bool(user) == everyone:
        raise click.UsageError("give either --user or --all")
    chosen = [user] if user else pages(url, "/v1/users", "users", limit=1000)
    queued = sum(call(url, "POST", "/v1/extract", {"user_id": each} | options).json()["queued"] for each in chosen)
    show({"queued": queued}, as_json, lambda _: [f"queued {queued:,} turns"])
