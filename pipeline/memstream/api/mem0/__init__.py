"""The mem0 face: what `mem0.MemoryClient(host="http://HOST/mem0")` calls."""

from fastapi import FastAPI

from memstream.api.mem0.routes import ROUTES


def mount(app: FastAPI) -> None:
    for methods, path, endpoint in ROUTES:
        app.add_route(f"/mem0{path}", endpoint, methods.split(), include_in_schema=False)
