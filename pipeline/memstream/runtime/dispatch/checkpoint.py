"""What a stage commits beside a partition's offset: how far it has read, and what each tenant still has waiting.

One tenant that waits holds the offset back for all. With this, other processes can tell whose work that is, and the
partition's next consumer need not do the other tenants' finished work again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from memstream.errors import NewerFormat, Unprocessable
from memstream.memory.ids import digest
from memstream.memory.wire import Frozen, decode, encode

MAX_BYTES = 3000  # Kafka takes 4,096 by default
_MAX_LISTED = 48
_ANYONE = ""  # the entry for the tenants that did not fit, and for messages whose tenant is not known


class Waiting(NamedTuple):
    offset: int  # of the first unfinished message
    messages: int
    since: float  # when that one was appended
    reason: str = ""  # the failure that is being waited out, if any


class Checkpoint(Frozen):
    finished: int  # every message below this offset is done
    read: int  # so is every message below this one, except as `waiting` says
    read_until: float  # when the last message that was read was appended
    waiting: dict[str, Waiting] = {}  # noqa: RUF012

    def waiting_for(self, tenant: str) -> list[Waiting]:
        return [self.waiting[key] for key in {_key(tenant), _ANYONE} if key in self.waiting]

    def has_finished(self, tenant: str, offset: int) -> bool:
        return bool(tenant) and offset < min([self.read, *(each.offset for each in self.waiting_for(tenant))])


def write_checkpoint(read: int, read_until: float, waiting: Mapping[str, Waiting]) -> str:
    """The tenants that have waited longest are listed, and the others share an entry."""
    ordered, listed = sorted(waiting.items(), key=lambda entry: entry[1].offset), min(len(waiting), _MAX_LISTED)
    finished = ordered[0][1].offset if ordered else read
    while True:
        groups: dict[str, list[Waiting]] = {}
        for place, (tenant, each) in enumerate(ordered):
            groups.setdefault(_key(tenant) if place < listed else _ANYONE, []).append(each)
        entries = {key: _merged(group) for key, group in groups.items()}
        text = encode(Checkpoint(finished=finished, read=read, read_until=read_until, waiting=entries))
        if len(text) <= MAX_BYTES or not listed:
            return text.decode()
        listed //= 2


def read_checkpoints(texts: Mapping[int, str]) -> dict[int, Checkpoint]:
    """By partition. There is none where an earlier release or an operator's tool committed the offset."""
    found = {}
    for partition, text in texts.items():
        with suppress(Unprocessable, NewerFormat):
            found[partition] = decode(Checkpoint, text)
    return found


def _merged(group: Sequence[Waiting]) -> Waiting:
    reason = group[0].reason if len({each.reason for each in group}) == 1 else ""
    return group[0]._replace(messages=sum(each.messages for each in group), reason=reason)


@lru_cache(maxsize=4096)
def _key(tenant: str) -> str:
    return digest("tenant", tenant)[:12] if tenant else _ANYONE
