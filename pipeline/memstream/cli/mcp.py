"""`memstream mcp`."""

import asyncio
from typing import Any

import click

from memstream.cli.client import call, client_options
from memstream.cli.options import option
from memstream.errors import Unavailable


@click.command()
@option("user", "Whose memory, when a tool call names nobody.")
@client_options
@click.pass_context
def mcp(context: click.Context, user: str | None, url: str, as_json: bool) -> None:
    """Serve MCP on standard input and output, as a client of a running service."""
    from memstream.api.mcp.stdio import serve_stdio  # the SDK would slow every other command

    def post(message: dict[str, Any]) -> Any:
        try:
            with click.Context(context.command, parent=context):  # it holds the key, and each thread needs its own
                return call(url, "POST", "/mcp", message, user_id=user).json()
        except click.ClickException as error:
            raise Unavailable(error.message) from None
        except ValueError:
            raise Unavailable(f"{url} did not answer as Memstream does") from None

    asyncio.run(serve_stdio(post))
