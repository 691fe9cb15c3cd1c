"""Commands that work on the log and the store directly."""

from typing import Any

import click

from memstream.cli.options import run, settings_options
from memstream.log.topics import TOPICS
from memstream.settings import Settings


@click.group()
def topics() -> None:
    """Kafka's topics."""


@topics.command()
@settings_options("namespace", "kafka", "partitions", "replication")
def apply(**options: Any) -> None:
    """Create the topics that are missing, and report existing ones that differ from their definition."""
    if not options["kafka"]:
        raise click.UsageError("give --kafka; the embedded log needs no topics")
    run(_apply(options))


async def _apply(options: dict[str, Any]) -> None:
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


@store.command()
@settings_options("data", "namespace", "kafka", "partitions", "used", "replication", "weaviate", "shards", "embedder")
def replay(**options: Any) -> None:
    """Repair or rebuild the store from the commands topic. It serves nothing meanwhile."""
    run(_replay(options))


async def _replay(options: dict[str, Any]) -> None:
    from memstream.runtime.seams import open_seams

    async with open_seams(Settings(**options)) as seams:
        click.echo(f"replayed {await seams.replay():,} commands")


@click.command()
@settings_options("embedder")
def download(**options: Any) -> None:
    """Fetch the embedder now, so that later starts need no network."""
    run(_download(options))


async def _download(options: dict[str, Any]) -> None:
    from memstream.models.open import open_embedder

    async with open_embedder(Settings(**options)) as embedder:
        click.echo(f"{options['embedder']} is ready ({embedder.identity})")
