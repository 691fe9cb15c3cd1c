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

from memstream import metrics
from memstream.api import (
    admin,
    blocks,
    compaction,
    editing,
    erasing,
    graph,
    history,
    memories,
    notes,
    portability,
    proposals,
    requests,
    retrieving,
    tools,
    traces,
)
from memstream.api.door import MAX_BODY_BYTES
from memstream.api.refusals import STATUSES, NotFound, retry_after, status_of
from memstream.api.server import check_certificate
from memstream.api.service import Service
from memstream.api.v1 import memstream_pb2
from memstream.errors import Misconfigured, Unavailable, Unprocessable
from memstream.memory.wire import describe
from memstream.text.redaction import UNREDACTED

SERVICE = memstream_pb2.DESCRIPTOR.services_by_name["Memstream"]

_Call = Callable[[Service, Any], Awaitable[BaseModel]]
_CODES = {
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    404: grpc.StatusCode.NOT_FOUND,
    409: grpc.StatusCode.ABORTED,
    422: grpc.StatusCode.INVALID_ARGUMENT,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}


class _Publish(requests.TurnBatch, requests.Waiting):
    pass


CALLS: dict[str, tuple[type[BaseModel], _Call]] = {
    "PublishTurns": (_Publish, lambda service, r: service.publish(r.turns, r.wait, r.timeout, r.backfill)),
    "GetTurnStatus": (requests.Event, lambda service, r: service.status(r.user_id, r.event_id)),
    "Search": (requests.Search, Service.search),
    "GetContext": (requests.Context, Service.context),
    "GetProfile": (requests.Profile, retrieving.get_profile),
    "GetTrace": (requests.OneMemory, traces.get_trace),
    "ListMemories": (requests.Page, memories.list_memories),
    "AddMemory": (requests.NewMemory, editing.add_memory),
    "GetMemory": (requests.MemoryAt, memories.get_memory),
    "EditMemory": (requests.EditMemory, editing.edit_memory),
    "RetractMemory": (requests.RetractMemory, editing.retract_memory),
    "RevertMemory": (requests.RevertMemory, editing.revert_memory),
    "GetMemoryHistory": (requests.OneMemory, history.history),
    "GetLog": (requests.LogPage, history.log),
    "DiffVersions": (requests.VersionDiff, history.diff_versions),
    "DiffTimes": (requests.TimeDiff, history.diff_times),
    "BlameMemory": (requests.OneMemory, history.blame),
    "ListProposals": (requests.ProposalQuery, proposals.list_proposals),
    "ApproveProposal": (requests.Decision, proposals.approve),
    "RejectProposal": (requests.Decision, proposals.reject),
    "ListUsers": (requests.UserPage, admin.list_users),
    "EraseUser": (requests.User, erasing.erase_user),
    "EraseSession": (requests.Session, erasing.erase_session),
    "EraseSpeaker": (requests.Speaker, erasing.erase_speaker),
    "EraseMemory": (requests.OneMemory, erasing.erase_memory),
    "Export": (requests.ExportPage, portability.export_page),
    "Import": (requests.Import, portability.import_lines),
    "Extract": (requests.Extraction, admin.extract),
    "GetGraph": (requests.GraphQuery, graph.graph),
    "GetLinks": (requests.MemoryAt, graph.links),
    "ListReflections": (requests.ReflectionQuery, graph.reflections),
    "ListBlocks": (requests.UserAt, blocks.list_blocks),
    "PutBlock": (requests.PutBlock, blocks.put_block),
    "GetBlock": (requests.BlockAt, blocks.get_block),
    "DeleteBlock": (requests.OneBlock, blocks.delete_block),
    "GetBlockHistory": (requests.OneBlock, blocks.block_history),
    "EraseBlock": (requests.OneBlock, blocks.erase_block),
    "CompactSession": (requests.Compaction, compaction.compact),
    "ListTools": (requests.Request, tools.list_tools),
    "CallTool": (requests.ToolCall, tools.call_tool),
    "RunNoteCommand": (requests.NoteCommand, notes.run_command),
    "ListNotes": (requests.UserAt, notes.list_notes),
    "GetNoteHistory": (requests.OneNote, notes.note_history),
    "EraseNote": (requests.OneNote, notes.erase_note),
    "ListDeadLetters": (requests.Request, lambda service, _: service.dead_letters()),
    "ReplayDeadLetters": (requests.LetterChoice, lambda service, r: service.settle_dead_letters(r, "replay")),
    "DiscardDeadLetters": (requests.LetterChoice, lambda service, r: service.settle_dead_letters(r, "discard")),
}


def _handler(service: Service, method: MethodDescriptor, request_type: type[BaseModel], call: _Call) -> Any:
    reply_type = message_factory.GetMessageClass(method.output_type)

    async def handle(message: Message, context: Any) -> Message:
        metrics.TRANSPORT.set("grpc")
        UNREDACTED.set(service.unredacted)
        try:
            caller = service.keys.admit(dict(context.invocation_metadata()))
            reply = await call(service.acting(caller), _request(message, request_type))
        except tuple(STATUSES) as error:
            detail = f"{error.field}: {error}" if isinstance(error, NotFound) else str(error)
            wait = tuple((name.lower(), seconds) for name, seconds in retry_after(error).items())
            await context.abort(_CODES[status_of(error)], detail[:2000], wait)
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
    handlers = {method.name: _handler(service, method, *CALLS[method.name]) for method in SERVICE.methods}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    checks = _Health(service)
    await checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    host = f"[{host}]" if ":" in host else host
    try:
        if files := check_certificate(service.node.settings):
            certificate, key = (file.read_bytes() for file in files)
            port = server.add_secure_port(f"{host}:{port}", grpc.ssl_server_credentials([(key, certificate)]))
        else:
            port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise Misconfigured(f"cannot listen on {host}:{port} for gRPC; choose another --grpc-port") from None
    await server.start()
    try:
        yield f"{host}:{port}"
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(5)
