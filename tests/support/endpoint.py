"""A scripted OpenAI-compatible endpoint on loopback. It tests plumbing and faults, never quality."""

import inspect
import json
import re
import zlib
from collections import defaultdict, deque

from aiohttp import web

PURPOSES = {
    "new": "extraction",
    "candidates": "resolution",
    "messages": "summary",
    "facts": "reflection",
    "parts": "projects",
    "to_look_up": "planning",
    "to_answer": "asking",
    "memory": "answer",
    "right_answer": "judgement",
    "passage": "reading",
}


PROBE = "Hello."


def fact(text, *sources, **fields):
    defaults = {"subject": "self", "type": "profile", "importance": 5, "confidence": 0.9, "when": "", "date": ""}
    return {"text": text, "sources": list(sources or [1]), **defaults, **fields}


def echo_users(material):
    """Each new message of a user is one fact, word for word."""
    return {"facts": [fact(line["text"], line["n"]) for line in material["new"] if line["role"] == "user"]}


def quote_users(material):
    """The same, each with its quote, as a capable model gives them."""
    return {"facts": [each | {"quote": each["text"]} for each in echo_users(material)["facts"]]}


def episode(text, *sources, type="progress"):
    return {"type": type, "text": text, "sources": list(sources or [1])}


def subjects(*episodes, title="A chat", ongoing=False):
    return {"subjects": [{"title": title, "ongoing": ongoing, "episodes": list(episodes)}]}


def retold(material):
    """One episode that repeats every message."""
    lines = material["messages"]
    return subjects(episode(" ".join(line["text"] for line in lines), *(line["n"] for line in lines)))


def always(op):
    """Gives every candidate the same operation on its nearest neighbour."""

    def decide(material):
        asked = [line for line in material["candidates"] if "near" in line]
        return {"decisions": [{"candidate": line["n"], "op": op, "target": line["near"][0]} for line in asked]}

    return decide


def completion(content, finish_reason="stop", usage=None, **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    reply = {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
    return web.json_response(reply | ({"usage": usage} if usage else {}))


def tokens(body):
    return sum(len(message["content"]) for message in body["messages"]) // 4


class Cutting:
    """For `Endpoint.refuse`: a model that is given only `limit` tokens of a prompt, and states the `facts` it can read.

    `keeps` is "head", "tail" or "ends". `reports` is "cut", "full", "constant" or "nothing".
    """

    def __init__(self, facts=(), limit=10**9, keeps="head", reports="nothing", repeats_codes=True):
        self.facts, self.limit, self.keeps = facts, limit, keeps
        self.reports, self.repeats_codes = reports, repeats_codes

    def __call__(self, body):
        text, chars = "".join(message["content"] for message in body["messages"]), 4 * self.limit
        if len(text) > chars:
            head = {"head": chars, "tail": 0, "ends": chars // 2}[self.keeps]
            text = text[:head] + text[len(text) - chars + head :]
        new = json.loads(body["messages"][-1]["content"]).get("new", [])
        said = [(each, line["n"]) for line in new for each in self.facts if each in line["text"] and each in text]
        reply = {
            "facts": [fact(each, n, quote=each) for each, n in said],
            "codes": re.findall(r"\[(\w+)\]", text) if self.repeats_codes else [],
            "decisions": [],
            "subjects": [],
        }
        count = {"cut": len(text) // 4, "full": tokens(body), "constant": 512}.get(self.reports)
        return completion(json.dumps(reply), usage=count and {"prompt_tokens": count, "completion_tokens": 5})


def error(status, message="scripted", **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def bag_of_words(text):
    vector = [0.0] * 64
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector


def embeddings(texts):
    return web.json_response({"data": [{"index": i, "embedding": bag_of_words(text)} for i, text in enumerate(texts)]})


class Endpoint:
    """`script[purpose]` answers a call with a reply, or a whole HTTP response. `once[purpose]` is used up first."""

    def __init__(self):
        self.script = {
            "extraction": echo_users,
            "resolution": always("ADD"),
            "summary": lambda material: subjects(episode(f"+{len(material['messages'])}")),
            "reflection": lambda _: {"insights": []},
            "projects": lambda _: {"filed": [], "replaced": []},
            "reading": lambda material: {"codes": re.findall(r"\[(\w+)\]", material["passage"])},
            "embedding": embeddings,
        }
        self.once = defaultdict(deque)
        self.refuse = lambda body: None
        self.calls = defaultdict(list)
        self.requests = []
        self.authorizations, self.received = set(), []

    async def start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/v1/embeddings", self._embed)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        self.as_model = {"llm_model": "scripted", "llm_base_url": self.url}
        self.as_embedder = {"embedder": "scripted", "embedder_base_url": self.url}

    async def stop(self):
        await self._runner.cleanup()

    @property
    def everything_sent(self):
        return json.dumps(self.calls, ensure_ascii=False)

    async def _chat(self, request):
        body = await request.json()
        self.requests.append(body)
        self.received.append(request)
        self.authorizations.add(request.headers.get("Authorization"))
        if (refusal := self.refuse(body)) is not None:
            return refusal
        material = json.loads(body["messages"][-1]["content"])
        purpose = next(purpose for key, purpose in PURPOSES.items() if key in material)
        reply = await self._answer(purpose, material)
        return reply if isinstance(reply, web.Response) else completion(json.dumps(reply))

    async def _embed(self, request):
        return await self._answer("embedding", (await request.json())["input"])

    async def _answer(self, purpose, material):
        self.calls[purpose].append(material)
        reply = (self.once[purpose].popleft() if self.once[purpose] else self.script[purpose])(material)
        return await reply if inspect.isawaitable(reply) else reply
