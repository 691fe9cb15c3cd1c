"""The HTTP face. Users' ids travel in bodies and query strings, never in paths."""

from importlib.metadata import version
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from memstream.api import (
    admin,
    editing,
    erasing,
    history,
    http_agents,
    inspector,
    mcp,
    mem0,
    memories,
    portability,
    proposals,
    replies,
    requests,
    retrieving,
    traces,
)
from memstream.api.door import Door
from memstream.api.http_parts import Acting, ForUser, ProfileQuery, acting, whole
from memstream.api.operations import operations
from memstream.api.problems import PROBLEMS, answer_with_problems
from memstream.api.service import Service
from memstream.errors import Unprocessable
from memstream.memory.fields import MAX_ID_CHARS
from memstream.runtime.node import Node
from memstream.text.redaction import UNREDACTED

JSON_LINES = "application/x-ndjson"
_TEXT = {"schema": {"type": "string", "description": "JSON Lines."}}

router = APIRouter(prefix="/v1", responses=PROBLEMS)


@router.post("/turns", status_code=202, responses={200: {"model": replies.Published}})
async def publish(
    service: Acting, body: requests.TurnBatch, query: Annotated[requests.Waiting, Query()], reply: Response
) -> replies.Published:
    published = await service.publish(body.turns, query.wait, query.timeout, query.backfill)
    reply.status_code = 200 if published.reached else 202
    return published


@router.get("/turns/status", response_model_exclude_none=True)
async def status(service: Acting, query: Annotated[requests.Event, Query()]) -> replies.TurnStatus:
    return await service.status(query.user_id, query.event_id)


@router.post("/search", response_model=replies.Results)
async def search(request: Request, body: requests.Search) -> Response:
    # Without a dependency to solve, and as a Response that is not validated a second time: this is the hot path.
    return Response((await (await acting(request)).search(body)).model_dump_json(), media_type="application/json")


@router.post("/context")
async def context(service: Acting, body: requests.Context) -> replies.Context:
    return await service.context(body)


@router.get("/profile")
async def profile(service: Acting, query: Annotated[ProfileQuery, Query()]) -> replies.Profile:
    return await retrieving.get_profile(service, query)


@router.get("/traces/{id}")
async def trace(service: Acting, id: str, query: ForUser) -> replies.Trace:
    return await traces.get_trace(service, whole(requests.OneMemory, query, id=id))


@router.get("/memories")
async def list_memories(service: Acting, query: Annotated[requests.Page, Query()]) -> replies.MemoryPage:
    return await memories.list_memories(service, query)


@router.post("/memories")
async def add_memory(
    service: Acting, body: requests.NewMemory, idempotency_key: Annotated[str, Header(max_length=MAX_ID_CHARS)] = ""
) -> replies.Fact:
    key = {"idempotency_key": body.idempotency_key or idempotency_key or None}
    return await service.add_memory(body.model_copy(update=key))


@router.get("/memories/{id}")
async def memory(service: Acting, id: str, query: Annotated[requests.UserAt, Query()]) -> replies.Fact:
    return await memories.get_memory(service, whole(requests.MemoryAt, query, id=id))


@router.patch("/memories/{id}")
async def edit_memory(service: Acting, id: str, query: ForUser, body: requests.Edit) -> replies.Fact:
    return await editing.edit_memory(service, whole(requests.EditMemory, query, body, id=id))


@router.delete("/memories/{id}")
async def retract_memory(service: Acting, id: str, query: Annotated[requests.Retraction, Query()]) -> replies.Fact:
    return await editing.retract_memory(service, whole(requests.RetractMemory, query, id=id))


@router.post("/memories/{id}/revert")
async def revert_memory(service: Acting, id: str, query: ForUser, body: requests.Revert) -> replies.Fact:
    return await editing.revert_memory(service, whole(requests.RevertMemory, query, body, id=id))


@router.post("/memories/{id}/erase")
async def erase_memory(service: Acting, id: str, query: ForUser) -> replies.Erased:
    return await erasing.erase_memory(service, whole(requests.OneMemory, query, id=id))


@router.get("/memories/{id}/history")
async def memory_history(service: Acting, id: str, query: ForUser) -> replies.History:
    return await history.history(service, whole(requests.OneMemory, query, id=id))


@router.get("/memories/{id}/diff")
async def diff_versions(service: Acting, id: str, query: Annotated[requests.Versions, Query()]) -> replies.Difference:
    return await history.diff_versions(service, whole(requests.VersionDiff, query, id=id))


@router.get("/memories/{id}/blame")
async def blame(service: Acting, id: str, query: ForUser) -> replies.Blame:
    return await history.blame(service, whole(requests.OneMemory, query, id=id))


@router.get("/log")
async def log(service: Acting, query: Annotated[requests.LogPage, Query()]) -> replies.Log:
    return await history.log(service, query)


@router.get("/diff")
async def diff_times(service: Acting, query: Annotated[requests.TimeDiff, Query()]) -> replies.Differences:
    return await history.diff_times(service, query)


@router.get("/proposals")
async def list_proposals(service: Acting, query: Annotated[requests.ProposalQuery, Query()]) -> replies.Proposals:
    return await proposals.list_proposals(service, query)


@router.post("/proposals/{id}/approve")
async def approve(service: Acting, id: str, query: ForUser) -> replies.Proposal:
    return await proposals.approve(service, whole(requests.Decision, query, id=id))


@router.post("/proposals/{id}/reject")
async def reject(service: Acting, id: str, query: Annotated[requests.Rejection, Query()]) -> replies.Proposal:
    return await proposals.reject(service, whole(requests.Decision, query, id=id))


@router.get("/users")
async def list_users(service: Acting, query: Annotated[requests.UserPage, Query()]) -> replies.Users:
    return await admin.list_users(service, query)


@router.delete("/users")
async def erase_user(service: Acting, query: ForUser) -> replies.Erased:
    return await erasing.erase_user(service, query)


@router.delete("/sessions")
async def erase_session(service: Acting, query: Annotated[requests.Session, Query()]) -> replies.Erased:
    return await erasing.erase_session(service, query)


@router.delete("/speakers")
async def erase_speaker(service: Acting, query: Annotated[requests.Speaker, Query()]) -> replies.Erased:
    return await erasing.erase_speaker(service, query)


@router.get("/export", response_class=Response, responses={200: {"content": {JSON_LINES: _TEXT}}})
async def export(service: Acting, query: ForUser) -> Response:
    first = await portability.export_page(service, whole(requests.ExportPage, query))  # so that a refusal is not a 200
    return StreamingResponse(portability.export_all(service, query.user_id, first), media_type=JSON_LINES)


@router.post("/import", openapi_extra={"requestBody": {"content": {"text/plain": _TEXT, JSON_LINES: _TEXT}}})
async def import_lines(service: Acting, request: Request, query: Annotated[requests.Into, Query()]) -> replies.Imported:
    try:
        lines = (await request.body()).decode("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise Unprocessable("the body is not UTF-8") from None
    return await portability.import_lines(service, whole(requests.Import, query).model_copy(update={"lines": lines}))


@router.post("/extract")
async def extract(service: Acting, body: requests.Extraction) -> replies.Queued:
    return await admin.extract(service, body)


@router.get("/dead-letters")
async def dead_letters(service: Acting) -> replies.Letters:
    return await service.dead_letters()


@router.post("/dead-letters/{action}")
async def settle(service: Acting, action: Literal["replay", "discard"], body: requests.LetterChoice) -> replies.Letters:
    return await service.settle_dead_letters(body, action)


router.include_router(http_agents.router)


def routes(service: Service) -> APIRouter:
    """For an app of one's own, which then answers for who may call it: every call is made as this service's caller."""

    async def admit(request: Request) -> None:
        request.app.state.service, request.state.caller = service, service.caller
        UNREDACTED.set(service.unredacted)

    own = APIRouter(dependencies=[Depends(admit)])
    own.include_router(router)
    return own


def create_app(node: Node, service: Service | None, *, loopback_only: bool = True) -> FastAPI:
    """Without a service it serves health and metrics alone, as a worker does."""
    app = FastAPI(
        title="Memstream",
        version=version("memstream"),
        description="If the service has API keys, send one as `Authorization: Bearer KEY`.",
        docs_url=None,  # both pages load their scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service, keys = service, service.keys if service else None
    if service:
        app.include_router(router)
        for face in (mem0, mcp, inspector):
            face.mount(app)
    app.include_router(operations(node))
    kept = node.settings.unredacted_kinds()
    app.add_middleware(Door, loopback_only=loopback_only and not keys, keys=keys, unredacted=kept)
    answer_with_problems(app)
    return app
