"""Whether what is current after months of conversation is true, and what is true is current.

    staying_true.py play URL USERS.jsonl HELD.jsonl
    staying_true.py score HELD.jsonl JUDGED.jsonl

Start the service with a language model. Each user has `sessions`, a time `now`, and a list of what `holds` then. `play`
decides no proposal, and writes each user with the facts that are `current`. A reader judges those against the sessions,
and gives for each user the indexes of `holds` that are `missing`, and those of `current` that are `false`.
"""

import asyncio
import json
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import httpx

Json = dict[str, Any]


def lines(path: str) -> list[Json]:
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines() if line.strip()]


async def play(http: httpx.AsyncClient, user: Json) -> Json:
    own = {"user_id": user["user"]}
    for number, session in enumerate(user["sessions"]):
        start = datetime.fromisoformat(session["time"])
        turns = [
            turn | own | {"session_id": str(number), "timestamp": (start + timedelta(minutes=minute)).isoformat()}
            for minute, turn in enumerate(session["turns"])
        ]
        sent = (await http.post("/v1/turns", json={"turns": turns})).raise_for_status().json()
        for event_id in sent["event_ids"]:
            status = own | {"event_id": event_id}
            while (await http.get("/v1/turns/status", params=status)).json()["state"] in ("pending", "searchable"):
                await asyncio.sleep(1)
    held = await http.get("/v1/memories", params=own | {"as_of": user["now"], "limit": 1000})
    waiting = (await http.get("/v1/proposals", params=own)).json()["proposals"]
    return user | {"current": list(map(shown, held.json()["memories"])), "proposals": len(waiting)}


def shown(fact: Json) -> str:
    """With the dates and marks that a context gives it."""
    notes = [f"said {fact['timestamp'][:10]}", fact.get("plan"), fact["valid_to"] and f"until {fact['valid_to'][:10]}"]
    return f"{fact['text']} [{'; '.join(filter(None, notes))}]"


async def play_all(url: str, users: str, out: str) -> None:
    async with httpx.AsyncClient(base_url=url, timeout=60, trust_env=False) as http:
        played = await asyncio.gather(*(play(http, user) for user in lines(users)))
    Path(out).write_text("".join(json.dumps(user, ensure_ascii=False) + "\n" for user in played), "utf-8")


def score(held: str, judged: str) -> None:
    users, verdicts = lines(held), {each["user"]: each for each in lines(judged)}
    for language in [*sorted({user["language"] for user in users}), "all"]:
        own = [user | verdicts[user["user"]] for user in users if language in (user["language"], "all")]
        holds, missing, current, false = (
            sum(len(user[name]) for user in own) for name in ("holds", "missing", "current", "false")
        )
        print(f"{language}: {holds - missing} of {holds} that hold are current; {false} of {current} current are false")
    print(sum(user["proposals"] for user in users), "proposals wait")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["play", url, users, out]:
            asyncio.run(play_all(url, users, out))
        case ["score", held, judged]:
            score(held, judged)
        case _:
            sys.exit(__doc__)
