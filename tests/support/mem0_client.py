"""mem0's own client, pointed at a service on loopback."""

import asyncio
import os
import tempfile

import pytest

_home = tempfile.TemporaryDirectory(prefix="mem0-")
os.environ.update(MEM0_TELEMETRY="false", MEM0_DIR=_home.name)  # both are read on import

import mem0  # noqa: E402
from mem0.exceptions import AuthenticationError, MemoryNotFoundError, ValidationError  # noqa: E402

__all__ = ["AuthenticationError", "MemoryNotFoundError", "ValidationError", "connect", "mem0", "texts"]


class Threaded:
    """The client blocks, and the service runs on the test's own loop."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        return lambda *arguments, **options: asyncio.to_thread(getattr(self.client, name), *arguments, **options)

    async def keep(self, text, **options):
        """Stores it as it is, and returns its id."""
        return (await self.add(text, infer=False, **options))["results"][0]["id"]

    async def listed(self, **filters):
        return texts(await self.get_all(filters=filters))

    async def found(self, query, **filters):
        return texts(await self.search(query, filters=filters))

    async def refuses(self, cause, call, *arguments, **options):
        with pytest.raises(ValidationError, match=cause):
            await getattr(self, call)(*arguments, **options)


async def connect(api, key="anything"):
    return Threaded(await asyncio.to_thread(mem0.MemoryClient, api_key=key, host=f"{api.url}/mem0"))


def texts(reply):
    return [memory["memory"] for memory in reply["results"]]
