"""Where a store stands on its log: level with it, behind it, or with commands missing between the two."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memstream.errors import Misconfigured
from memstream.log.base import Log
from memstream.log.topics import COMMANDS
from memstream.runtime.markers import with_marked_generations
from memstream.runtime.positions import Positions, read_positions
from memstream.runtime.stamp import ADOPT, Stamp, check_log, log_mismatch
from memstream.store.base import Store

LOG_WENT_BACK = f"the store holds commands that the log does not, so the log went back in time. To go on, {ADOPT}."
_LOST = (
    "the store went back in time, and the log no longer has the commands that it lacks, so erasures would be undone."
    f" Restore a later backup or, to go on without them, {ADOPT}."
)
_FIRST_COMMIT_WITHIN = timedelta(hours=1)


@dataclass(frozen=True)
class Standing:
    """All offsets are the log's own, in `commands`."""

    stamp: Stamp
    positions: Positions
    committed: dict[int, int]
    first: dict[int, int]
    end: dict[int, int]

    @property
    def reached(self) -> dict[int, int]:
        return self.stamp.position or self.positions.reached

    @property
    def is_ahead(self) -> bool:
        return any(offset > self.end.get(partition, 0) for partition, offset in self.reached.items())

    @property
    def is_behind(self) -> bool:
        return any(self.reached.get(partition, 0) < offset for partition, offset in self._due.items())

    @property
    def has_gap(self) -> bool:
        """True if retention has removed commands that the store lacks."""
        due = self.first if self.stamp.position else self._due
        return any(self.reached.get(p, 0) < min(offset, self.first.get(p, 0)) for p, offset in due.items())

    @property
    def repair_from(self) -> dict[int, int]:
        safe = self.stamp.position or self.positions.before_last
        return {p: min(max(safe.get(p, 0), self.first[p]), self.end[p]) for p in self.end}

    @property
    def _due(self) -> dict[int, int]:
        """What the store should have reached. Kafka forgets the offsets of a group that has long had no member."""
        saved_at = self.positions.saved_at
        if not self.committed and saved_at and datetime.now(UTC) - saved_at > _FIRST_COMMIT_WITHIN:
            return self.end
        return self.committed


async def read_standing(log: Log, store: Store, stamp: Stamp) -> Standing:
    # In this order, so that a committer at work makes the store look neither behind nor ahead.
    committed = await log.committed("committer", COMMANDS)
    positions = await read_positions(store)
    return Standing(stamp, positions, committed, *await log.bounds(COMMANDS))


def follows_without_loss(older: Stamp, newer: Stamp) -> bool:
    """True if replaying `commands` takes a store from the older stamp's generations to the newer one's."""
    later = [each for each in newer.commands.generations if each.base > older.commands.base]
    return not any(each.after_loss for each in later)


async def with_catch_up(log: Log, store: Store, stamp: Stamp, actual: Stamp, *, went_back: bool = False) -> Stamp:
    """The stamp, with the position to replay from if the store is behind. Raises if no replay can make them fit.

    `actual` describes the log. `went_back` says that the store is known to be behind, whatever its position shows.
    """
    standing = await read_standing(log, store, stamp)
    is_whole_replay = stamp.replaying and not stamp.position
    is_behind = (went_back or standing.is_behind) and not is_whole_replay
    if is_behind or stamp.position or log_mismatch(stamp, actual):
        marked = await with_marked_generations(log, stamp, actual, standing.repair_from[0])
        if not follows_without_loss(stamp, marked):
            raise Misconfigured(_LOST)
        stamp, is_behind = marked, is_behind or (marked.base > stamp.base and not is_whole_replay)
    check_log(stamp, actual)
    if standing.is_ahead and not is_whole_replay:
        raise Misconfigured(LOG_WENT_BACK)
    if stamp.position or not is_behind:
        return stamp
    if standing.has_gap:
        raise Misconfigured(_LOST)
    return stamp.model_copy(update={"position": standing.repair_from, "replaying": True})
