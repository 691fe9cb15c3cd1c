"""The `memstream` command."""

import click

from memstream.cli.admin import download, store, topics
from memstream.cli.dead_letters import dead_letters
from memstream.cli.demo import demo
from memstream.cli.evaluate import convert, evaluate
from memstream.cli.ingest import ingest
from memstream.cli.processes import query, serve, worker
from memstream.cli.search import search


@click.group(
    commands=[serve, worker, query, demo, ingest, search, evaluate, convert, dead_letters, topics, store, download],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="memstream")
def main() -> None:
    """Long-term memory for chat platforms and agents. Start with `memstream demo`."""
