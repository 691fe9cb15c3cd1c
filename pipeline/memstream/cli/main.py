"""The `memstream` command."""

import click

from memstream.cli.admin import download, store, topics
from memstream.cli.dead_letters import dead_letters
from memstream.cli.demo import demo
from memstream.cli.erase import erase
from memstream.cli.evaluate import convert, evaluate
from memstream.cli.expectations import test
from memstream.cli.history import blame, diff, log, trace
from memstream.cli.ingest import ingest
from memstream.cli.mcp import mcp
from memstream.cli.memories import add, edit, memories, retract, revert
from memstream.cli.processes import query, serve, worker
from memstream.cli.proposals import proposals
from memstream.cli.search import ask, context, profile, projects, search
from memstream.cli.sources import sources
from memstream.cli.status import status
from memstream.cli.users import export, extract, import_, users

_SECTIONS: dict[str, list[click.Command]] = {
    "Run": [demo, serve, worker, query, mcp],
    "Remember and recall": [ingest, add, search, context, ask, profile, projects, memories, users],
    "History": [edit, retract, revert, log, diff, blame, trace, proposals, test],
    "Move and erase": [export, import_, erase],
    "Operate": [status, dead_letters, extract, topics, sources, store, download],
    "Measure": [evaluate, convert],
}


class _Sectioned(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(str(command.name), command.get_short_help_str(100)) for command in commands])


@click.group(
    cls=_Sectioned,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="memstream")
def main() -> None:
    """Long-term memory for chat platforms and agents. Start with `memstream demo`."""
