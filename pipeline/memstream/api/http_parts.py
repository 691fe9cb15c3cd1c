"""What the HTTP routes share."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request
from pydantic import BaseModel

from memstream.api import requests
from memstream.api.service import Service

R = TypeVar("R", bound=BaseModel)


async def acting(request: Request) -> Service:
    service: Service = request.app.state.service
    return service.acting(request.state.caller)


Acting = Annotated[Service, Depends(acting)]
ForUser = Annotated[requests.User, Query()]


def whole(model: type[R], *parts: BaseModel, **fields: Any) -> R:
    """One request from its path, query and body, each already validated. It remembers which fields were given."""
    given = {name: getattr(part, name) for part in parts for name in part.model_fields_set}
    return model.model_construct(**given | fields)
