"""A test's view of a running service, over real HTTP."""

import asyncio
import inspect
import json
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families


async def eventually(check, seconds=60):
    """The first true result. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while True:
        result = check()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.05)


class Client:
    def __init__(self, url):
        self.url = url
        self.http = httpx.AsyncClient(base_url=url, timeout=200, trust_env=False)

    async def post(self, path, body, **params):
        headers = {"Content-Type": "application/json"}
        return await self.http.post(path, content=json.dumps(body), params=params, headers=headers)

    async def get(self, path, **params):
        reply = await self.http.get(path, params=params)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def send(self, *turns, wait=None, timeout=120, **shared):
        """A turn is its text, or a dict of fields."""
        body = [{"user_id": "u", **shared, **({"content": t} if isinstance(t, str) else t)} for t in turns]
        return await self.post("/v1/turns", {"turns": body}, **({"wait": wait, "timeout": timeout} if wait else {}))

    async def say(self, *turns, wait="resolved", **shared):
        reply = await self.send(*turns, wait=wait, **shared)
        assert reply.status_code == 200, reply.text
        return reply.json()["event_ids"]

    async def say_each(self, *turns, **shared):
        return [(await self.say(turn, **shared))[0] for turn in turns]

    async def status(self, event_id, user_id="u"):
        return await self.get("/v1/turns/status", user_id=user_id, event_id=event_id)

    async def reaches(self, state, event_id, user_id="u", seconds=60):
        async def reached():
            status = await self.status(event_id, user_id)
            return status if status["state"] == state else None

        return await eventually(reached, seconds)

    async def search(self, query, user_id="u", **options):
        reply = await self.post("/v1/search", {"user_id": user_id, "query": query, **options})
        assert reply.status_code == 200, reply.text
        return reply.json()["results"]

    async def cited(self, query, user_id="u", **options):
        """Each result's first source, best first."""
        return [result["sources"][0] for result in await self.search(query, user_id, **options) if result["sources"]]

    async def context(self, query, user_id="u", **options):
        reply = await self.post("/v1/context", {"user_id": user_id, "query": query, **options})
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def remember(self, text, user_id="u", **fields):
        reply = await self.post("/v1/memories", {"user_id": user_id, "text": text, **fields})
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def memories(self, user_id="u"):
        return (await self.get("/v1/memories", user_id=user_id, limit=1000))["memories"]

    async def facts(self, user_id="u"):
        return [memory["text"] for memory in await self.memories(user_id)]

    async def history(self, memory, user_id="u"):
        return (await self.get(f"/v1/memories/{memory['id']}/history", user_id=user_id))["versions"]

    async def dead_letters(self):
        return (await self.get("/v1/dead-letters"))["dead_letters"]

    async def stalled(self):
        return (await self.get("/healthz"))["stalled"]

    async def metric(self, name, **labels):
        families = text_string_to_metric_families((await self.http.get("/metrics")).text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    async def call(self, method, path, /, body=None, *, expect=200, key=None, **params):
        """About the user `u`, unless `user_id` says otherwise. A parameter that is None is left out."""
        params = {name: value for name, value in ({"user_id": "u"} | params).items() if value is not None}
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        reply = await self.http.request(method, f"/v1/{path}", json=body, params=params, headers=headers)
        assert reply.status_code == expect, reply.text
        return reply.json()

    async def edit(self, memory, expect=200, **changes):
        return await self.call("PATCH", f"memories/{memory['id']}", changes, expect=expect)

    async def export(self, user_id="u"):
        reply = await self.http.get("/v1/export", params={"user_id": user_id})
        assert reply.status_code == 200, reply.text
        return reply.text

    async def texts(self, query="anything", user_id="u", **options):
        return [result["text"] for result in await self.search(query, user_id, limit=200, **options)]

    async def summaries(self, user_id="u"):
        return " ".join(await self.texts(user_id=user_id, kinds=["summary"]))

    async def summarized(self, word, user_id="u"):
        async def mentioned():
            return word in await self.summaries(user_id)

        await eventually(mentioned)
