"""Health and metrics, which every kind of process can serve."""

from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from memstream.runtime.node import Node


def health_routes(node: Node) -> APIRouter:
    router = APIRouter()

    def health() -> dict[str, Any]:
        """The health report. A stage that waits out an outage is degraded, not dead: a restart would not help."""
        stalled = {runner.name: sorted(runner.waiting_on) for runner in node.runners if runner.waiting_on}
        stuck, lost = node.stuck(), node.backlog.lost
        status = "stuck" if stuck else "degraded" if stalled or lost else "ok"
        return (
            {"status": status, "stalled": stalled}
            | ({"stuck": stuck} if stuck else {})
            | ({"lost": lost} if lost else {})
        )

    @router.get("/healthz")
    async def healthz(reply: Response) -> dict[str, Any]:
        found = health()
        reply.status_code = 503 if found["status"] == "stuck" else 200
        return found

    @router.get("/readyz")
    async def readyz() -> dict[str, Any]:
        await node.check_ready()
        return health() | ({"reindexing": True} if node.store_check.reindexing else {})

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router
