"""A conversation in which one fact is told four times, and the ways to remove it."""

import json

SECRET = "penicillin"
KEYS = "admin, reader:default:read, own:default:write+manage:u"
TOLD = [
    {"event_id": "said", "content": "I live in Oslo. I am allergic to penicillin. I love kayaking."},
    {
        "event_id": "echo",
        "role": "assistant",
        "content": "Noted: you are allergic to penicillin. The fjord is calm in June.",
    },
]
LATER = [
    {"event_id": "asked", "content": "What should I pack for the trip?"},
    {
        "event_id": "later",
        "role": "assistant",
        "content": "Take a rain jacket. Given your penicillin allergy, carry a medical card. Boots help too.",
    },
]
LEFT = [
    "I live in Oslo. I love kayaking.",
    "The fjord is calm in June.",
    "What should I pack for the trip?",
    "Take a rain jacket. Boots help too.",
]


async def keyed(start, **settings):
    api = await start(**settings, api_keys=KEYS, summary_delay=0)
    api.http.headers["Authorization"] = "Bearer admin"
    return api


async def tell(api):
    await api.say(*TOLD, session_id="s1")
    await api.say(*LATER, session_id="s2")
    return await memory_with(api, SECRET)


async def memory_with(api, word):
    return next(memory for memory in await api.memories() if word in memory["text"])


async def remove(api, memory, how):
    path = f"memories/{memory['id']}"
    if how == "erase":
        return await api.call("POST", f"{path}/erase")
    return await (api.call("DELETE", path) if how == "delete" else api.edit(memory, **{how: True}))


async def turns(api, key=None, **query):
    return [turn["text"] for turn in (await api.call("GET", "turns", key=key, **query))["turns"]]


async def served(api, key=None, query="allergic to penicillin"):
    """All that this key gets from the calls that feed a prompt."""
    asked = {"user_id": "u", "query": query, "min_relevance": 0, "limit": 200}
    calls = [("search", asked), ("context", asked)]
    calls += [("sessions/compact", {"user_id": "u", "session_id": id, "max_tokens": 9000}) for id in ("s1", "s2")]
    replies = [await api.call("POST", path, body, key=key, user_id=None) for path, body in calls]
    replies += [await api.call("GET", path, key=key) for path in ("sessions", "profile", "memories", "graph")]
    replies.append(await api.call("GET", "turns", key=key, include_status=True))
    return json.dumps(replies, ensure_ascii=False)
