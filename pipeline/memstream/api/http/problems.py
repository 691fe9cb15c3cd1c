"""Errors as RFC 9457 problem documents that name the field."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from memstream.api.errors import STATUSES, NotFound, Unauthorized, retry_after, status_of
from memstream.errors import TooLarge
from memstream.memory.input.fields import TOO_LARGE, clean

_FAULTS_REPORTED = 20
_MEMBERS = {
    "status": {"type": "integer"},
    **{name: {"type": "string"} for name in ("type", "title", "detail", "field")},
}
_PROBLEM = {"application/problem+json": {"schema": {"type": "object", "properties": _MEMBERS, "required": ["detail"]}}}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": "A problem document", "content": _PROBLEM} for status in ("4XX", 503)
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any) -> JSONResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **members}
    return JSONResponse(body, status, headers, media_type="application/problem+json")


def refused(error: Exception) -> JSONResponse:
    detail = clean(str(error))
    if isinstance(error, Unauthorized):
        return problem(401, detail, {"WWW-Authenticate": "Bearer"}, field="Authorization")
    if isinstance(error, TooLarge):
        return problem(413, detail, field="body")
    named = re.match(r"(\w+): ", detail) if status_of(error) in (409, 422) else None
    field = error.field if isinstance(error, NotFound) else named and named[1]
    return problem(status_of(error), detail, retry_after(error), **{"field": field} if field else {})


def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    faults = error.errors()[:_FAULTS_REPORTED]
    if isinstance(error.body, bytes):
        return problem(415, "send the body as JSON, with Content-Type: application/json", field="Content-Type")
    if faults[0]["type"] == "json_invalid":
        return problem(400, f"the body is not JSON: {faults[0]['ctx']['error']}", field="body")
    errors = [{"field": _field(fault["loc"]), "detail": _detail(fault)} for fault in faults]
    detail = "; ".join(f"{found['field']}: {found['detail']}" for found in errors[:3])
    return problem(413 if faults[0]["type"] == TOO_LARGE else 422, detail, field=errors[0]["field"], errors=errors)


def _field(location: tuple[str | int, ...]) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location[1:])
    return clean(path.lstrip(".")[:200]) or "body"


def _detail(fault: dict[str, Any]) -> str:
    plainer = {"extra_forbidden": "is not an option of this call", "string_pattern_mismatch": "must not be blank"}
    return plainer.get(fault["type"], fault["msg"].removeprefix("Value error, "))


def answer_with_problems(app: FastAPI) -> None:
    handlers: dict[type[Exception], Any] = {
        RequestValidationError: _invalid,
        HTTPException: lambda _, error: problem(error.status_code, error.detail, error.headers),
        **dict.fromkeys(STATUSES, lambda _, error: refused(error)),
        Exception: lambda _, error: problem(500, f"unexpected {type(error).__name__}; the service's log has more"),
    }
    for kind, handler in handlers.items():
        app.add_exception_handler(kind, handler)
