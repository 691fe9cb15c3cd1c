"""The gRPC face. Messages are translated to the HTTP face's requests and replies, so the two cannot drift apart."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from pydantic import BaseModel, ValidationError

from memstream.api import requests
from memstream.api.door import MAX_BODY_BYTES
from memstream.api.service import NotFound, Service
from memstream.api.v1 import memstream_pb2
from memstream.errors import Misconfigured, Unavailable, Unprocessable
from memstream.memory.wire import describe

SERVICE = memstream_pb2.DESCRIPTOR.services_by_name["Memstream"]

_Call = Callable[[Any], Awaitable[BaseModel]]


class _Publish(requests.TurnBatch, requests.Waiting):
    pass


class _OneMemory(requests.User):
    id: str


def _calls(service: Service) -> dict[str, tuple[type[BaseModel], _Call]]:
    return {
        "PublishTurns": (_Publish, lambda r: service.publish(r.turns, r.wait, r.timeout)),
        "GetTurnStatus": (requests.Event, lambda r: service.status(r.user_id, r.event_id)),
        "Search": (requests.Search, service.search),
        "GetContext": (requests.Context, service.context),
        "ListMemories": (requests.Page, lambda r: service.memories(r.user_id, r.limit, r.cursor)),
        "AddMemory": (requests.NewMemory, service.add_memory),
        "GetMemory": (_OneMemory, lambda r: service.memory(r.user_id, r.id)),
        "GetMemoryHistory": (_OneMemory, lambda r: service.history(r.user_id, r.id)),
    }


def _handler(method: MethodDescriptor, request_type: type[BaseModel], call: _Call) -> Any:
    reply_type = message_factory.GetMessageClass(method.output_type)

    async def handle(message: Message, context: Any) -> Message:
        try:
            reply = await call(_request(message, request_type))
        except Unprocessable as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except NotFound as error:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"{error.field}: {error}")
        except Unavailable as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        return json_format.ParseDict(reply.model_dump(mode="json"), reply_type())

    parse = message_factory.GetMessageClass(method.input_type).FromString
    return grpc.unary_unary_rpc_method_handler(handle, parse, reply_type.SerializeToString)


def _request(message: Message, request_type: type[BaseModel]) -> BaseModel:
    if len(UnknownFieldSet(message)):  # a later client's filter must not be ignored
        raise Unprocessable("the request has a field that this release does not know")
    try:
        fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
    except (ValueError, json_format.Error) as error:  # such as NaN in metadata
        raise Unprocessable(str(error)) from None
    for turn in fields.get("turns", ()):
        turn.setdefault("content", "")  # proto3 cannot tell empty from absent
    try:
        return request_type.model_validate(fields)
    except ValidationError as error:
        raise Unprocessable(describe(error)) from None


class _Health(health.aio.HealthServicer):  # type: ignore[misc]
    """Says what /readyz says."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    async def Check(self, request: Any, context: Any) -> Any:
        try:
            await self._service.check_ready()
            status = health_pb2.HealthCheckResponse.SERVING
        except Unavailable:
            status = health_pb2.HealthCheckResponse.NOT_SERVING
        for name in ("", SERVICE.full_name):
            await self.set(name, status)
        return await super().Check(request, context)


@asynccontextmanager
async def serving_grpc(service: Service, host: str, port: int) -> AsyncIterator[str]:
    """Yields the address."""
    # By default a second process could take the same port, and half of the calls with it.
    server = grpc.aio.server(options=[("grpc.max_receive_message_length", MAX_BODY_BYTES), ("grpc.so_reuseport", 0)])
    calls = _calls(service)
    handlers = {method.name: _handler(method, *calls[method.name]) for method in SERVICE.methods}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    checks = _Health(service)
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    host = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise Misconfigured(f"cannot listen on {host}:{port} for gRPC; choose another --grpc-port") from None
    await server.start()
    try:
        yield f"{host}:{port}"
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(5)
