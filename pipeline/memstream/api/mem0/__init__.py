"""The mem0 face: what `mem0.MemoryClient(host="http://HOST/mem0")` calls."""

import re

from fastapi import FastAPI

from memstream.api.bodies import LARGE_BODY, MEDIUM_BODY
from memstream.api.mem0.routes import ROUTES

BODY_LIMITS = [
    (re.compile("POST /mem0/v3/memories/add/"), LARGE_BODY),
    (re.compile("(?:PUT|DELETE) /mem0/v1/batch/"), MEDIUM_BODY),
]


def mount(app: FastAPI) -> None:
    for methods, path, endpoint in ROUTES:
        app.add_route(f"/mem0{path}", endpoint, methods.split(), include_in_schema=False)
