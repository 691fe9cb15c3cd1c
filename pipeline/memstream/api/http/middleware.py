"""Checks made before a request's body is read."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memstream import metrics
from memstream.api.access import Keys
from memstream.api.errors import TooMany, Unauthorized
from memstream.api.http.problems import problem, refused
from memstream.api.service.base import Service
from memstream.text.redaction import UNREDACTED

MAX_BODY_BYTES = 64 * 1024 * 1024
LOOPBACK = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?|::1", re.IGNORECASE)
PUBLIC = re.compile(r"/(?:healthz|readyz|metrics|openapi\.json|inspector/[\w.-]+)?")  # these hold nothing of any user
_TOO_LARGE = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes; send fewer turns at a time"


def service_of(request: Request) -> Service:
    """The service, acting for the caller of this request."""
    service: Service = request.app.state.service
    return service.for_caller(request.state.caller)


class RequestChecks:
    """ASGI middleware that checks the host, the key and the size, and puts the caller in the request's `state`."""

    def __init__(self, app: ASGIApp, loopback_only: bool, keys: Keys | None, unredacted: frozenset[str]) -> None:
        self._app, self._loopback_only, self._keys, self._unredacted = app, loopback_only, keys, unredacted

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if refusal := self._refusal(scope, Headers(scope=scope)):
            return await refusal(scope, receive, send)
        metrics.TRANSPORT.set("http")
        UNREDACTED.set(self._unredacted)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        return await self._app(scope, counted, send)

    def _refusal(self, scope: Scope, headers: Headers) -> Response | None:
        # A web page can point its own name at 127.0.0.1, or simply post to it, and would act as if it were local.
        host = headers.get("host", "localhost")
        if self._loopback_only and not LOOPBACK.fullmatch(host):
            return problem(403, "this service answers only as localhost", field="Host")
        if self._loopback_only and headers.get("origin") not in (None, f"{scope['scheme']}://{host}"):
            return problem(403, "this service has no API keys, so it answers no other site's pages", field="Origin")
        if self._keys is not None and not PUBLIC.fullmatch(scope["path"]):
            try:
                scope["state"] = {"caller": self._keys.authenticate(headers)}
            except (Unauthorized, TooMany) as error:
                return refused(error)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE, field="body")
        return None
