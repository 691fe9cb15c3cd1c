"""What the HTTP routes share."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request
from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, field_validator

from memstream.api import requests
from memstream.api.service import Service
from memstream.errors import Unprocessable
from memstream.memory.fields import Metadata
from memstream.memory.turns import read_json

R = TypeVar("R", bound=BaseModel)


async def acting(request: Request) -> Service:
    service: Service = request.app.state.service
    return service.acting(request.state.caller)


Acting = Annotated[Service, Depends(acting)]
ForUser = Annotated[requests.User, Query()]


def _from_json(text: Any) -> Any:
    try:
        return read_json(text) if isinstance(text, str) else text
    except Unprocessable as error:
        raise ValueError(str(error)) from None


class ProfileQuery(requests.Profile):
    """As a query string has it: a list is repeated or separated by commas, and an object is JSON."""

    metadata: Annotated[Metadata, BeforeValidator(_from_json), WithJsonSchema({"type": "string"})] = Field(
        default_factory=dict, description="A JSON object. Each key must be there with exactly this value."
    )

    @field_validator("kinds", "types", mode="before")
    @classmethod
    def _split(cls, given: list[str] | None) -> list[str] | None:
        return given and [name.strip() for each in given for name in each.split(",")]


def whole(model: type[R], *parts: BaseModel, **fields: Any) -> R:
    """One request from its path, query and body, each already validated. It remembers which fields were given."""
    given = {name: getattr(part, name) for part in parts for name in part.model_fields_set}
    return model.model_construct(**given | fields)
