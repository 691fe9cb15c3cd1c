"""What the users do, from a seed, and what must be left of it afterwards. Pure.

Every text holds a mark that no other has, by which it can be found in whatever is derived from it.
"""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

FLOOD = "flood"  # a second tenant, and a word in all that it says
FLOOD_USERS = [f"neighbour-{number}" for number in range(20)]  # of both tenants, outside the workload
MARK = re.compile(r"zq[a-j]+z")
FORGET = "Forget what I told you about"
Op = Literal["add", "edit", "delete", "erase session", "erase user"]

# One of each for so many turns, and at least two in a run.
_TURNS_PER: dict[Op, int] = {"edit": 25, "delete": 50, "erase session": 200, "erase user": 400}
_MAX_BURST = 6
_SESSIONS = 3
_THINGS = ("bicycle", "violin", "telescope", "kayak", "camera", "tent", "piano", "drill")
_SAYINGS = ("I keep my {} in locker {}", "I painted the old {} with colour {}", "We bought a {} from shop {}")
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")  # no redaction takes these for an account number
_FIRST_PROBE_NUMBER = 10**8  # above those of any workload
_START = datetime(2025, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Event:
    op: Op
    user_id: str
    session_id: str
    event_id: str = ""
    role: str = "user"
    text: str = ""
    second: int = 0

    @property
    def is_erasure(self) -> bool:
        return self.op in ("erase session", "erase user")

    @property
    def mark(self) -> str:
        return str(MARK.findall(self.text)[0])

    def as_turn(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("op", "user_id", "session_id", "event_id", "role")}
        return fields | {"content": self.text, "timestamp": (_START + timedelta(seconds=self.second)).isoformat()}


Burst = Sequence[Event]  # of one user, and with an erasure only at its end


@dataclass
class Expected:
    """One user's memory after their events so far."""

    kept: list[Event] = field(default_factory=list)  # each version of each turn, in the order sent
    erased: set[str] = field(default_factory=set)  # marks
    forgotten: bool = False  # erased as a whole, and not back since

    def apply(self, event: Event) -> None:
        self.forgotten = event.op == "erase user"
        if event.op in ("add", "edit"):
            self.kept.append(event)
            return
        gone = [each for each in self.kept if _reaches(event, each)]
        self.erased.update(each.mark for each in gone)
        self.kept = [each for each in self.kept if not _reaches(event, each)]


def _reaches(removal: Event, turn: Event) -> bool:
    if removal.op == "delete":
        return turn.event_id == removal.event_id
    return removal.op == "erase user" or turn.session_id == removal.session_id


def generate(seed: int, users: int, turns: int) -> list[list[Event]]:
    """Bursts, each of one user. An edit or erasure follows a burst at once, and so meets its turns in flight."""
    rng, numbers = random.Random(seed), itertools.count()
    names = [f"user-{number:05}" for number in range(users)]
    sizes = list(_burst_sizes(rng, turns))
    speakers = (names + rng.choices(names, k=len(sizes)))[: len(sizes)]
    changes = [op for op, per in _TURNS_PER.items() for _ in range(max(2, turns // per))]
    change_after = dict(zip(rng.sample(range(len(sizes)), min(len(changes), len(sizes))), changes, strict=False))
    state: defaultdict[str, Expected] = defaultdict(Expected)

    def worded(event: Event) -> Event:
        number = next(numbers)
        # A word with a digit has no other forms, so no reply with a similar mark is taken for an echo.
        text = rng.choice(_SAYINGS).format(rng.choice(_THINGS), f"{_mark(number)}1")
        return replace(event, event_id=event.event_id or f"e{number}", text=text, second=number)

    bursts = []
    for place, (user, size) in enumerate(zip(speakers, sizes, strict=True)):
        session = f"s{rng.randrange(_SESSIONS)}"
        roles = rng.choices(("user", "assistant"), (2, 1), k=size)
        burst = [worded(Event("add", user, session, role=role)) for role in roles]
        if op := change_after.get(place):
            target = replace(rng.choice(rng.choice([burst, [*state[user].kept, *burst]])), op=op, text="")
            burst.append(worded(target) if op == "edit" else target)
        for event in burst:
            state[user].apply(event)
        bursts.append(burst)
    return bursts


def probe(number: int) -> tuple[list[Burst], list[Burst], list[Burst]]:
    """Three steps of three new users, so that a fault meets every kind of removal however little traffic there is.

    They write; then they erase, delete and edit; then they write again, on top of that.
    """
    numbers = itertools.count(_FIRST_PROBE_NUMBER + 100 * number)
    users = leaver, eraser, editor = [f"probe-{number:03}-{name}" for name in ("leaver", "eraser", "editor")]

    def said(op: Op, user: str, session: str, event_id: str) -> Event:
        own = next(numbers)
        return Event(op, user, session, event_id, text=_SAYINGS[0].format(_THINGS[0], _mark(own)), second=own)

    written: list[Burst] = [[said("add", user, f"s{n % 2}", f"e{n}") for n in range(4)] for user in users]
    removed: list[Burst] = [
        [Event("erase user", leaver, "")],
        [Event("erase session", eraser, "s0")],
        [Event("delete", editor, "s0", "e0"), said("edit", editor, "s1", "e1")],
    ]
    added: list[Burst] = [[said("add", user, "s0", "e4")] for user in users]
    return written, removed, [*added, [said("edit", editor, "s1", "e1")]]


def split(bursts: Sequence[Burst], count: int) -> list[Sequence[Burst]]:
    """That many shares, in order."""
    cuts = [len(bursts) * number // count for number in range(count + 1)]
    return [bursts[start:end] for start, end in itertools.pairwise(cuts)]


def spare_marks(series: int = 0) -> Iterator[str]:
    """Marks that no workload, no probe and no other series has."""
    return map(_mark, itertools.count((10 + series) * _FIRST_PROBE_NUMBER))


def _mark(number: int) -> str:
    return f"zq{str(number).translate(_AS_LETTERS)}z"


def _burst_sizes(rng: random.Random, turns: int) -> Iterator[int]:
    while turns:
        yield (size := min(turns, rng.randint(1, _MAX_BURST)))
        turns -= size
