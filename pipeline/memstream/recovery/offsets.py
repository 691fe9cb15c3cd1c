"""Where a store stands on its log: level with it, behind it, or with commands missing between the two."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memstream.errors import Misconfigured
from memstream.log.base import Log
from memstream.log.topics import COMMANDS
from memstream.recovery.markers import with_marked_generations
from memstream.recovery.positions import COMMITTER, Positions, read_positions
from memstream.store.base import Store
from memstream.store.manifest import ADOPT, Manifest, check_log, log_mismatch

LOG_WENT_BACK = f"the store holds commands that the log does not, so the log went back in time. To go on, {ADOPT}."
_LOST = (
    "the store went back in time, and the log no longer has the commands that it lacks, so erasures would be undone."
    f" Restore a later backup or, to go on without them, {ADOPT}."
)
_FIRST_COMMIT_WITHIN = timedelta(hours=1)


@dataclass(frozen=True)
class CommandOffsets:
    """All offsets are the log's own, in `commands`."""

    manifest: Manifest
    positions: Positions
    committed: dict[int, int]
    first: dict[int, int]
    end: dict[int, int]

    @property
    def reached(self) -> dict[int, int]:
        return self.manifest.position or self.positions.reached

    @property
    def is_ahead(self) -> bool:
        return any(offset > self.end.get(partition, 0) for partition, offset in self.reached.items())

    @property
    def is_behind(self) -> bool:
        return any(self.reached.get(partition, 0) < offset for partition, offset in self._due.items())

    @property
    def has_gap(self) -> bool:
        """True if retention has removed commands that the store lacks."""
        due = self.first if self.manifest.position else self._due
        return any(self.reached.get(p, 0) < min(offset, self.first.get(p, 0)) for p, offset in due.items())

    @property
    def repair_from(self) -> dict[int, int]:
        safe = self.manifest.position or self.positions.before_last
        return {p: min(max(safe.get(p, 0), self.first[p]), self.end[p]) for p in self.end}

    @property
    def _due(self) -> dict[int, int]:
        """What the store should have reached. Kafka forgets the offsets of a group that has long had no member."""
        saved_at = self.positions.saved_at
        if not self.committed and saved_at and datetime.now(UTC) - saved_at > _FIRST_COMMIT_WITHIN:
            return self.end
        return self.committed


async def read_offsets(log: Log, store: Store, manifest: Manifest) -> CommandOffsets:
    # In this order, so that a committer at work makes the store look neither behind nor ahead.
    committed = await log.committed(COMMITTER, COMMANDS)
    positions = await read_positions(store)
    return CommandOffsets(manifest, positions, committed, *await log.bounds(COMMANDS))


def follows_without_loss(older: Manifest, newer: Manifest) -> bool:
    """True if replaying `commands` takes a store from the older manifest's generations to the newer one's."""
    later = [each for each in newer.commands.generations if each.base > older.commands.base]
    return not any(each.after_loss for each in later)


async def with_catch_up(
    log: Log, store: Store, manifest: Manifest, actual: Manifest, *, went_back: bool = False
) -> Manifest:
    """The manifest, with the position to replay from if the store is behind. Raises if no replay can make them fit.

    `actual` describes the log. `went_back` says that the store is known to be behind, whatever its position shows.
    """
    offsets = await read_offsets(log, store, manifest)
    is_whole_replay = manifest.replaying and not manifest.position
    is_behind = (went_back or offsets.is_behind) and not is_whole_replay
    if is_behind or manifest.position or log_mismatch(manifest, actual):
        marked = await with_marked_generations(log, manifest, actual, offsets.repair_from[0])
        if not follows_without_loss(manifest, marked):
            raise Misconfigured(_LOST)
        manifest, is_behind = marked, is_behind or (marked.base > manifest.base and not is_whole_replay)
    check_log(manifest, actual)
    if offsets.is_ahead and not is_whole_replay:
        raise Misconfigured(LOG_WENT_BACK)
    if manifest.position or not is_behind:
        return manifest
    if offsets.has_gap:
        raise Misconfigured(_LOST)
    return manifest.model_copy(update={"position": offsets.repair_from, "replaying": True})
