"""The MCP face, at /mcp. Its SDK takes a second to import, so that is left until the first call."""

import asyncio
import re

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

MAX_BODY_BYTES = 4 * 1024 * 1024
BODY_LIMITS = [(re.compile("POST /mcp"), MAX_BODY_BYTES)]


class _Lazy:
    _app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._app = self._app or await asyncio.to_thread(_load)  # in a thread, so that other calls go on meanwhile
        await self._app(scope, receive, send)


def _load() -> ASGIApp:
    from memstream.api.mcp.streamable import answer

    return answer


def mount(app: FastAPI) -> None:
    app.router.routes.append(Route("/mcp", _Lazy(), include_in_schema=False))
