"""Which blocks a client puts on every one of a user's messages. It depends only on those messages and their order."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import NamedTuple

from memstream.text.preambles.blocks import Block, blocks_of, segments
from memstream.text.quotes import Span

MIN_MESSAGES = 3
SHARE = 0.8  # of the messages of the threads that have it
RUN = 5  # messages in a row, which is enough whatever came before them
_MESSAGES_PER_WORDING = 3  # senders come back, but what a person pastes is new each time
_WORD = re.compile(r"[^\W\d]+")


class Message(NamedTuple):
    """What a census needs of one. It holds hashes in place of text, so it means something in one process only."""

    id: int
    thread: int  # a speaker in a session
    parts: tuple[Block | None, ...] = ()  # None for the text beside its blocks
    own_words: int = 0

    @property
    def blocks(self) -> list[Block]:
        return list(filter(None, self.parts))


def read_message(text: str, id: Hashable = None, thread: Hashable = None) -> Message:
    if not (blocks := blocks_of(text)):
        return Message(hash(id), hash(thread))
    spans = segments(text, blocks)
    stamps = {block.span for block in blocks if block.is_stamp}
    words = [word for span in spans if span not in stamps for word in _WORD.findall(text[slice(*span)][:200])]
    hashed = {each.span: each._replace(wording=_hash(each.wording), form=_hash(each.form)) for each in blocks}
    return Message(hash(id), hash(thread), tuple(map(hashed.get, spans)), hash(tuple(words)))


def _hash(text: str) -> str:
    return f"{hash(text):x}"


@dataclass(slots=True)
class _Form:
    first: Message
    is_stamp: bool
    numbers: tuple[int, ...]
    count: int = 0
    wordings: Counter[str] = field(default_factory=Counter)
    runs: dict[int, tuple[int, int]] = field(default_factory=dict)  # by thread: its latest message's place, and its run
    has_run: bool = False
    frames_other_words: bool = False
    changes: int = 0  # of its numbers
    steps_up: int = 0

    def add(self, block: Block, message: Message, place: int) -> None:
        self.count += 1
        self.wordings[block.wording] += 1
        latest, run = self.runs.get(message.thread, (0, 0))
        self.runs[message.thread] = place, (run := run + 1 if latest == place - 1 else 1)
        self.has_run |= run >= RUN
        self.frames_other_words |= message.own_words != self.first.own_words
        moved = [new - old for old, new in zip(self.numbers, block.numbers, strict=False) if new != old]
        self.changes += bool(moved)
        self.steps_up += len(moved) == 1 and moved[0] > 0
        self.numbers = block.numbers

    def is_a_clients(self, threads: Mapping[int, int]) -> bool:
        only_counts = not self.changes or self.steps_up >= SHARE * (self.count - 1)
        return (
            only_counts
            and (self.is_stamp or self.frames_other_words)
            and len(self.wordings) * _MESSAGES_PER_WORDING <= self.count
            and (self.has_run or self.count >= SHARE * sum(threads[each] for each in self.runs))
        )


class Preambles(NamedTuple):
    """What a census has found."""

    stamps: frozenset[str] = frozenset()  # their forms
    wordings: frozenset[str] = frozenset()  # of those stamps, if they came twice: one that is new may be pasted
    fixed: Mapping[str, int] = {}  # the form of each other block, with the id of the first message that has it

    def spans_in(self, message: Message) -> tuple[Span, ...]:
        """Fixed words may be something that a person keeps saying. So their first message keeps them, unless they come
        with a stamp or under a rule.
        """
        parts = message.parts
        stamps = {each for each in message.blocks if each.form in self.stamps and each.wording in self.wordings}

        def is_repeated(part: Block | None) -> bool:
            return part is not None and (part in stamps or part.form in self.fixed)

        opening = list(filter(None, takewhile(is_repeated, parts)))
        while opening and opening[-1].kind == "line" and not opening[-1].is_stamp:  # it is the heading of nothing
            opening.pop()
        closing = list(filter(None, takewhile(is_repeated, reversed(parts[len(opening) :]))))
        if len(opening) + len(closing) == len(parts):  # the fixed words are all that the person said
            opening, closing = opening if stamps else [], []
        found = set(stamps)
        for end in (opening, closing):
            is_a_clients = any(each.is_stamp or each.kind == "rule" for each in end)
            found.update(each for each in end if is_a_clients or self.fixed[each.form] != message.id)
        return tuple(sorted(each.span for each in found))

    def removed_from(self, request: str) -> str:
        """A request without its preambles, unless it is nothing else."""
        if not (self.stamps or self.fixed) or not (spans := self.spans_in(read_message(request))):
            return request
        gaps = (request[a[1] : b[0]].strip() for a, b in pairwise([(0, 0), *spans, (len(request), 0)]))
        return "\n".join(filter(None, gaps)) or request


class Census:
    def __init__(self, messages: Sequence[Message] = ()) -> None:
        self._threads: Counter[int] = Counter()
        self._forms: dict[str, _Form] = {}
        self._repeated: dict[str, _Form] = {}
        for message in messages:
            self.add(message)

    @property
    def has_repeats(self) -> bool:
        return bool(self._repeated)

    def add(self, message: Message) -> None:
        self._threads[message.thread] += 1
        for block in {block.form: block for block in message.blocks}.values():
            form = self._forms.setdefault(block.form, _Form(message, block.is_stamp, block.numbers))
            form.add(block, message, self._threads[message.thread])
            if form.count == MIN_MESSAGES:
                self._repeated[block.form] = form

    def preambles(self) -> Preambles:
        found = {name: form for name, form in self._repeated.items() if form.is_a_clients(self._threads)}
        stamps = {name: form for name, form in found.items() if form.is_stamp}
        return Preambles(
            frozenset(stamps),
            frozenset(wording for form in stamps.values() for wording, count in form.wordings.items() if count > 1),
            {name: form.first.id for name, form in found.items() if not form.is_stamp},
        )
