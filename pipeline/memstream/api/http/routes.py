"""A route for each call in the table."""

import re
from collections.abc import Awaitable, Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, TypeAdapter, create_model

from memstream.api import schema
from memstream.api.bodies import SMALL_BODY
from memstream.api.calls import CALLS, Call
from memstream.api.http.large_bodies import OffLoopRoute
from memstream.api.http.middleware import service_of
from memstream.api.http.problems import PROBLEMS
from memstream.api.http.special_routes import SPECIAL_ROUTES, merged


def _endpoint(call: Call[Any, Any]) -> Callable[..., Awaitable[Response]]:
    serialize = TypeAdapter(call.reply).dump_json  # FastAPI would validate a reply a second time

    async def endpoint(http: Request, **given: Any) -> Response:
        parts = [given.pop(place) for place in ("query", "body") if place in given]
        reply = await call(service_of(http), merged(call.request, *parts, **given))
        return Response(serialize(reply), media_type="application/json")

    # FastAPI validates and documents a request by its endpoint's signature.
    parameters = (Parameter(name, Parameter.KEYWORD_ONLY, annotation=each) for name, each in _parameters(call).items())
    vars(endpoint)["__signature__"] = Signature(list(parameters))
    return endpoint


def _parameters(call: Call[Any, Any]) -> dict[str, Any]:
    fields = call.request.model_fields
    parameters: dict[str, Any] = {"http": Request}
    parameters |= {name: Annotated[fields[name].rebuild_annotation(), Path()] for name in call.path_fields}
    if call.query_fields:
        parameters["query"] = Annotated[_query_model(call), Query()]
    if call.body_model:
        parameters["body"] = call.body_model
    return parameters


def _query_model(call: Call[Any, Any]) -> type[BaseModel]:
    fields = call.request.model_fields
    if len(call.query_fields) == len(fields):
        return call.request
    in_query: dict[str, Any] = {name: (fields[name].annotation, fields[name]) for name in call.query_fields}
    return create_model("Query", __base__=schema.Request, **in_query)


def _router() -> APIRouter:
    router = APIRouter(responses=PROBLEMS, route_class=OffLoopRoute)
    for name, call in CALLS.items():
        method, path = call.route.split()
        endpoint, own = SPECIAL_ROUTES.get(name) or (_endpoint(call), {})
        options: dict[str, Any] = {"name": name, "response_model": call.reply} | own
        router.add_api_route(path, endpoint, methods=[method], description=call.summary, **options)
    return router


router = _router()
BODY_LIMITS = [
    (re.compile(re.sub(r"\{\w+\}", "[^/]+", call.route)), call.max_bytes)
    for call in CALLS.values()
    if call.max_bytes != SMALL_BODY
]
