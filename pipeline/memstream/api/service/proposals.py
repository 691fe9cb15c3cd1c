"""Changes that wait for a person."""

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Literal, NamedTuple

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service import replies
from memstream.api.service.base import Service, now
from memstream.api.service.editing import restated
from memstream.api.service.memories import visible
from memstream.errors import Conflict
from memstream.memory.fold import Memory
from memstream.memory.ids import digest
from memstream.memory.records import FactDraft, ProposalDraft, ProposalRecord, Record, grouped_by_id, only
from memstream.memory.tags import proposals_of
from memstream.models.indexing import with_passages
from memstream.store.queries import across_owners, load_memories
from memstream.store.reader import Reader

TENANT_PAGE = 100


class _Loaded(NamedTuple):
    proposal: ProposalRecord
    later: list[Record]  # its decision, or withdrawals
    memories: dict[str, Memory]  # the memories that it would change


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
    """Each proposal's first record, in batches. A whole tenant's may include erased proposals."""
    if user_id:
        reader = await service.reader(user_id)
        async for page in reader.pages(reader.tags.kind("proposal"), after=after[0]):
            yield [record for record in page if record.kind == "proposal" and record.proposed]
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
        found |= {(reader.owner, each.proposal.id): _reply(each) for each in loaded}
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
        (proposal, _, memories), state = loaded[0], _state(loaded[0])
        if state == decision:
            return _reply(loaded[0])
        if state != "pending" and (state, decision) != ("stale", "rejected"):
            raise Conflict(
                f"this proposal is {state}" + ": what it would change has changed since" * (state == "stale")
            )
        if decision == "approved":
            drafts = [_approved(draft, memories.get(draft.id), proposal.id) for draft in proposal.proposed]
        else:
            drafts = [_as_new_memory(draft, proposal.id) for draft in proposal.proposed if keep]
        closing = ProposalDraft(
            kind="proposal", id=proposal.id, version=2, op="update", actor="api", timestamp=now(), decision=decision
        )
        reads = {proposal.id: 1} | {id: memory.head for id, memory in memories.items()} | reader.reads
        await service.write(request.user_id, await with_passages(service.node.embedder, [*drafts, closing]), reads)


async def _load(service: Service, reader: Reader, ids: Iterable[str]) -> list[_Loaded]:
    """Loads these proposals, except any that touches a memory which the caller may not see."""
    grouped = grouped_by_id(await reader.by_id(ids))
    proposals = [(first, later) for first, *later in grouped.values() if first.kind == "proposal" and first.proposed]
    targets = await load_memories(reader, {draft.id for first, _ in proposals for draft in first.proposed})
    seen = {memory.id: memory for memory in visible(service, targets.values())}
    return [
        _Loaded(first, later, {draft.id: seen[draft.id] for draft in first.proposed if draft.id in seen})
        for first, later in proposals
        if all(draft.id in seen or (draft.op == "add" and draft.id not in targets) for draft in first.proposed)
    ]


def _state(loaded: _Loaded) -> schema.ProposalState:
    proposal, later, memories = loaded
    if decided := next((each.decision for each in only(ProposalRecord, [proposal, *later]) if each.decision), None):
        return decided
    if any(record.kind == "withdrawal" for record in later):
        return "withdrawn"
    moved_on = (
        memories[draft.id].retracted
        or memories[draft.id].statement(memories[draft.id].last_stated.version) >= draft.version
        for draft in proposal.proposed
        if draft.op != "add"
    )
    return "stale" if any(moved_on) else "pending"


def _approved(draft: FactDraft, memory: Memory | None, proposal_id: str) -> FactDraft:
    """The version to append on approval. It is redated if it would not be the latest, and keeps `confirmed`."""
    approval = {"reason": f"{draft.reason}; proposal {proposal_id} was approved"}
    if not memory:
        return draft.model_copy(update=approval | {"actor": "api"})
    numbering = {"version": memory.head + 1, "actor": "api", "confirmed": memory.last_stated.confirmed}
    version = draft.model_copy(update=numbering | replies.marks(memory))
    if Memory[FactDraft]((*memory.records, version)).spans[-1].version is not version:
        version = restated(version, memory)
    return version.model_copy(update=approval)


def _as_new_memory(draft: FactDraft, proposal_id: str) -> FactDraft:
    own = {"id": digest(proposal_id, draft.id, draft.text), "version": 1, "op": "add"}
    return draft.model_copy(update=own | {"reason": f"kept from proposal {proposal_id}, which was rejected"})


def _reply(loaded: _Loaded) -> schema.Proposal:
    proposal, _, memories = loaded

    def change(draft: FactDraft) -> schema.Proposed:
        versions = memories[draft.id].versions if draft.id in memories else {}
        stated = [each for number, each in versions.items() if number < draft.version and each.text]
        return schema.Proposed(
            memory_id=draft.id, op=draft.op, before=stated[-1].text if stated else "", after=draft.text
        )

    return schema.Proposal(**vars(proposal), state=_state(loaded), changes=map(change, proposal.proposed))
