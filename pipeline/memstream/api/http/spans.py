"""A span for each request, named by its route, since a path may hold a user's id."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memstream.api.http.middleware import PUBLIC
from memstream.telemetry import tracing

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class RequestSpans:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or PUBLIC.fullmatch(scope["path"]):
            return await self._app(scope, receive, send)
        method = scope["method"] if scope["method"] in _METHODS else "_OTHER"
        parent = Headers(scope=scope).get("traceparent", "").partition(",")[0]
        with tracing.continued(method, "server", [parent], {"http.request.method": method}) as spans:

            async def sending(message: Message) -> None:
                if status := message.get("status"):
                    route = getattr(scope.get("route"), "path", "")
                    for span in spans:
                        span.update_name(f"{method} {route}".strip())
                        span.set_attributes({"http.route": route, "http.response.status_code": status})
                    if status >= 500:
                        tracing.fail(spans, str(status))
                await send(message)

            return await self._app(scope, receive, sending if spans else send)
