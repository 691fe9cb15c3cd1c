"""Commands that work on the log and the store directly."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from memstream.cli.options import async_command, settings_options
from memstream.log.topics import TOPICS
from memstream.settings import Settings


@click.group()
def topics() -> None:
    """Kafka's topics."""


@topics.command()
@settings_options("namespace", "kafka", "partitions", "replication")
@async_command
async def apply(**options: Any) -> None:
    """Create the topics that are missing, and report existing ones that differ from their definition."""
    if not options["kafka"]:
        raise click.UsageError("give --kafka; the embedded log needs no topics")
    from memstream.log.kafka_admin import open_kafka_admin
    from memstream.log.kafka_client import qualified

    settings = Settings(**options)
    async with open_kafka_admin(settings) as admin:
        created, layout = await admin.create_missing(), await admin.layout()
        for topic in TOPICS:
            name = qualified(settings, topic)
            click.echo(f"{'created' if name in created else 'exists '}  {name} ({layout.partitions[topic]} partitions)")
        for difference in await admin.differences():
            click.echo(f"differs  {difference}")


@click.group()
def store() -> None:
    """The store."""


_backend_options = settings_options(
    "data", "namespace", "collection", "kafka", "partitions", "used", "replication", "weaviate", "shards", "embedder"
)


@store.command()
@_backend_options
@async_command
async def replay(**options: Any) -> None:
    """Repair or rebuild the store from the commands topic. It serves nothing meanwhile."""
    from memstream.runtime.backends import open_backends

    async with open_backends(Settings(**options)) as backends:
        click.echo(f"replayed {await backends.replay():,} commands")


@store.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_backend_options
@async_command
async def backup(file: Path, **options: Any) -> None:
    """Copy the store to FILE while it serves, with its position in the commands topic."""
    from memstream.runtime.backends import open_log, open_store
    from memstream.runtime.copying import back_up

    settings = Settings(**options)
    async with open_log(settings, read_only=True) as log, open_store(settings) as source:
        click.echo(f"{await back_up(log, source, settings.collection, file):,} records are in {file}")


@store.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_backend_options
@async_command
async def restore(file: Path, **options: Any) -> None:
    """Fill an empty store from a backup, and replay what has happened since, erasures included."""
    from memstream.runtime import copying
    from memstream.runtime.backends import open_backends

    async with open_backends(Settings(**options)) as backends:
        click.echo("restored {:,} records and replayed {:,} commands".format(*await copying.restore(backends, file)))


@store.command()
@click.option("--into", required=True, help="A name for the second store, to give as --collection afterwards.")
@_backend_options
@async_command
async def reembed(into: str, **options: Any) -> None:
    """Copy the store into a second one under --embedder, while the first still serves."""
    if into == options["collection"]:
        raise click.UsageError("--into must differ from --collection")
    from memstream.runtime import copying
    from memstream.runtime.backends import open_backends, open_store

    settings = Settings(**options)
    async with (
        open_backends(replace(settings, collection=into), read_only_log=True) as target,
        open_store(settings) as source,
    ):
        copied = await copying.reembed(source, settings.collection, target)
    click.echo(f"copied {copied:,} records. To switch, restart with --collection {into} and this embedder.")


@click.command()
@settings_options("embedder")
@async_command
async def download(**options: Any) -> None:
    """Fetch the embedder now, so that later starts need no network."""
    from memstream.models.open import open_embedder

    settings = Settings(**options)
    if not settings.embedder_base_url:
        from memstream.models.local import published_config

        published_config(settings)  # raises if the hub is unreachable, which `open_embedder` only warns about
    async with open_embedder(settings) as embedder:
        click.echo(f"{options['embedder']} is ready ({embedder.identity})")
