"""The paths of mem0's hosted API, and the call that answers each."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from memstream.api import schema
from memstream.api.access import Right
from memstream.api.errors import STATUSES
from memstream.api.http.middleware import service_of
from memstream.api.http.problems import refused
from memstream.api.mem0 import adding, changing, clearing, options, reading, searching
from memstream.api.service.base import Service
from memstream.concurrency.offloading import off_loop
from memstream.errors import Unprocessable
from memstream.memory.input.turns import read_json

Endpoint = Callable[[Request], Awaitable[Response]]

_UNSUPPORTED = {
    "webhooks": "webhooks",
    "exports": "memory exports",
    "feedback": "feedback",
    "summary": "summaries",
    "profile": "profiles",
    "profiles": "profiles",
    "orgs": "projects and their members",
}


def _endpoint(right: Right, model: type[options.M], call: Callable[[Service, options.M], Awaitable[Any]]) -> Endpoint:
    async def answer(request: Request) -> Response:
        try:
            body = await request.body()
            asked = await off_loop(len(body), lambda: options.checked(model, _fields(request, body)))
            (service := service_of(request)).caller.require(right)
            reply = await call(service, asked)
        except tuple(STATUSES) as error:
            return _refusal(error)
        if isinstance(asked, options.GetAll | options.Users):
            pages = {side: reply[side] for side in ("next", "previous") if reply[side]}
            reply |= {side: str(request.url.include_query_params(page=page)) for side, page in pages.items()}
        return JSONResponse(reply)

    return answer


def _fields(request: Request, data: bytes) -> dict[str, Any]:
    """Merges path, query and body, so that an option is honoured or refused wherever it was put."""
    body = read_json(data or b"{}")
    if not isinstance(body, dict):
        raise Unprocessable("body: must be a JSON object")
    fields: dict[str, Any] = {}
    for name, value in (*request.path_params.items(), *request.query_params.multi_items(), *body.items()):
        if name in fields:
            raise Unprocessable(f"{name[:50]}: is given more than once")
        fields[name] = value
    return fields


async def _unsupported(request: Request) -> Response:
    path = request.path_params["path"]
    feature = next((_UNSUPPORTED[part] for part in path.split("/") if part in _UNSUPPORTED), None)
    call = f"{request.method} /{path[:200]}"
    return _refusal(Unprocessable(f"Memstream does not support mem0's {f'{feature} ({call})' if feature else call}"))


def _refusal(error: Exception) -> Response:
    reply = refused(error)
    reply.headers["Content-Type"] = "application/json"  # the client reads the detail only for this type
    return reply


ROUTES: list[tuple[str, str, Endpoint]] = [
    ("GET", "/v1/ping/", _endpoint("read", schema.Request, reading.ping)),
    ("POST", "/v3/memories/add/", _endpoint("write", options.Add, adding.add)),
    ("POST", "/v3/memories/search/", _endpoint("read", options.Search, searching.search)),
    ("POST", "/v3/memories/", _endpoint("read", options.GetAll, reading.get_all)),
    ("DELETE", "/v1/memories/", _endpoint("write", options.DeleteAll, clearing.delete_all)),
    ("GET", "/v1/memories/{memory_id}/", _endpoint("read", options.One, reading.get)),
    ("PUT", "/v1/memories/{memory_id}/", _endpoint("write", options.Update, changing.update)),
    ("DELETE", "/v1/memories/{memory_id}/", _endpoint("write", options.Delete, changing.delete)),
    ("GET", "/v1/memories/{memory_id}/history/", _endpoint("read", options.One, reading.history)),
    ("PUT", "/v1/batch/", _endpoint("write", options.Updates, changing.batch_update)),
    ("DELETE", "/v1/batch/", _endpoint("write", options.Deletes, changing.batch_delete)),
    ("GET", "/v1/entities/", _endpoint("read", options.Users, reading.users)),
    ("DELETE", "/v2/entities/{type}/{name:path}/", _endpoint("admin", options.Entity, clearing.delete_entity)),
    ("GET POST PUT PATCH DELETE", "/{path:path}", _unsupported),
]
