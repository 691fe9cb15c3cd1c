"""Parsing and validating a large body off the event loop. FastAPI does both on it, and validation redacts text."""

import json
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from memstream.concurrency.offloading import INLINE_SIZE, off_loop
from memstream.memory.input.turns import check_json_size


class _Validated(Request):
    def __init__(self, request: Request, data: bytes, model: BaseModel) -> None:
        super().__init__(request.scope, request.receive)
        self._data, self._model = data, model

    async def body(self) -> bytes:
        return self._data

    async def json(self) -> Any:
        return self._model  # which pydantic passes through as it is


class OffLoopRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler, model = super().get_route_handler(), self.body_field and self.body_field.field_info.annotation

        async def handle(request: Request) -> Response:
            is_json = request.headers.get("content-type", "").partition(";")[0].strip().lower().endswith("json")
            if model and is_json and len(data := await request.body()) > INLINE_SIZE:
                request = _Validated(request, data, await off_loop(len(data), partial(_validated, model, data)))
            return await handler(request)

        return handle


def _validated(model: Any, data: bytes) -> Any:
    check_json_size(data)
    try:
        return model.model_validate(json.loads(data))
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
        raise RequestValidationError([fault | {"loc": ("body", *fault["loc"])} for fault in faults]) from None
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else type(error).__name__
        raise RequestValidationError([{"type": "json_invalid", "ctx": {"error": cause}}]) from None
