"""The calls whose form in HTTP does not follow from their request and reply alone."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, field_validator

from memstream.api import calls, schema
from memstream.api.http.middleware import service_of
from memstream.api.service.privacy.portability import export_all
from memstream.errors import TooLarge, Unprocessable
from memstream.memory.input.fields import MAX_ID_CHARS, Metadata
from memstream.memory.input.turns import read_json
from memstream.memory.wire import Model

JSON_LINES = "application/x-ndjson"
_TEXT = {"schema": {"type": "string", "description": "JSON Lines."}}


def merged(model: type[Model], *parts: BaseModel, **path: Any) -> Model:
    """Combines a validated query, body and path into one request, keeping track of which fields were given."""
    if len(parts) == 1 and isinstance(parts[0], model):
        return parts[0]
    given = {name: getattr(part, name) for part in parts for name in part.model_fields_set}
    return model.model_construct(**given | path)


async def publish(
    http: Request, body: schema.TurnBatch, query: Annotated[schema.Waiting, Query()], reply: Response
) -> schema.Published:
    published = await calls.publish(service_of(http), merged(schema.Publish, query, body))
    reply.status_code = 200 if published.reached else 202
    return published


async def add_memory(
    http: Request, body: schema.NewMemory, idempotency_key: Annotated[str, Header(max_length=MAX_ID_CHARS)] = ""
) -> schema.Fact:
    key = {"idempotency_key": body.idempotency_key or idempotency_key or None}
    return await calls.add_memory(service_of(http), body.model_copy(update=key))


def _from_json(text: Any) -> Any:
    try:
        return read_json(text) if isinstance(text, str) else text
    except Unprocessable as error:
        raise ValueError(str(error)) from None


class ProfileQuery(schema.ProfileRequest):
    """In a query string a list is repeated or separated by commas, and an object is JSON."""

    metadata: Annotated[Metadata, BeforeValidator(_from_json), WithJsonSchema({"type": "string"})] = Field(
        default_factory=dict, description="A JSON object. Each key must be there with exactly this value."
    )

    @field_validator("kinds", "types", mode="before")
    @classmethod
    def _split(cls, given: list[str] | None) -> list[str] | None:
        return given and [name.strip() for each in given for name in each.split(",")]


async def profile(http: Request, query: Annotated[ProfileQuery, Query()]) -> schema.Profile:
    return await calls.profile(service_of(http), query)


async def export(http: Request, query: Annotated[schema.Export, Query()]) -> Response:
    """Streams an export. The first page is read beforehand, so that an error does not come with the status 200."""
    first = await calls.export(service_of(http), request := merged(schema.ExportPage, query))
    form = "text/plain" if query.format == "text" else JSON_LINES
    lines = export_all(service_of(http), request, first)
    return StreamingResponse(lines, media_type=form, headers={"X-Content-Type-Options": "nosniff"})


async def import_lines(http: Request, query: Annotated[schema.Into, Query()]) -> schema.Imported:
    if (body := await http.body()).count(b"\n") > schema.MAX_LINES:
        raise TooLarge(f"the body has more than {schema.MAX_LINES:,} lines; send it in parts")
    try:
        lines = body.decode("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise Unprocessable("the body is not UTF-8") from None
    return await calls.import_lines(service_of(http), merged(schema.Import, query).model_copy(update={"lines": lines}))


_EXPORTED = {JSON_LINES: _TEXT, "text/plain": {"schema": {"type": "string"}}}
_STREAMED = {"response_model": None, "response_class": Response, "responses": {200: {"content": _EXPORTED}}}
_TAKES_LINES = {"openapi_extra": {"requestBody": {"content": {"text/plain": _TEXT, JSON_LINES: _TEXT}}}}

# By the name of the call: its endpoint, and further arguments for FastAPI.
SPECIAL_ROUTES: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "publish": (publish, {"status_code": 202, "responses": {200: {"model": schema.Published}}}),
    "add_memory": (add_memory, {}),
    "profile": (profile, {}),
    "export": (export, _STREAMED),
    "import_lines": (import_lines, _TAKES_LINES),
}
