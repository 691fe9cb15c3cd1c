"""The HTTP face. Users' ids travel in bodies and query strings, never in paths."""

from importlib.metadata import version
from typing import Annotated, Literal

from fastapi import APIRouter, FastAPI, Query, Response

from memstream.api import replies, requests
from memstream.api.door import Door
from memstream.api.operations import operations
from memstream.api.problems import answer_with_problems
from memstream.api.service import Service
from memstream.runtime.node import Node


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.post("/turns", status_code=202, responses={200: {"model": replies.Published}})
    async def publish(
        body: requests.TurnBatch, query: Annotated[requests.Waiting, Query()], reply: Response
    ) -> replies.Published:
        published = await service.publish(body.turns, query.wait, query.timeout)
        reply.status_code = 200 if published.reached else 202
        return published

    @router.get("/turns/status", response_model_exclude_none=True)
    async def status(query: Annotated[requests.Event, Query()]) -> replies.TurnStatus:
        return await service.status(query.user_id, query.event_id)

    @router.post("/search", response_model=replies.Results)
    async def search(body: requests.Search) -> Response:
        # As a Response it is not validated a second time.
        return Response((await service.search(body)).model_dump_json(), media_type="application/json")

    @router.post("/context")
    async def context(body: requests.Context) -> replies.Context:
        return await service.context(body)

    @router.get("/memories")
    async def memories(query: Annotated[requests.Page, Query()]) -> replies.MemoryPage:
        return await service.memories(query.user_id, query.limit, query.cursor)

    @router.post("/memories")
    async def add_memory(body: requests.NewMemory) -> replies.Fact:
        return await service.add_memory(body)

    @router.get("/memories/{id}")
    async def memory(id: str, query: Annotated[requests.User, Query()]) -> replies.Fact:
        return await service.memory(query.user_id, id)

    @router.get("/memories/{id}/history")
    async def history(id: str, query: Annotated[requests.User, Query()]) -> replies.History:
        return await service.history(query.user_id, id)

    @router.get("/dead-letters")
    async def dead_letters() -> replies.Letters:
        return await service.dead_letters()

    @router.post("/dead-letters/{action}")
    async def settle(action: Literal["replay", "discard"], body: requests.LetterChoice) -> replies.Letters:
        return await service.settle_dead_letters(body, action)

    return router


def create_app(node: Node, service: Service | None, *, loopback_only: bool = True) -> FastAPI:
    """Without a service it serves health and metrics alone, as a worker does."""
    app = FastAPI(
        title="Memstream",
        version=version("memstream"),
        docs_url=None,  # both pages load their scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    if service:
        app.include_router(routes(service))
    app.include_router(operations(node))
    app.add_middleware(Door, loopback_only=loopback_only)
    answer_with_problems(app)
    return app
