"""Putting the evidence before the checker, many users at once, and each only for as long as that takes."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field

import httpx

from chaos.checker import check_served, check_user
from chaos.evidence import UserEvidence, read_dead_letters, read_remains, served, user_evidence
from chaos.findings import Finding
from chaos.removals import Removals
from chaos.workload import FLOOD, FLOOD_USERS, Expected
from memstream.log.base import Log
from memstream.memory.ids import DEFAULT_TENANT, owner_of, usage_owner
from memstream.recovery.backends import open_store
from memstream.recovery.positions import POSITIONS
from memstream.settings import Settings
from memstream.stages.commit.rewriting import CHECKPOINTS

_USERS_AT_ONCE = 12


@dataclass
class Audit:
    findings: list[Finding] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)  # of commands, as first announced
    announced_again: int = 0
    records: Counter[str] = field(default_factory=Counter)  # by kind

    def count(self, user: UserEvidence) -> None:
        changes = [change for change in user.changes if change.command_id]
        outcomes = {str(change.position): change.outcome for change in reversed(changes)}
        self.outcomes.update(outcomes.values())
        self.announced_again += len(changes) - len(outcomes)
        self.records.update(record.kind for record in user.records)


async def audit(
    settings: Settings,
    log: Log,
    http: httpx.AsyncClient,
    users: Mapping[str, Expected],
    removals: Removals | None = None,
) -> Audit:
    """The whole check, once the pipeline is idle."""
    letters = await read_dead_letters(log)
    result = Audit([Finding("dead letter", str(each.user_id), f"{each.stage}: {each.reason}") for each in letters])

    async def check(user_id: str) -> list[Finding]:
        evidence = await user_evidence(user_id, remains[owner_of(DEFAULT_TENANT, user_id)], store, http)
        result.count(evidence)
        return check_user(user_id, users[user_id], evidence)

    async with open_store(settings) as store:
        remains = await read_remains(settings, log, store)
        result.findings += await _for_each(users, check)
    if removals:
        own = {case.user_id: remains.pop(owner_of(DEFAULT_TENANT, case.user_id)) for case in removals.cases}
        await removals.check(
            {user_id: map(str, [*each.records, *each.passages.values()]) for user_id, each in own.items()}
        )
    neighbours = {owner_of(tenant, user_id) for tenant in (DEFAULT_TENANT, FLOOD) for user_id in FLOOD_USERS}
    not_users = {POSITIONS, CHECKPOINTS, usage_owner(DEFAULT_TENANT), usage_owner(FLOOD)}
    strays = remains.keys() - not_users - neighbours - {owner_of(DEFAULT_TENANT, user_id) for user_id in users}
    result.findings += [Finding("duplicate", owner, "data of an owner who sent nothing") for owner in sorted(strays)]
    return result


async def audit_service(http: httpx.AsyncClient, users: Mapping[str, Expected], situation: str) -> list[Finding]:
    """Only what the service says of these users. It needs the turn lane to be idle, but not every node to be up."""

    async def check(user_id: str) -> list[Finding]:
        return check_served(user_id, users[user_id], await served(http, user_id), situation)

    return await _for_each(users, check)


async def _for_each(user_ids: Iterable[str], check: Callable[[str], Awaitable[list[Finding]]]) -> list[Finding]:
    waiting = iter(user_ids)

    async def work() -> list[Finding]:
        return [finding for user_id in waiting for finding in await check(user_id)]

    return [finding for found in await asyncio.gather(*(work() for _ in range(_USERS_AT_ONCE))) for finding in found]
