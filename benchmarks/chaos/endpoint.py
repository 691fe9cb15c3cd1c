"""An OpenAI-compatible endpoint on loopback that answers from a script, and can be slowed or taken away."""

import asyncio
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol

from aiohttp import web
from aiohttp.typedefs import Handler

from servers import free_ports

Json = dict[str, Any]
_DIMENSIONS = 64


class Script(Protocol):
    def extraction(self, material: Json) -> Json: ...

    def resolution(self, material: Json) -> Json: ...

    def summary(self, material: Json) -> Json: ...

    def projects(self, material: Json) -> Json: ...


def fact(text: str, source: int) -> Json:
    return {"text": text, "sources": [source], "subject": "self", "type": "profile", "confidence": 0.9}


def episodes(text: str, material: Json) -> Json:
    """A summary of one episode, which cites every message."""
    line = {"type": "progress", "text": text, "sources": [each["n"] for each in material["messages"]]}
    return {"subjects": [{"title": "A chat", "ongoing": False, "episodes": [line] if text else []}]}


NOTHING_FILED: Json = {"filed": [], "replaced": []}


class Endpoint:
    def __init__(self, script: Script, seconds: Callable[[], float]) -> None:
        self.script, self.seconds = script, seconds
        self.calls: Counter[str] = Counter()
        self.refusal: Callable[[str], int | None] = lambda _: None  # the status that a request's text fails with
        [self._port] = free_ports(1)
        self._runner: web.AppRunner | None = None
        self.url = f"http://127.0.0.1:{self._port}/v1"

    async def start(self) -> None:
        app = web.Application(middlewares=[self._refuse])
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/v1/embeddings", _embed)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    async def stop(self) -> None:
        """Calls in flight are cut off, and new connections refused."""
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()

    async def __aenter__(self) -> "Endpoint":
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @web.middleware
    async def _refuse(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if status := self.refusal(await request.text()):
            return web.json_response({"error": {"message": "Refused by the script."}}, status=status)
        return await handler(request)

    async def _chat(self, request: web.Request) -> web.Response:
        body = await request.json()
        purpose = body["response_format"]["json_schema"]["name"]
        self.calls[purpose] += 1
        material = json.loads(body["messages"][-1]["content"])
        if "passage" in material:  # Memstream is checking that a long prompt is read whole
            reply = {"codes": re.findall(r"\[(\w+)\]", material["passage"])}
        else:
            reply = getattr(self.script, purpose)(material)
        await asyncio.sleep(self.seconds())
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(reply)}}
        return web.json_response({"id": "c", "object": "chat.completion", "model": "scripted", "choices": [choice]})


async def _embed(request: web.Request) -> web.Response:
    texts = (await request.json())["input"]
    return web.json_response({"data": [{"index": n, "embedding": _bag_of_words(text)} for n, text in enumerate(texts)]})


def _bag_of_words(text: str) -> list[float]:
    vector = [0.0] * _DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % _DIMENSIONS] += 1
    return vector
