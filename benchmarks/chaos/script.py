"""A model that never answers the same way twice, so that work done again cannot pass for work done once."""

import random

from chaos.endpoint import NOTHING_FILED, Json, episodes, fact
from chaos.workload import FORGET, MARK

_ENDINGS = ("", " too", " as well", " now", " currently")
_OPS = ("ADD", "ADD", "UPDATE", "UPDATE", "DELETE", "NOOP")
_MARKS_IN_A_SUMMARY = 40


class VaryingScript:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def seconds(self) -> float:
        return self._random.uniform(0.02, 0.4)

    def extraction(self, material: Json) -> Json:
        """Exactly one fact for each turn of a user, which lets the checker count them."""
        said = (line for line in material["new"] if line["role"] == "user")
        return {"facts": [self._fact(line["text"], line["n"]) for line in said]}

    def _fact(self, text: str, number: int) -> Json:
        if text.startswith(FORGET):
            return fact(text.removeprefix(FORGET), number) | {"type": "forget", "quote": text}
        return fact(text + self._random.choice(_ENDINGS), number)

    def resolution(self, material: Json) -> Json:
        if (request := material["candidates"][0]).get("type") == "forget":
            about = (each["n"] for each in material["memories"] if MARK.findall(request["text"])[0] in each["text"])
            return {"decisions": [{"candidate": request["n"], "op": "DELETE", "target": number} for number in about]}
        choice, asked = self._random.choice, (line for line in material["candidates"] if "near" in line)
        return {"decisions": [{"candidate": c["n"], "op": choice(_OPS), "target": choice(c["near"])} for c in asked]}

    def summary(self, material: Json) -> Json:
        """It has its turns' marks, as a real one has their words: an erasure has to reach it."""
        marks = MARK.findall(" ".join(line["text"] for line in [*material.get("earlier", ()), *material["messages"]]))
        return episodes(f"Take {self._random.randrange(10**6)}: {' '.join(marks[-_MARKS_IN_A_SUMMARY:])}", material)

    def projects(self, _: Json) -> Json:
        return NOTHING_FILED
