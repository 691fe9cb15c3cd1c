"""MCP on standard input and output, for hosts that start a command. It forwards each request to a service."""

from collections.abc import Callable
from typing import Any

from anyio import to_thread
from mcp import MCPError, types
from mcp.server.stdio import stdio_server

from memstream.api.mcp.server import server_of, tool_error
from memstream.errors import Unavailable

Post = Callable[[dict[str, Any]], Any]  # one JSON-RPC message to /mcp, and its reply; it blocks


async def serve_stdio(post: Post) -> None:
    """Serves until the input ends. The service may restart meanwhile."""

    async def forward(method: str, **params: Any) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = await to_thread.run_sync(post, message, abandon_on_cancel=True)
        if "error" in reply:
            raise Unavailable(reply["error"]["message"])
        return reply["result"]

    async def list_tools() -> types.ListToolsResult:
        try:
            return types.ListToolsResult.model_validate(await forward("tools/list"))
        except Unavailable as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return types.CallToolResult.model_validate(await forward("tools/call", name=name, arguments=arguments))
        except Unavailable as error:
            return tool_error(str(error))

    server = server_of(list_tools, call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
