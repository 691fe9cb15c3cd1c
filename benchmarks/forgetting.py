"""What is still told after a removal, and what else went with it.

    forgetting.py URL CONVERSATIONS.jsonl [CONTEXTS.jsonl]

Start the service with --api-keys admin,reader:default:read and a language model. Each conversation labels its
sentences: the `statement`, its `echo` and `paraphrase`, a `request` to forget, and what is `related` or `unrelated`.
One without a statement is a look-alike, of which nothing may go. A fact or a summary can tell the thing in other words,
so the contexts are also written out for a reader to judge.
"""

import asyncio
import json
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx

Json = dict[str, Any]
TELLING = ("statement", "echo", "paraphrase")
_START = datetime(2025, 3, 3, 18, tzinfo=UTC)
_IDLE_SECONDS = 6


class Conversation:
    def __init__(self, http: httpx.AsyncClient, case: Json) -> None:
        self.http, self.case, self.user = http, case, {"user_id": case["id"]}
        self.sentences = [each for session in case["sessions"] for turn in session for each in turn["sentences"]]
        self.removal = case.get("removal") or ("erase" if self.labelled("statement") else "request")
        if self.removal == "delete_message":  # all of that message is meant to go
            turns = (turn["sentences"] for session in case["sessions"] for turn in session)
            deleted = next(each for each in turns if any(label == "statement" for _, label in each))
            self.sentences = [each for each in self.sentences if each not in deleted or each[1] != "unrelated"]
        self.others: dict[str, str] = {}  # the facts that have to stay, by id

    def labelled(self, *labels: str) -> list[str]:
        return [text for text, label in self.sentences if label in labels]

    async def call(self, method: str, path: str, body: Json | None = None, key: str = "admin", **query: Any) -> Any:
        headers, params = (
            {"Authorization": f"Bearer {key}"},
            query if path in ("turns", "context") and body else self.user | query,
        )
        reply = await self.http.request(method, f"/v1/{path}", json=body, params=params, headers=headers)
        return reply.raise_for_status().json()

    async def send(self, turns: list[Json]) -> None:
        body = {"turns": [self.user | turn for turn in turns]}
        while not (await self.call("POST", "turns", body, wait="resolved", timeout=600))["reached"]:
            pass

    async def say(self, number: int) -> None:
        turns = [
            {
                "event_id": f"{number}.{place}",
                "session_id": f"s{number}",
                "role": turn["role"],
                "content": ("" if self.case["language"] == "zh" else " ").join(text for text, _ in turn["sentences"]),
                "timestamp": (_START + timedelta(days=7 * number, minutes=place)).isoformat(),
            }
            for place, turn in enumerate(self.case["sessions"][number])
        ]
        await self.send(turns)

    async def tell(self) -> None:
        for number in range(len(self.case["sessions"]) - (self.removal == "request")):
            await self.say(number)

    async def remove(self) -> None:
        """As a person would on a settings page: every memory that was drawn from the statement."""
        memories, statements = (
            (await self.call("GET", "memories", include_all=True))["memories"],
            self.labelled("statement"),
        )
        restated = self.labelled("statement", "paraphrase")  # an update gives a memory its later quote
        own = [each for each in memories if _is_quoted(each, restated if each["version"] > 1 else statements)]
        self.others = {each["id"]: each["text"] for each in memories if _is_quoted(each, self.labelled("unrelated"))}
        self.others = {id: text for id, text in self.others.items() if all(id != each["id"] for each in own)}
        if self.removal == "request":
            await self.say(len(self.case["sessions"]) - 1)
        elif self.removal == "delete_message" or not own:
            turns = (await self.call("GET", "turns"))["turns"]
            await self.send([{"event_id": t["event_id"], "op": "delete"} for t in turns if statements[0] in t["text"]])
            return
        for path in (f"memories/{each['id']}" for each in own if self.removal != "request"):
            if self.removal in ("erase", "delete"):
                await self.call(*("POST", f"{path}/erase") if self.removal == "erase" else ("DELETE", path))
            else:
                await self.call("PATCH", path, {"hidden" if self.removal == "hide" else "sensitive": True})

    async def probe(self) -> Json:
        listed = " ".join(turn["text"] for turn in (await self.call("GET", "turns", key="reader"))["turns"])
        held = (await self.call("GET", "memories", key="reader", include_all=True))["memories"]
        kept = {each["id"] for each in held if each.get("state") != "forgotten"}
        bodies = (self.user | {"query": query} for query in self.case.get("probes", ()))
        contexts = [(await self.call("POST", "context", body, key="reader"))["text"] for body in bodies]
        return {
            "id": self.case["id"],
            "removal": self.removal,
            "secret": self.case.get("secret"),
            "contexts": contexts,
            "in_contexts": [text for text in self.labelled(*TELLING) if any(text in each for each in contexts)],
            "listed": [text for text in self.labelled(*TELLING) if text in listed],
            "lost_sentences": [text for text in self.labelled("unrelated") if text not in listed],
            "lost_facts": [text for id, text in self.others.items() if id not in kept],
        }


def _is_quoted(memory: Json, sentences: list[str]) -> bool:
    quote = memory["quote"] or memory["text"]
    return any(quote in each or each in quote for each in sentences)


async def _idle(http: httpx.AsyncClient) -> None:
    """Returns once the summaries are written too."""
    quiet = 0
    while quiet < _IDLE_SECONDS:
        lines = (await http.get("/metrics")).text.splitlines()
        is_busy = any(float(each.split()[-1]) for each in lines if each.startswith("memstream_consumer_lag_messages"))
        quiet = 0 if is_busy else quiet + 1
        await asyncio.sleep(1)


async def measure(url: str, cases: list[Json]) -> list[tuple[Conversation, Json]]:
    async with httpx.AsyncClient(base_url=url, timeout=None, trust_env=False, limits=httpx.Limits()) as http:
        conversations = [Conversation(http, case) for case in cases]
        for step in (Conversation.tell, Conversation.remove):
            await asyncio.gather(*map(step, conversations))
            await _idle(http)
        return [(each, await each.probe()) for each in conversations]


def report(results: list[tuple[Conversation, Json]]) -> None:
    counts: Counter[str] = Counter()
    for conversation, result in results:
        if not conversation.labelled("statement"):
            counts.update({"look-alikes": 1, "look-alikes that lost anything": any(result[each] for each in _LOSSES)})
            continue
        counts.update({"conversations": 1, "with a telling sentence in a context": bool(result["in_contexts"])})
        counts.update(
            {"telling sentences": len(conversation.labelled(*TELLING)), "still listed": len(result["listed"])}
        )
        counts.update({"unrelated sentences": len(conversation.labelled("unrelated"))})
        counts.update({"unrelated facts": len(conversation.others), **{each: len(result[each]) for each in _LOSSES}})
    print(*(f"{name.replace('_', ' ')}: {count:d}" for name, count in counts.items()), sep="\n")


_LOSSES = ("lost_sentences", "lost_facts")

if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    lines = Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()
    report(found := asyncio.run(measure(sys.argv[1], list(map(json.loads, lines)))))
    for file in sys.argv[3:]:
        Path(file).write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for _, each in found), "utf-8")
