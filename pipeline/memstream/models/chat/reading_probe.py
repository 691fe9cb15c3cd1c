"""A harmless prompt of a given size, whose reply shows whether the model was given all of it."""

import secrets
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from memstream.memory.wire import Frozen
from memstream.models.base import Prompt

INSTRUCTIONS = """\
The "passage" holds codes in square brackets, among words that mean nothing. Reply in JSON with "codes": a list of \
every code in it, copied exactly."""
_GAPS = 9
# Each is one token to any tokenizer, and four characters with its space. No text of the same estimate is longer.
_FILLER = ("sun", "sea", "sky", "day", "red", "cup", "map", "box", "top", "air", "row")


class Codes(Frozen):
    codes: list[str]


@dataclass(frozen=True)
class ReadingProbe:
    prompt: Prompt[Codes]
    codes: tuple[str, ...]

    def is_repeated_in(self, reply: str) -> bool:
        return all(code in reply.lower() for code in self.codes)


def reading_probe(tokens: int, like: Prompt[Any]) -> ReadingProbe:
    """It is one gap between codes longer than `tokens`, so a cut to fewer takes a code with it, wherever it falls."""
    codes = tuple(secrets.token_hex(3) for _ in range(_GAPS + 1))
    gap = " ".join(islice(cycle(_FILLER), tokens // (_GAPS - 1) + 1))
    passage = f" {gap} ".join(f"[{code}]" for code in codes)
    prompt = Prompt(like.purpose, INSTRUCTIONS, {"passage": passage}, Codes, like.tenant, is_probe=True)
    return ReadingProbe(prompt, codes)
