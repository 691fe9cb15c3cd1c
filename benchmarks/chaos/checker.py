"""From what was acknowledged and what is left, to findings. Pure."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import orjson

from chaos.evidence import UserEvidence
from chaos.findings import Check, Finding
from chaos.workload import MARK, Expected
from memstream.memory.ledger.fold import fold
from memstream.memory.messages import Change
from memstream.memory.records import VERSIONED, ReceiptRecord, Record, only
from memstream.store.entries import entries

Flaws = Iterator[tuple[Check, str]]


def check_user(user_id: str, expected: Expected, user: UserEvidence) -> list[Finding]:
    flaws = itertools.chain(
        _turns(expected, user),
        _feed(user),
        _versions(user),
        _resolution(expected, user),
        _index(user),
        _erasure(user_id, expected, user),
        _served(expected, user.served),
    )
    return [Finding(name, user_id, detail) for name, detail in flaws]


def check_served(user_id: str, expected: Expected, served: Mapping[str, str], situation: str) -> list[Finding]:
    return [Finding(name, user_id, f"{situation}, {detail}") for name, detail in _served(expected, served)]


def _served(expected: Expected, served: Mapping[str, str]) -> Flaws:
    """The export has every turn that is kept, and no reply has one that is erased."""
    lines = map(orjson.loads, served["export"].splitlines())
    exported = _marks(" ".join(line["text"] for line in lines if line["kind"] == "turn"))
    if missing := {event.mark for event in expected.kept} - exported:
        yield "lost", f"the service's export lacks {sorted(missing)}"
    for call, text in served.items():
        if left := expected.erased & _marks(text):
            yield "erased", f"the service's {call} holds {sorted(left)}"


def _turns(expected: Expected, user: UserEvidence) -> Flaws:
    """Every version of every turn that was not erased: once, in the order sent, and announced."""
    sent = [(event.event_id, event.text) for event in expected.kept]
    stored = [
        (record.sources[0], record.text)
        for record in user.records
        if record.kind == "turn" and expected.erased.isdisjoint(_marks(record.text))
    ]
    yield from (("lost", f"{turn} is not stored") for turn in Counter(sent) - Counter(stored))
    yield from (("duplicate", f"{turn} is stored more often than sent") for turn in Counter(stored) - Counter(sent))
    both = set(sent) & set(stored)
    if [turn for turn in dict.fromkeys(stored) if turn in both] != [turn for turn in sent if turn in both]:
        yield "order", "turns are not stored in the order sent"
    announced = {(r.sources[0], r.text) for change in user.changes for r in change.records if r.kind == "turn"}
    for turn in sorted(both):
        if turn not in announced:
            yield "lost", f"{turn} was never announced"


def _feed(user: UserEvidence) -> Flaws:
    """A redelivered command is announced again, so order is that of first announcements, and repeats must agree."""
    last_erasure = max((change.position.offset for change in user.changes if _erases(change)), default=-1)
    first: dict[int, Change] = {}
    latest = -1
    for change in (change for change in user.changes if change.command_id):
        offset = change.position.offset
        if offset not in first:
            if offset < latest:
                yield "order", f"command {offset} was first announced after command {latest}"
            first[offset], latest = change, max(latest, offset)
        elif change != first[offset] and offset > last_erasure:
            yield "duplicate", f"command {offset} was announced again with another result"


def _erases(change: Change) -> bool:
    return any(record.kind == "tombstone" and record.erasure.scope != "edit" for record in change.records)


def _versions(user: UserEvidence) -> Flaws:
    numbers: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for record in _visible(user):
        if (kind := record.original_kind) in VERSIONED:
            numbers[kind, record.id].append(record.version)
    for (name, id), versions in numbers.items():
        if versions != list(range(1, len(versions) + 1)):
            yield "versions", f"{name} {id} has the versions {versions}"
    now = datetime.now(UTC)
    current = [(id, span.version.version) for id, each in fold(_visible(user)).items() if (span := each.current(now))]
    if sorted(current) != sorted((memory["id"], memory["version"]) for memory in user.memories):
        yield "versions", "the service does not list exactly the current version of each memory"


def _resolution(expected: Expected, user: UserEvidence) -> Flaws:
    """The scripted model draws one fact from each turn of a user, so one fact or one repeat must bear its mark."""
    receipts = Counter(
        (r.actor, turn.event_id, turn.version) for r in only(ReceiptRecord, user.records) for turn in r.covers
    )
    originals = (r for r in user.records if r.kind in ("fact", "evidence") and not r.replaced_at)
    drawn = Counter(mark for record in originals for mark in _marks(record.text))
    yield from (("duplicate", f"{key} was finished {count} times") for key, count in receipts.items() if count > 1)
    yield from (("duplicate", f"{count} facts were drawn from {mark}") for mark, count in drawn.items() if count > 1)
    versions = Counter(event.event_id for event in expected.kept)
    for event in {event.event_id: event for event in expected.kept}.values():
        for actor in ("resolver", "summarizer") if event.role == "user" else ("summarizer",):
            if (actor, event.event_id, versions[event.event_id]) not in receipts:
                yield "unresolved", f"the {actor} never finished {event.event_id}"
        if event.role == "user" and not drawn[event.mark]:
            yield "unresolved", f"the fact of {event.event_id} is missing"


def _index(user: UserEvidence) -> Flaws:
    wanted = {entry.key: entry for entry in entries(_visible(user))}
    yield from (("index", f"passage {key} has no record") for key in user.passages.keys() - wanted.keys())
    for key, entry in wanted.items():
        if user.passages.get(key) != entry.terms:
            yield "index", f"{entry.hit} has {'another version as its' if key in user.passages else 'no'} passage"
        elif entry.hit not in user.by_vector:
            yield "index", f"{entry.hit} is not found by its vector"


def _erasure(user_id: str, expected: Expected, user: UserEvidence) -> Flaws:
    places = {f"the {record.kind} record at {record.seq}": record.model_dump_json() for record in user.records}
    if expected.forgotten:
        yield from (("erased", f"{place} names the user") for place, text in places.items() if user_id in text)
    places |= {f"passage {key}": terms for key, terms in user.passages.items()}
    for place, text in places.items():
        if left := expected.erased & _marks(text):
            yield "erased", f"{place} holds {sorted(left)}"


def _visible(user: UserEvidence) -> list[Record]:
    """Of the records at one seq, the latest replacement."""
    return list({record.seq: record for record in user.records}.values())


def _marks(text: str) -> set[str]:
    return set(MARK.findall(text))
