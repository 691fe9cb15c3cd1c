"""A model that quotes a turn's first statement about its speaker. It sets the fact lane's work, not its quality."""

import re

from chaos.endpoint import NOTHING_FILED, Json, episodes, fact
from memstream.stages.facts.resolution.prompt import MAX_SHOWN_CHARS

_STATEMENT = re.compile(rf"(?:^|(?<=[.!?] ))(?:I|My|We)\b[^.!?]{{15,{MAX_SHOWN_CHARS - 5}}}[.!]")
_SUMMARY_CHARS = 500


def statement(text: str) -> str | None:
    return " ".join(found[0].split()) if (found := _STATEMENT.search(text)) else None


class QuotingScript:
    def __init__(self) -> None:
        self.resolved: set[str] = set()  # the facts that took a second call

    def extraction(self, material: Json) -> Json:
        said = ((statement(line["text"]), line["n"]) for line in material["new"] if line["role"] == "user")
        return {"facts": [fact(text, number) | {"quote": text} for text, number in said if text]}

    def resolution(self, material: Json) -> Json:
        asked = [line for line in material["candidates"] if "near" in line]
        self.resolved.update(line["text"] for line in asked)
        return {"decisions": [{"candidate": line["n"], "op": "ADD", "target": -1} for line in asked]}

    def summary(self, material: Json) -> Json:
        return episodes(" ".join(line["text"] for line in material["messages"])[-_SUMMARY_CHARS:], material)

    def projects(self, _: Json) -> Json:
        return NOTHING_FILED

    def reflection(self, _: Json) -> Json:
        return {"insights": []}
