"""Health and metrics, which every kind of process can serve."""

from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from memstream.runtime.node import Node


def operations(node: Node) -> APIRouter:
    router = APIRouter()

    def health() -> dict[str, Any]:
        """A stage that is waiting out an outage is degraded, not dead: a restart would not help."""
        stalled = {runner.stage.name: sorted(runner.waiting_on) for runner in node.runners if runner.waiting_on}
        return {"status": "degraded" if stalled else "ok", "stalled": stalled}

    @router.get("/healthz")
    async def healthz() -> dict[str, Any]:
        return health()

    @router.get("/readyz")
    async def readyz() -> dict[str, Any]:
        await node.check_ready()
        return health()

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router
