"""A loopback proxy in front of a test's own service, which loses or replaces the replies that it is told to."""

from collections import deque
from contextlib import asynccontextmanager

import httpx
from aiohttp import web


def refusal(status, **headers):
    """Answers without asking the service."""

    async def answer(request, forward):
        return web.json_response({"status": status, "detail": "scripted"}, status=status, headers=headers)

    return answer


def lost_reply(meanwhile=None):
    """The service does the work, and the connection closes before the client hears of it."""

    async def answer(request, forward):
        reply = await forward()
        if meanwhile:
            await meanwhile()
        request.transport.close()
        return reply

    return answer


def late(status):
    """The service does the work, and the client is told that it did not answer in time."""

    async def answer(request, forward):
        await forward()
        return await refusal(status)(request, forward)

    return answer


class Relay:
    def __init__(self, upstream):
        self.script, self.seen, self._upstream = deque(), [], upstream

    async def handle(self, request):
        body = await request.read()
        self.seen.append((request.method, request.raw_path, body))

        async def forward():
            headers = {name: value for name, value in request.headers.items() if name == "Content-Type"}
            reply = await self._upstream.request(request.method, request.raw_path, content=body, headers=headers)
            return web.Response(body=reply.content, status=reply.status_code)

        return await (self.script.popleft()(request, forward) if self.script else forward())


@asynccontextmanager
async def listening(handle, port=0):
    """Yields the URL of a server that gives every request to `handle`."""
    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def relaying(url):
    async with httpx.AsyncClient(base_url=url, timeout=60, trust_env=False) as upstream:
        relay = Relay(upstream)
        async with listening(relay.handle) as relay.url:
            yield relay
