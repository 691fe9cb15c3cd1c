"""A typed client of the HTTP service. It needs httpx and pydantic, and loads none of the server's libraries."""

from memstream.client import calls, errors, replies
from memstream.client.clients import AsyncClient, Client
from memstream.client.errors import MemstreamError
from memstream.client.turns import Turn

__all__ = ["AsyncClient", "Client", "MemstreamError", "Turn", "calls", "errors", "replies"]
