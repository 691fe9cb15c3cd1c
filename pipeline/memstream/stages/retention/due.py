"""Which of one user's records retention and capacity remove now, and when the others will be due.

Times are epoch milliseconds, which cannot overflow when a lifetime is added to them.
"""

import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memstream.concurrency.batching import chunks
from memstream.memory.ids import digest
from memstream.memory.ledger.fold import Memory, fold
from memstream.memory.ledger.lifecycle import is_protected, last_said, over_capacity
from memstream.memory.messages import Change, Command
from memstream.memory.policy import NO_POLICY, Policy
from memstream.memory.records import ConcealmentRecord, Record, only
from memstream.memory.values import Erasure
from memstream.memory.wire import hashed_owner
from memstream.settings import Settings
from memstream.stages.base import Resources
from memstream.stages.forgetting.erasing import of_memories, reach_of_request, with_reach
from memstream.store.entries import millis
from memstream.store.queries import load_memories, unfinished_turns
from memstream.store.reader import Reader

FORGOTTEN = "forgotten"  # in place of a kind: what a request to forget has concealed
MAX_TARGETS = 1000  # of one command
ALL_FACTS = ""  # in place of an id: the user's facts have to be looked at together
_IDS_PER_READ = 200
_DAY = 86_400_000


@dataclass(frozen=True)
class Limits:
    lifetimes: dict[str, int]  # by kind
    capacity: int | None

    @classmethod
    def of(cls, settings: Settings, policy: Policy = NO_POLICY) -> "Limits":
        days = sorted(dict[str, float]([*settings.retention_days().items(), *policy.retain.items()]).items())
        return cls({kind: int(each * _DAY) for kind, each in days}, settings.capacity)

    @property
    def basis(self) -> str:
        return digest(str(self.lifetimes))

    @property
    def concern_facts(self) -> bool:
        return bool(self.capacity) or "fact" in self.lifetimes

    @property
    def kinds(self) -> set[str]:
        """The kinds of record that can make something due."""
        kinds = ("concealment" if kind == FORGOTTEN else kind for kind in self.lifetimes)
        return {*kinds, *(("fact", "evidence", "withdrawal", "tombstone") if self.concern_facts else ())}

    def checks_for(self, record: Record) -> dict[str, int]:
        """The ids to check because of a new record, each with a time that is no later than it can be due."""
        if record.kind == "tombstone":  # it may have taken a fact's last repeat, or the version that replaced a fact
            takes_part = record.erasure.scope not in ("user", "expired", "edit")
            return {ALL_FACTS: 0} if takes_part and self.concern_facts else {}
        if record.kind == "concealment":
            return (
                {record.id: millis(record.recorded_at) + self.lifetimes[FORGOTTEN]}
                if FORGOTTEN in self.lifetimes
                else {}
            )
        is_of_a_fact = record.kind in ("fact", "evidence", "withdrawal")
        checks = {ALL_FACTS: 0} if is_of_a_fact and self.capacity else {}
        if (lifetime := self.lifetimes.get("fact" if is_of_a_fact else record.kind)) is not None:
            checks[record.id] = 0 if record.kind == "withdrawal" else millis(record.timestamp) + lifetime
        return checks


@dataclass
class Findings:
    due: dict[str, int] = field(default_factory=dict)  # each id's latest version, so that a later one spares it
    later: dict[str, int] = field(default_factory=dict)  # when to check each id again
    requests: list[ConcealmentRecord] = field(default_factory=list)  # those to forget that can no longer be undone


async def check_user(reader: Reader, limits: Limits, now: datetime) -> Findings:
    """Reads all of the user's records that the limits concern."""
    findings, kinds = Findings(), limits.lifetimes.keys() - {"fact", FORGOTTEN}
    if FORGOTTEN in limits.lifetimes:
        _check_requests(findings, await reader.find([reader.tags.kind("concealment")]), limits, now)
    tags = [*map(reader.tags.kind, kinds), *([reader.tags.memory()] if kinds & {"turn", "summary"} else [])]
    if tags:
        async for page in reader.pages(*tags):
            await _check_ages(findings, reader, page, limits, now)
    if limits.concern_facts:
        memories, _ = await _memories(reader)
        _check_fact_ages(findings, memories, limits, now)
        await _check_capacity(findings, reader, memories, limits, now)
    return findings


async def check_ids(reader: Reader, ids: Collection[str], limits: Limits, now: datetime) -> Findings:
    """Reads only these ids' records. An id that is gone, or that the limits do not concern, is not mentioned."""
    findings = Findings()
    for chunk in chunks([id for id in ids if id != ALL_FACTS], _IDS_PER_READ):
        records = await reader.by_id(chunk)
        await _check_ages(findings, reader, records, limits, now)
        _check_fact_ages(findings, fold(records).values(), limits, now)
        _check_requests(findings, records, limits, now)
    if ALL_FACTS in ids and limits.concern_facts:
        memories, cut = await _memories(reader)
        # The others have a check ahead of them already. Only an erasure can move a fact's last statement back.
        _check_fact_ages(findings, cut, limits, now)
        await _check_capacity(findings, reader, memories, limits, now)
    return findings


async def remove_due(
    tenant: str,
    reader: Reader,
    findings: Findings,
    resources: Resources,
    submit: Callable[[Command], Awaitable[Change]],
) -> tuple[int, list[str]]:
    """Returns how many ids were removed, and those that have to be checked again because one of them has changed."""
    removed, stale = 0, list[str]()

    async def carry_out(command: Command, ids: Sequence[str]) -> None:
        nonlocal removed
        outcome = (await submit(command)).outcome
        removed += len(ids) * (outcome == "applied")
        stale.extend(ids if outcome == "stale" else ())

    def command(erasure: Erasure, reads: dict[str, int]) -> Command:
        return Command(
            id=uuid.uuid4().hex, **hashed_owner(tenant, reader.owner), actor="sweeper", reads=reads, erasure=erasure
        )

    for request in findings.requests:
        memories = (await load_memories(reader, (cite.id for cite in request.cites))).values()
        deleted = [memory for memory in memories if memory.deletion]  # one may have been reverted by itself
        reach = await reach_of_request(reader, resources.embedder, request, deleted)
        reads = {request.id: 1} | {memory.id: memory.head for memory in deleted}
        erasure = of_memories([request.id, *(memory.id for memory in deleted)])
        await carry_out(await with_reach(command(erasure, reads), reach, reader, resources.embedder), [request.id])
    for ids in chunks(list(findings.due), MAX_TARGETS):
        await carry_out(
            command(Erasure(scope="expired", targets=tuple(ids)), {id: findings.due[id] for id in ids}), ids
        )
    return removed, stale


async def _memories(reader: Reader) -> tuple[list[Memory], list[Memory]]:
    """All of the user's memories, and those of them that an erasure has taken a record from."""
    memories: list[Memory] = []
    cut: set[str] = set()
    async for firsts in reader.pages(reader.tags.first_versions()):
        records = await reader.by_id(first.id for first in firsts)
        memories += fold(records).values()
        cut.update(record.id for record in records if record.replaced_at)
    return memories, [memory for memory in memories if memory.id in cut]


def _note(findings: Findings, id: str, version: int, due_at: int, now: datetime) -> None:
    if due_at <= millis(now):
        findings.due[id] = version
        findings.later.pop(id, None)
    else:
        findings.later[id] = due_at
        findings.due.pop(id, None)


async def _check_ages(
    findings: Findings, reader: Reader, records: Sequence[Record], limits: Limits, now: datetime
) -> None:
    """For every kind but facts. The records are in log order, and each id's last one decides."""
    retained = [record for record in records if record.kind != "fact" and record.kind in limits.lifetimes]
    for record in retained:
        _note(findings, record.id, record.version, millis(record.timestamp) + limits.lifetimes[record.kind], now)
    for record in records:  # a later version that is erased keeps its number
        if record.kind == "erased" and record.version > findings.due.get(record.id, record.version):
            findings.due[record.id] = record.version
    for turn in await _awaiting_facts(reader, [each for each in retained if each.id in findings.due], limits, now):
        _note(findings, turn.id, turn.version, millis(now) + 1, now)


async def _awaiting_facts(reader: Reader, records: Sequence[Record], limits: Limits, now: datetime) -> list[Record]:
    """A turn that arrives old is kept until it is resolved, or until its retention has passed since it arrived."""
    said = (record for record in records if record.kind == "turn" and record.can_state_facts)
    turns = [turn for turn in said if millis(turn.recorded_at) + limits.lifetimes["turn"] > millis(now)]
    refs = await unfinished_turns(reader.store, reader.owner, "resolver", [turn.ref for turn in turns]) if turns else []
    unresolved = {ref.event_id for ref in refs}
    return [turn for turn in turns if turn.sources[0] in unresolved]


def _check_requests(findings: Findings, records: Sequence[Record], limits: Limits, now: datetime) -> None:
    latest = {record.id: record for record in only(ConcealmentRecord, records) if FORGOTTEN in limits.lifetimes}
    for request in (
        each for each in latest.values() if each.cause == "request" and each.op == "add" and not each.erased
    ):
        if (due_at := millis(request.recorded_at) + limits.lifetimes[FORGOTTEN]) <= millis(now):
            findings.requests.append(request)
        else:
            findings.later[request.id] = due_at


def _check_fact_ages(findings: Findings, memories: Collection[Memory], limits: Limits, now: datetime) -> None:
    for memory in memories if "fact" in limits.lifetimes else ():
        if not is_protected(memory):
            _note(findings, memory.id, memory.head, millis(last_said(memory)) + limits.lifetimes["fact"], now)


async def _check_capacity(
    findings: Findings, reader: Reader, memories: Sequence[Memory], limits: Limits, now: datetime
) -> None:
    kept = {memory.id: memory for memory in memories if memory.id not in findings.due and memory.current(now)}
    if not limits.capacity or len(kept) <= limits.capacity:
        return
    uses: defaultdict[str, list[datetime]] = defaultdict(list)
    async for trace in reader.scan(reader.tags.kind("trace")):
        for cited in trace.cites:
            uses[cited.id].append(trace.timestamp)
    for id in over_capacity(list(kept.values()), uses, limits.capacity, now):
        _note(findings, id, kept[id].head, 0, now)
