"""Changes that wait for a person."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Literal

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service import replies
from memstream.api.service.base import Service, now
from memstream.api.service.editing import restated
from memstream.api.service.memories import visible
from memstream.errors import Conflict
from memstream.memory.fold import Memory
from memstream.memory.ids import digest
from memstream.memory.records import Draft, Record
from memstream.memory.tags import proposals_of
from memstream.models.indexing import with_passages
from memstream.store.queries import across_owners, load_memories
from memstream.store.reader import Reader

TENANT_PAGE = 100

Memories = dict[str, Memory[Record]]


async def list_proposals(service: Service, request: schema.ProposalQuery) -> schema.Proposals:
    """Changes that wait for a person: one user's or, with no `user_id`, those of the whole tenant.

    They come oldest first within one partition of the log.
    """
    user_id, (seq, _, owner) = request.user_id or service.caller.user_id, request.cursor.partition(".")
    limit, last = request.limit or (None if request.user_id else TENANT_PAGE), (int(seq or -1), owner)
    found: list[schema.Proposal] = []
    async for listed in _listed(service, user_id, last):
        loaded = await _load_listed(service, listed)
        for record in listed:
            proposal = loaded.get((record.owner, record.id))
            if proposal and request.state in ("all", proposal.state):
                if len(found) == limit:
                    return schema.Proposals(proposals=found, next_cursor=f"{last[0]}.{last[1]}")
                found.append(proposal)
                last = (record.seq, record.owner)
    return schema.Proposals(proposals=found)


async def _listed(service: Service, user_id: str | None, after: tuple[int, str]) -> AsyncIterator[list[Record]]:
    """Each proposal's first record, in batches. Those of a whole tenant may include some that are erased."""
    if user_id:
        reader = await service.reader(user_id)
        async for page in reader.pages(reader.tags.kind("proposal"), after=after[0]):
            yield [record for record in page if record.proposed]
        return
    await service.node.store_check.check()
    batch: list[Record] = []
    async for record in across_owners(service.node.store, proposals_of(service.caller.tenant), after[0] - 1):
        batch += [record] if (record.seq, record.owner) > after else []
        if len(batch) == TENANT_PAGE:
            yield batch
            batch = []
    yield batch


async def _load_listed(service: Service, listed: Sequence[Record]) -> dict[tuple[str, str], schema.Proposal]:
    found: dict[tuple[str, str], schema.Proposal] = {}
    for user_id in {record.user_id for record in listed}:
        reader = await service.reader(user_id)
        loaded = await _load(service, reader, {record.id for record in listed if record.user_id == user_id})
        found |= {(reader.owner, records[0].id): _reply(records, memories) for records, memories in loaded}
    return found


async def approve(service: Service, request: schema.ById) -> schema.Proposal:
    """Make a proposal's changes."""
    return await _decide(service, request, "approved")


async def reject(service: Service, request: schema.Rejection) -> schema.Proposal:
    """Turn a proposal down. With `keep`, what was said becomes a memory of its own."""
    return await _decide(service, request, "rejected", request.keep)


async def _decide(
    service: Service, request: schema.ById, decision: Literal["approved", "rejected"], keep: bool = False
) -> schema.Proposal:
    while True:
        reader = await service.reader(request.user_id)
        if not (loaded := await _load(service, reader, [request.id])):
            raise NotFound("id", "this user has no such proposal")
        records, memories = loaded[0]
        proposal, state = records[0], _state(records, memories)
        if state == decision:
            return _reply(records, memories)
        if state != "pending" and (state, decision) != ("stale", "rejected"):
            raise Conflict(
                f"this proposal is {state}" + ": what it would change has changed since" * (state == "stale")
            )
        if decision == "approved":
            drafts = [_approved(draft, memories.get(draft.id), proposal.id) for draft in proposal.proposed]
        else:
            drafts = [_beside(draft, proposal.id) for draft in proposal.proposed if keep]
        closing = Draft(
            kind="proposal", id=proposal.id, version=2, op="update", actor="api", timestamp=now(), decision=decision
        )
        reads = {proposal.id: 1} | {id: memory.head for id, memory in memories.items()} | reader.reads
        await service.write(request.user_id, await with_passages(service.node.embedder, [*drafts, closing]), reads)


async def _load(service: Service, reader: Reader, ids: Iterable[str]) -> list[tuple[list[Record], Memories]]:
    """Each proposal's records with the memories that it would change, if the caller may see them all."""
    grouped: defaultdict[str, list[Record]] = defaultdict(list)
    for record in await reader.by_id(ids):
        grouped[record.id].append(record)
    proposals = [records for records in grouped.values() if records[0].proposed]
    targets = await load_memories(reader, reader.owner, {d.id for records in proposals for d in records[0].proposed})
    seen = {memory.id: memory for memory in visible(service, targets.values())}
    return [
        (records, {draft.id: seen[draft.id] for draft in records[0].proposed if draft.id in seen})
        for records in proposals
        if all(draft.id in seen or (draft.op == "add" and draft.id not in targets) for draft in records[0].proposed)
    ]


def _state(records: Sequence[Record], memories: Memories) -> schema.ProposalState:
    if decided := next((record.decision for record in records if record.decision), None):
        return decided
    if any(record.kind == "withdrawal" for record in records):
        return "withdrawn"
    moved_on = (
        memories[draft.id].retracted
        or memories[draft.id].statement(memories[draft.id].last_stated.version) >= draft.version
        for draft in records[0].proposed
        if draft.op != "add"
    )
    return "stale" if any(moved_on) else "pending"


def _approved(draft: Draft, memory: Memory[Record] | None, proposal_id: str) -> Draft:
    """It keeps its time if that still makes it the latest. What was confirmed stays so."""
    approval = {"reason": f"{draft.reason}; proposal {proposal_id} was approved"}
    if not memory:
        return draft.model_copy(update=approval | {"actor": "api"})
    place = {"version": memory.head + 1, "actor": "api", "confirmed": memory.last_stated.confirmed}
    version = draft.model_copy(update=place | replies.marks(memory))
    if Memory((*memory.records, version)).spans[-1].version is not version:
        version = restated(version, memory)
    return version.model_copy(update=approval)


def _beside(draft: Draft, proposal_id: str) -> Draft:
    own = {"id": digest(proposal_id, draft.id, draft.text), "version": 1, "op": "add"}
    return draft.model_copy(update=own | {"reason": f"kept from proposal {proposal_id}, which was rejected"})


def _reply(records: Sequence[Record], memories: Memories) -> schema.Proposal:
    proposal = records[0]

    def change(draft: Draft) -> schema.Proposed:
        versions = memories[draft.id].versions if draft.id in memories else {}
        stated = [each for number, each in versions.items() if number < draft.version and each.text]
        return schema.Proposed(
            memory_id=draft.id, op=draft.op, before=stated[-1].text if stated else "", after=draft.text
        )

    return schema.Proposal(**vars(proposal), state=_state(records, memories), changes=map(change, proposal.proposed))
