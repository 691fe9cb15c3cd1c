"""What a store records about itself, and the start-up checks that rest on it."""

import time

from memstream.errors import Misconfigured, NewerFormat, Unavailable
from memstream.log.base import Layout
from memstream.log.topics import TOPICS
from memstream.memory.records import INDEX_VERSION
from memstream.memory.wire import Frozen, decode, encode
from memstream.store.base import Store

RETIRED = "another store has taken over from this one; start with its --collection and --embedder"


class Stamp(Frozen):
    embedder: str
    embedder_name: str
    log: str
    partitions: dict[str, int]
    index_version: int = 0  # no record has an older one
    replaying: bool = False
    replayed_at: float = 0  # a replay announces nothing, so this is how a cache learns of it
    has_roster: bool = False  # from format 2 on
    has_proposal_index: bool = False  # from format 3 on
    has_revision_index: bool = False  # from format 3 on

    # These describe a store that was filled from a backup or from another store.
    copying: bool = False
    position: dict[int, int] | None = None  # where in `commands` it has to catch up from
    succeeds: str | None = None  # the --collection that it takes over from when it is first started
    earlier_embedders: tuple[str, ...] = ()
    retired: bool = False  # another has taken over from it

    def as_upgraded(self) -> "Stamp":
        return self.model_copy(update={"has_roster": True, "has_proposal_index": True, "has_revision_index": True})


def stamp_for(layout: Layout, embedder: str, embedder_name: str) -> Stamp:
    partitions = {name: count for name, count in layout.partitions.items() if TOPICS[name].keyed_by_owner}
    stamp = Stamp(embedder=embedder, embedder_name=embedder_name, log=layout.identity, partitions=partitions)
    return stamp.as_upgraded().model_copy(update={"index_version": INDEX_VERSION})


async def read_stamp(store: Store) -> Stamp | None:
    data = await store.read_stamp()
    try:
        return decode(Stamp, data) if data else None
    except NewerFormat as error:
        raise Misconfigured(f"this store's {error}") from None


async def amend_stamp(store: Store, **changes: object) -> None:
    """Change these fields of the stamp as it is now, so that what others have set since start-up stays.

    Weaviate has no compare-and-set, so two writers can still cross. Each therefore repeats its call later.
    """
    if (stored := await read_stamp(store)) and (amended := stored.model_copy(update=changes)) != stored:
        await store.write_stamp(encode(amended))


def check_stamp(stored: Stamp, wanted: Stamp) -> None:
    if stored.embedder != wanted.embedder:
        raise Misconfigured(
            f"this store's vectors are from {stored.embedder_name} ({stored.embedder}), not {wanted.embedder_name}"
            f" ({wanted.embedder}). Start with that embedder or, to re-embed, run `memstream store reembed`."
        )
    if stored.log != wanted.log:
        raise Misconfigured(
            f"this store follows {stored.log}, not {wanted.log}, and its records are ordered by that log's offsets."
            " Start with the same --kafka or --data as before, or choose a new --namespace."
        )
    for topic, count in wanted.partitions.items():
        if stored.partitions.get(topic, count) != count:
            raise Misconfigured(
                f"the {topic} topic has {count} partitions where it had {stored.partitions[topic]}, which would split"
                f" users across two of them. To carry on, set --used-partitions {stored.partitions[topic]}."
                " The safe way to a new count is a new --namespace with that many --partitions, fed from the"
                " turns topic."
            )


class StoreCheck:
    """Raises `Unavailable` while the store is being replayed, is retired, or has lost its data since start-up."""

    def __init__(self, store: Store, interval: float) -> None:
        self._store, self._interval = store, interval
        self._open_until = 0.0
        self.replayed_at = 0.0
        self.reindexing = False

    async def check(self) -> None:
        if time.monotonic() < self._open_until:
            return
        data = await self._store.read_stamp()
        if data is None:
            raise Unavailable("the store has been emptied; restart, or run `memstream store replay`")
        if (stamp := decode(Stamp, data)).replaying:
            raise Unavailable("the store is being replayed from the commands topic")
        if stamp.retired:
            raise Unavailable(RETIRED)
        self._open_until, self.replayed_at = time.monotonic() + self._interval, stamp.replayed_at
        self.reindexing = stamp.index_version < INDEX_VERSION
