"""`memstream mcp`."""

import click


@click.command()
def mcp() -> None:
    """Serve MCP on standard input and output."""
