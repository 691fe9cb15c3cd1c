"""A model endpoint that replays ready-made facts, in place of a strong extractor: `stand_in.py FOLDER PORT`.

FOLDER has turns.jsonl and facts.jsonl (`user_id`, `about`, `text`, `evidence`). Only the facts are a model's work.
Relations, summaries, insights and plans are made of them by the crude rules below, so a figure that rests on those
shows what the feature costs, not what a good model would gain.
"""

import json
import re
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

from aiohttp import web

from chaos.endpoint import NOTHING_FILED, episodes
from memstream.memory.input.turns import Turn, read_json_line
from memstream.memory.wire import validate
from memstream.text.terms import terms

_NAME = re.compile(r"(?<=[a-z,] )[\"']?([A-Z]\w+(?: [A-Z]\w+)*)")

Fields = dict[str, Any]


class StandIn:
    def __init__(self, folder: Path) -> None:
        def rows(name: str) -> list[Fields]:
            return [read_json_line(line) for line in (folder / name).read_text("utf-8").split("\n") if line.strip()]

        texts = {
            (turn.user_id, turn.event_id): turn.content for turn in (validate(Turn, r) for r in rows("turns.jsonl"))
        }
        self._facts: defaultdict[str | None, list[Fields]] = defaultdict(list)
        for fact in rows("facts.jsonl"):
            self._facts[texts.get((fact["user_id"], next(iter(fact["evidence"]), None)))].append(fact)

    def answer(self, material: Fields) -> Fields:
        if "new" in material:
            return {"facts": [_extracted(fact, line) for line in material["new"] for fact in self._facts[line["text"]]]}
        if "messages" in material:
            said = [fact["text"] for line in material["messages"] for fact in self._facts[line["text"]]]
            return episodes(" ".join(said), material)
        if "parts" in material:
            return NOTHING_FILED
        if "facts" in material:
            pair = max(combinations(material["facts"], 2), key=lambda two: _shared(two[0]["text"], two[1]["text"]))
            return {"insights": [{"text": " ".join(f["text"] for f in pair)[:400], "evidence": [f["n"] for f in pair]}]}
        if "to_look_up" in material:
            return {
                "searches": [part for part in re.split(r" and |, ", material["to_look_up"]) if len(terms(part)) > 1]
            }
        return {"decisions": []}

    async def complete(self, request: web.Request) -> web.Response:
        reply = self.answer(json.loads((await request.json())["messages"][-1]["content"]))
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(reply)}}
        return web.json_response(
            {"id": "", "object": "chat.completion", "created": 0, "model": "", "choices": [choice]}
        )


def _extracted(fact: Fields, line: Fields) -> Fields:
    names = [name for name in _NAME.findall(fact["text"]) if name != fact["about"]]
    relations = [{"subject": fact["about"], "relation": "speaks_of", "object": name} for name in names]
    return {
        "text": fact["text"],
        "quote": line["text"],
        "sources": [line["n"]],
        "subject": fact["about"],
        "type": "event",
        "relations": relations,
    }


def _shared(one: str, other: str) -> int:
    return len(set(terms(one)) & set(terms(other)))


if __name__ == "__main__":
    app = web.Application(client_max_size=2**24)
    app.router.add_post("/v1/chat/completions", StandIn(Path(sys.argv[1])).complete)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]), access_log=None)
