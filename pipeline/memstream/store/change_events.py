"""From notices to change events, the same way for the topic and for a page over HTTP.

Whatever has been erased by then has no event but its erasure, so no event gives away the id of an erased user.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memstream.concurrency.batching import chunks
from memstream.memory.change_events import MAX_ERASED_IDS, ChangeEvent, EventType, Notice
from memstream.memory.ledger.fold import Memory, fold
from memstream.memory.records import ErasedRecord, FactRecord, ProposalRecord, Record, only
from memstream.store.base import Store
from memstream.store.queries import ever_concealed_ids
from memstream.store.reader import Reader, open_reader

_USERS_AT_ONCE = 16


async def events_of(
    store: Store, notices: Sequence[Notice], namespace: str, *, sees_sensitive: bool = True
) -> list[ChangeEvent]:
    """The events of these notices, each once and in their order."""
    unique = {(notice.owner, notice.seq): notice for notice in notices}
    by_user: defaultdict[str, list[Notice]] = defaultdict(list)
    for notice in unique.values():
        by_user[notice.owner].append(notice)

    async def of_user(owner: str) -> dict[tuple[str, int], ChangeEvent]:
        events = await _User(await open_reader(store, owner), namespace, sees_sensitive).events(by_user[owner])
        return {(owner, seq): event for seq, event in events.items() if event}

    found: dict[tuple[str, int], ChangeEvent] = {}
    for owners in chunks(list(by_user), _USERS_AT_ONCE):
        for events in await asyncio.gather(*map(of_user, owners)):
            found |= events
    return [found[key] for key in unique if key in found]


@dataclass(frozen=True)
class _User:
    reader: Reader
    namespace: str
    sees_sensitive: bool

    async def events(self, notices: Sequence[Notice]) -> dict[int, ChangeEvent | None]:
        notices = await self._without_plain_repeats([each for each in notices if each.seq >= self.reader.floor])
        ids = {notice.id for notice in notices if not notice.scope}
        ids.update(id for notice in notices if notice.kind == "proposal" for id in notice.named)
        records = await self.reader.by_id(ids)
        memories, proposals = fold(records), {record.seq: record for record in only(ProposalRecord, records)}
        events: dict[int, ChangeEvent | None] = {}
        for notice in notices:
            if notice.scope:
                events[notice.seq] = await self._of_erasure(notice)
            elif notice.seq in proposals:
                events[notice.seq] = self._of_proposal(notice, proposals[notice.seq], memories)
            elif notice.id in memories:
                events[notice.seq] = self._of_fact(notice, memories[notice.id])
        return events

    async def _without_plain_repeats(self, notices: list[Notice]) -> list[Notice]:
        """Saying a fact again changes nothing unless it was once revised, so the others' evidence is not loaded."""
        if all(notice.op != "repeat" for notice in notices):
            return notices
        revised = {record.id for record in await self.reader.find([self.reader.tags.revised()])}
        return [notice for notice in notices if notice.op != "repeat" or notice.id in revised]

    def _of_fact(self, notice: Notice, memory: Memory) -> ChangeEvent | None:
        before, after = _below(memory, notice.seq), _below(memory, notice.seq + 1)
        if not after or (notice.kind != "fact" and _holding(before) == _holding(after)):
            return None
        # A key that may no longer read a fact is told of that one change, so that it drops its copy.
        became_sensitive = before and after.latest.sensitive and not before.latest.sensitive
        if self._is_secret(memory) and not became_sensitive:
            return None
        type: EventType = "memstream.fact.updated.v1" if before else "memstream.fact.added.v1"
        version = notice.version if notice.kind == "fact" else _holding(after) or after.head
        type = "memstream.fact.retracted.v1" if after.retracted else type
        return notice.event(self.namespace, type, memory_id=memory.id, version=version)

    def _of_proposal(
        self, notice: Notice, proposal: ProposalRecord, memories: Mapping[str, Memory]
    ) -> ChangeEvent | None:
        if not self.sees_sensitive and any(draft.sensitive for draft in proposal.proposed):
            return None
        if any(self._is_secret(memories[id]) for id in notice.named if id in memories):
            return None
        ids = list(dict.fromkeys(notice.named))
        return notice.event(self.namespace, "memstream.proposal.waiting.v1", proposal_id=notice.id, memory_ids=ids)

    async def _of_erasure(self, notice: Notice) -> ChangeEvent:
        if notice.scope == "user":
            return notice.event(self.namespace, "memstream.erased.v1", scope=notice.scope)
        reached = await self._reached(notice)
        facts = sorted(reached["fact"] if self.sees_sensitive else reached["fact"] - await self._sensitive_ids())
        proposals = sorted(reached["proposal"])
        return notice.event(
            self.namespace,
            "memstream.erased.v1",
            scope=notice.scope,
            memory_ids=facts[:MAX_ERASED_IDS],
            proposal_ids=proposals[:MAX_ERASED_IDS],
            truncated=max(len(facts), len(proposals)) > MAX_ERASED_IDS or None,
        )

    async def _reached(self, notice: Notice) -> defaultdict[str, set[str]]:
        """The ids that an erasure reached, by kind. The frequent scopes name them, which spares a longer read."""
        tags, found = self.reader.tags, list[Record]()
        if notice.scope in ("message", "expired"):
            found = await self.reader.find({tags.version(id, 1) for id in notice.named})
        else:
            replacements = self.reader.scan(tags.replacements(), before=notice.seq)
            found = [record async for record in replacements if record.replaced_at == notice.seq]
        reached: defaultdict[str, set[str]] = defaultdict(set)
        for record in found:
            reached["fact" if record.original_kind == "evidence" else record.original_kind].add(record.id)
        return reached

    async def _sensitive_ids(self) -> set[str]:
        """The facts whose last version is sensitive, erased or not."""
        records = await self.reader.by_id(await ever_concealed_ids(self.reader))
        versions = (each for each in records if isinstance(each, FactRecord | ErasedRecord))
        latest = {each.id: each for each in versions if each.original_kind == "fact"}
        return {id for id, version in latest.items() if version.sensitive}

    def _is_secret(self, memory: Memory) -> bool:
        return memory.latest.sensitive and not self.sees_sensitive


def _below(memory: Memory, seq: int) -> Memory | None:
    return fold(record for record in memory.records if record.seq < seq).get(memory.id)


def _holding(memory: Memory | None) -> int | None:
    return None if not memory or memory.retracted else memory.spans[-1].version.version
