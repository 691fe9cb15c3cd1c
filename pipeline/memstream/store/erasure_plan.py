"""What an erasure would reach in the store. The committer carries a plan out, and a preview only shows it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memstream.memory.erasure.reach import erased_events, is_named, partly_erased, replacements, tags_to_follow
from memstream.memory.erasure.removed import Removed
from memstream.memory.erasure.tally import count_whole
from memstream.memory.erasure.tombstones import with_targets
from memstream.memory.ids import turn_id
from memstream.memory.records import Draft, Record, TurnRecord, only
from memstream.memory.sizes import without_content
from memstream.memory.values import Erasure
from memstream.store.reader import Reader
from memstream.text.terms import terms


class Plan(NamedTuple):
    erasure: Erasure  # a memory's also names the turns that stated it
    named: list[Record]
    reached: list[Record]  # all that may derive from the named records, in seq order
    replacements: list[Record]


async def plan_erasure(reader: Reader, erasure: Erasure, seq: int, deletions: Sequence[Draft] = ()) -> Plan:
    """For any scope but a whole user."""
    named = await _named(reader, erasure, seq)
    events = set() if erasure.scope == "expired" else erased_events([*named, *deletions])
    if erasure.scope == "memory":
        erasure = with_targets(erasure, (turn_id(reader.owner, event) for event in sorted(events)))
    reached = await _reached(reader, named, events, seq)
    said = await _terms_said(reader, reached, events, seq)
    return Plan(erasure, named, reached, replacements(erasure, events, reached, said, seq))


async def count_everything(reader: Reader, before: int) -> Removed:
    return count_whole({(record.kind, record.id) async for record in reader.scan(reader.tags.everything(), before)})


async def _named(reader: Reader, erasure: Erasure, before: int) -> list[Record]:
    targets, tags = set(erasure.targets), reader.tags
    wanted = [tags.everything()] if erasure.scope in ("session", "speaker") else [tags.id(id) for id in targets]
    pages = reader.pages(*wanted, before=before)
    return [without_content(record) async for page in pages for record in page if is_named(record, targets)]


async def _reached(reader: Reader, named: Sequence[Record], events: set[str], before: int) -> list[Record]:
    """The named records, what was drawn from these turns, what cites any of that, and those facts' other turns."""
    tags, owner = reader.tags, reader.owner
    found = {record.seq: record for record in named}
    asked: set[str] = set()
    wanted = {tag for event in events for tag in (tags.id(turn_id(owner, event)), tags.drawn_from(event))}
    fresh = list(named)
    while True:
        wanted.update(tag for record in fresh for tag in tags_to_follow(record, events))
        if not wanted - asked:
            return sorted(found.values(), key=lambda record: record.seq)
        pages = reader.pages(*wanted - asked, before=before)
        fresh = [without_content(record) async for page in pages for record in page if record.seq not in found]
        found.update((record.seq, record) for record in fresh)
        asked |= wanted


async def _terms_said(reader: Reader, reached: Sequence[Record], events: set[str], before: int) -> dict[str, set[str]]:
    """For each turn of a fact that is only partly erased, which terms of such facts it uses."""
    facts = partly_erased(reached, events)
    wanted = {term for fact in facts for term in terms(fact.text)}
    turns = {reader.tags.id(turn_id(reader.owner, source)) for fact in facts for source in fact.sources}
    said: defaultdict[str, set[str]] = defaultdict(set)
    async for page in reader.pages(*turns, before=before):
        for turn in only(TurnRecord, page):
            said[turn.sources[0]] |= wanted.intersection(terms(turn.text))
    return said
