"""Checks made before a request's body is parsed."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memstream.api.problems import problem

MAX_BODY_BYTES = 64 * 1024 * 1024
LOOPBACK = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?|::1", re.IGNORECASE)
_TOO_LARGE = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes; send fewer turns at a time"


class Door:
    def __init__(self, app: ASGIApp, loopback_only: bool) -> None:
        self._app, self._loopback_only = app, loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        # A web page can point its own name at 127.0.0.1, and would then read memories as if it were local.
        if self._loopback_only and not LOOPBACK.fullmatch(headers.get("host", "localhost")):
            return await problem(403, "this service answers only as localhost", field="Host")(scope, receive, send)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return await problem(413, _TOO_LARGE, field="body")(scope, receive, send)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        return await self._app(scope, counted, send)
