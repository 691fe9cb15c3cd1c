"""What a store records about itself, and the start-up checks that rest on it."""

from collections.abc import Mapping

from pydantic import AwareDatetime

from memstream.errors import Misconfigured, NewerFormat
from memstream.log.base import Layout
from memstream.log.generations import TopicHistory
from memstream.log.topics import ALL_TOPICS, COMMANDS, DEAD_LETTERS, TOPICS
from memstream.memory.records import INDEX_VERSION
from memstream.memory.wire import Frozen, decode, encode
from memstream.store.base import Store

RETIRED = "another store has taken over from this one; start with its --collection"
ADOPT = "stop every process, run `memstream store adopt`, and start them again"


class EmbedderSource(Frozen):
    """The settings that load an embedder again."""

    name: str  # a hub's NAME@COMMIT, an absolute folder, or an endpoint's model
    file: str | None = None
    query_prefix: str | None = None
    passage_prefix: str | None = None
    plain: bool = False


class Manifest(Frozen):
    embedder: str
    embedder_name: str
    embedder_source: EmbedderSource | None = None  # from format 4 on
    log: str
    partitions: dict[str, int]
    topics: dict[str, TopicHistory] = {}  # from format 3 on  # noqa: RUF012
    unfinished: str | None = None  # the command that is beginning a new generation of the log
    index_version: int = 0  # no record has an older one
    replaying: bool = False
    replayed_at: float = 0  # a replay announces nothing, so this is how a cache learns of it
    has_roster: bool = False  # from format 2 on
    has_proposal_index: bool = False  # from format 3 on
    has_revision_index: bool = False  # from format 3 on
    has_deletion_index: bool = False  # from format 4 on

    position: dict[int, int] | None = None  # the log's own offsets in `commands` that it has to catch up from

    # These describe a store that was filled from a backup or from another store.
    copying: bool = False
    copied_at: AwareDatetime | None = None  # when the copy began
    succeeds: str | None = None  # the --collection that it takes over from when it is first started
    empties: str | None = None  # the one that it was re-embedded from, until that has been emptied
    earlier_embedders: tuple[str, ...] = ()
    retired: bool = False  # another has taken over from it

    @property
    def commands(self) -> TopicHistory:
        return self.topics.get(COMMANDS, TopicHistory())

    @property
    def base(self) -> int:
        """The base of its latest generation, which is 0 for a log that has had only one."""
        return max((topic.base for topic in self.topics.values()), default=0)

    def as_upgraded(self) -> "Manifest":
        indexes = ("has_roster", "has_proposal_index", "has_revision_index", "has_deletion_index")
        return self.model_copy(update=dict.fromkeys(indexes, True))


def manifest_for(layout: Layout, topic_ids: Mapping[str, str], embedder: str, source: EmbedderSource) -> Manifest:
    partitions = {name: count for name, count in layout.partitions.items() if ALL_TOPICS[name].keyed_by_owner}
    topics = {name: TopicHistory(id=topic_ids.get(name, "")) for name in TOPICS if name != DEAD_LETTERS}
    manifest = Manifest(
        embedder=embedder,
        embedder_name=source.name,
        embedder_source=source,
        log=layout.identity,
        partitions=partitions,
        topics=topics,
    )
    return manifest.as_upgraded().model_copy(update={"index_version": INDEX_VERSION})


async def read_manifest(store: Store) -> Manifest | None:
    data = await store.read_manifest()
    try:
        return decode(Manifest, data) if data else None
    except NewerFormat as error:
        raise Misconfigured(f"this store's {error}") from None


async def amend_manifest(store: Store, **changes: object) -> None:
    """Change these fields of the manifest as it is now, so that what others have set since start-up stays.

    Weaviate has no compare-and-set, so two writers can still cross. Each therefore repeats its call later.
    """
    if (stored := await read_manifest(store)) and (amended := stored.model_copy(update=changes)) != stored:
        await store.write_manifest(encode(amended))


def check_embedder(stored: Manifest, wanted: Manifest) -> None:
    if stored.embedder != wanted.embedder:
        raise Misconfigured(
            f"this store's vectors are from {stored.embedder_name} ({stored.embedder}), not {wanted.embedder_name}"
            f" ({wanted.embedder}). Start with no --embedder, or with the options that the store was filled with or,"
            " to re-embed, run `memstream store reembed`."
        )


def log_mismatch(stored: Manifest, wanted: Manifest) -> str | None:
    """Why the store's offsets mean nothing on the log that `wanted` describes, and what to do. None if they fit it."""
    if stored.log != wanted.log:
        return (
            f"this store follows {stored.log}, not {wanted.log}, and its records are ordered by that log's offsets."
            f" Start with the same --kafka or --data as before. If that log is lost, {ADOPT}."
        )
    if names := recreated(stored, {name: topic.id for name, topic in wanted.topics.items()}):
        return describe_recreated(names)
    for topic, count in wanted.partitions.items():
        if (used := stored.partitions.get(topic, count)) != count:
            way = f"set --used-partitions {used}" if used < count else "remove --used-partitions, or raise it"
            return (
                f"the {topic} topic has {count} partitions where it had {used}, which would split users across two"
                f" of them. To carry on, {way}. The safe way to a new count is `memstream topics repartition`."
            )
    return None


def check_log(stored: Manifest, wanted: Manifest) -> None:
    if mismatch := log_mismatch(stored, wanted):
        raise Misconfigured(mismatch)


def recreated(stored: Manifest, topic_ids: Mapping[str, str]) -> list[str]:
    """The topics that have another id than the store knows. A broker older than Kafka 2.8 gives none."""
    return [
        name for name, topic in stored.topics.items() if topic.id and topic_ids.get(name) not in (None, "", topic.id)
    ]


def describe_recreated(names: list[str]) -> str:
    return f"deleted and recreated since this store last followed the log: {', '.join(names)}. To go on, {ADOPT}."
