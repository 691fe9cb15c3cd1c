"""A user's messages, each with what a capable model would answer to it."""

from support.endpoint import fact


def dated(text, when, date, type="profile"):
    return {"text": text, "when": when, "date": date, "type": type}


class Story:
    def __init__(self, api, endpoint):
        self.api, self.endpoint = api, endpoint

    async def say(self, content, *facts, decide=(), on=None, **turn):
        """A fact is its text or its fields. A decision is the candidate's words, the operation, the target's words and
        what is still true. A target that the prompt does not show fails the test.
        """
        given = [{"text": each} if isinstance(each, str) else each for each in facts]

        def extract(material):
            return {"facts": [fact("", material["new"][-1]["n"], quote=content) | each for each in given]}

        def resolve(material):
            def number(words, lines):
                return next((line["n"] for line in lines if words in line["text"]), None)

            candidates, every = material["candidates"], material["memories"] + material["candidates"]
            found = [
                {"candidate": number(own, candidates), "op": op, "target": number(target, every), "still_true": rest}
                for own, op, target, rest in ((*each, "")[:4] for each in decide)
            ]
            shown.extend(each["target"] is not None for each in found)
            return {"decisions": found}

        shown = []
        self.endpoint.script |= {"extraction": extract, "resolution": resolve}
        when = {"timestamp": f"{on}T12:00:00Z", "session_id": on} if on else {}
        [event_id] = await self.api.say({"content": content, **when, **turn})
        assert shown == [True] * len(decide)
        return event_id

    async def reply(self, content, on=None, **turn):
        when = {"timestamp": f"{on}T12:00:00Z", "session_id": on} if on else {}
        return (await self.api.say({"role": "assistant", "content": content, **when, **turn}))[0]

    async def facts(self, on):
        return [each["text"] for each in (await self.api.call("GET", "memories", as_of=f"{on}T18:00:00Z"))["memories"]]

    async def context(self, query, on=None, **options):
        return (await self.api.context(query, **({"now": f"{on}T18:00:00Z"} if on else {}), **options))["text"]

    async def turn(self, event_id, query, **options):
        found = await self.api.search(query, kinds=["turn"], limit=50, **options)
        return next(each for each in found if each["sources"] == [event_id])

    async def proposals(self):
        return (await self.api.call("GET", "proposals"))["proposals"]

    async def find(self, words):
        every = (await self.api.call("GET", "memories", include_all=True))["memories"]
        return next(each for each in every if words in each["text"])
