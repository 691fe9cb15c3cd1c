"""Who says what, and when. It is seeded, and planned before anything is timed."""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memstream.memory.input.turns import Turn

USERS = 5000


@dataclass(frozen=True)
class Arrival:
    turn: Turn
    at: float  # seconds from the start of its schedule


class Traffic:
    """Each user reads on from a place of their own in the data. Speakers are drawn at random, or take turns."""

    def __init__(
        self, turns: Sequence[Turn], users: int = USERS, *, prefix: str = "user", in_rotation: bool = False
    ) -> None:
        self._turns, self._users, self._prefix = turns, users, prefix
        self._random, self._said = random.Random(1), Counter[int]()
        drawn = iter(lambda: self._random.randrange(users), None)
        self._speakers = itertools.cycle(range(users)) if in_rotation else drawn

    def backlog(self, count: int) -> list[Arrival]:
        return [Arrival(self._next_turn(), 0) for _ in range(count)]

    def poisson(self, rate: float, count: int) -> list[Arrival]:
        times = itertools.accumulate(self._random.expovariate(rate) for _ in range(count))
        return [Arrival(self._next_turn(), at) for at in times]

    def _next_turn(self) -> Turn:
        user = next(self._speakers)
        said, user_id = self._said[user], f"{self._prefix}-{user}"
        self._said[user] += 1
        turn = self._turns[(user * len(self._turns) // self._users + said) % len(self._turns)]
        own = {"user_id": user_id, "event_id": f"{user_id}-{said}", "session_id": "s", "timestamp": None}
        return turn.model_copy(update=own)
