"""The step in front of the committer, for commands that were queued in an earlier format or under another embedder."""

from collections.abc import Sequence
from dataclasses import replace

from memstream.log.base import Message, Outgoing
from memstream.memory.ids import epoch_id
from memstream.memory.messages import Change, Command
from memstream.memory.records import Committed, Searchable, TurnDraft, only, with_index
from memstream.memory.wire import parse, validate
from memstream.migrations.old_index import has_old_index, reindexed
from memstream.models.base import Embedder
from memstream.models.embedding.indexing import reembedded, replaced
from memstream.stages.base import Processor, Resources
from memstream.stages.commit.committer import Delivery, judged
from memstream.store.base import Store

_INDEXED_FIELDS = ("drafts", "records")


def upgrading(committer: Processor[Delivery]) -> Processor[Delivery]:
    """The committer, given only commands of the current format with this embedder's vectors."""

    async def run(deliveries: Sequence[Delivery], resources: Resources) -> list[Outgoing]:
        return await committer.run(await embedded(deliveries, resources.store, resources.embedder), resources)

    return replace(committer, read=read, run=run)


def read(message: Message) -> Delivery:
    """Reads a command of any format, so that it gets the verdict that it got in its own."""
    fields = parse(message.value)
    command = validate(Command, fields)
    return Delivery(_upgraded(command) if fields.get("format_version") in (1, 2, 3) else command, message)


def _upgraded(command: Command) -> Command:
    # Format 1 has no epochs, so a command that covers turns and names none has read the first.
    reads = ({epoch_id(command.owner): 0} if command.covers else {}) | command.reads
    # Format 3 changed two rules for edits, and applied them only to turns that have its index.
    old_rules = any(not turn.index_version for turn in only(TurnDraft, command.drafts))
    return command.model_copy(update={"reads": reads, "trusts_edit_time": old_rules, "withdraws_again": old_rules})


async def embedded(deliveries: Sequence[Delivery], store: Store, embedder: Embedder) -> list[Delivery]:
    """One user's next commands, with this embedder's vectors and the current index. They are all erasures, or none is.

    An old index would undo a reindexing. The commands are judged first, so that no erased text is embedded for it.
    """
    deliveries = [await _reembedded(delivery, embedder) for delivery in deliveries]
    if deliveries[0].command.erasure or not any(_with_old_index(each.command) for each in deliveries):
        return deliveries
    changes, _ = await judged(deliveries, store)
    old = [draft for d, change in zip(deliveries, changes, strict=True) for draft in _to_be_written(d.command, change)]
    fresh = await reindexed(embedder, old)

    def with_fresh(command: Command) -> Command:
        fields = {name: tuple(replaced(getattr(command, name), old, fresh)) for name in _INDEXED_FIELDS}
        return command.model_copy(update=fields)

    return [replace(delivery, command=with_fresh(delivery.command)) for delivery in deliveries]


async def _reembedded(delivery: Delivery, embedder: Embedder) -> Delivery:
    command = delivery.command
    if command.embedder in (None, embedder.identity):
        return delivery
    vectors = {name: tuple(await reembedded(embedder, getattr(command, name))) for name in _INDEXED_FIELDS}
    cuts = tuple(cut.model_copy(update={"vectors": {}}) for cut in command.cuts)
    return replace(delivery, command=command.model_copy(update=vectors | {"cuts": cuts}))


def _with_old_index(command: Command) -> list[Searchable]:
    return [draft for draft in only(Searchable, [*command.drafts, *command.records]) if has_old_index(draft)]


def _to_be_written(command: Command, change: Change) -> list[Searchable]:
    """What the command has with an old index, unless its verdict drops it or an erasure has replaced it."""
    written = set(map(_content, with_index(change.records)))
    return [draft for draft in _with_old_index(command) if _content(draft) in written]


def _content(draft: Searchable) -> tuple[str, str, int]:
    return draft.id, draft.searched_text, draft.replaced_at if isinstance(draft, Committed) else 0
