"""Changing the number of partitions that users are spread over. No topic is deleted, so backups stay valid."""

import asyncio
from dataclasses import replace

from memstream.errors import Misconfigured
from memstream.log.generations import Generation
from memstream.log.topics import CHANGES, COMMANDS, DEAD_LETTERS, TOPICS
from memstream.recovery.adopting import begin_generation, next_base, refuse_if_running, with_position
from memstream.recovery.backends import Backends, open_log
from memstream.recovery.markers import with_marked_generations
from memstream.recovery.positions import COMMITTER
from memstream.runtime.topology import STAGES
from memstream.store.manifest import Manifest, amend_manifest, check_log

_MOST_READ = 10_000
_ORDERED_STAGES = (COMMITTER, "extractor", "resolver")  # each must see a user's old partition before the new one


async def repartition(backends: Backends, count: int) -> bool:
    """False if users already are on that many."""
    command, control = f"topics repartition {count}", backends.control
    if not control or not (stored := await backends.stored_manifest(finishing=command)):
        raise Misconfigured("there is no store on Kafka to repartition; check --kafka, --namespace and --collection")
    # The topics may have grown already, by an earlier run or by hand.
    backends = replace(backends, manifest=backends.manifest.model_copy(update={"partitions": stored.partitions}))
    await refuse_if_running(backends)
    if not stored.unfinished:
        stored = await backends.prepare()
        if set(stored.partitions.values()) == {count}:
            return False
    check_log(stored, backends.manifest)

    committed = await backends.log.committed(COMMITTER, COMMANDS)
    new = await with_marked_generations(backends.log, stored, backends.manifest, committed.get(0, 0))
    if new.base == stored.base:
        new = await _planned(backends, stored, command, count)
    await control.grow([name for name in TOPICS if name != DEAD_LETTERS], count)
    async with open_log(replace(backends.settings, used_partitions=count)) as log:  # it knows the new partitions
        backends = replace(
            backends, log=log, manifest=backends.manifest.model_copy(update={"partitions": new.partitions})
        )
        start = new.commands.generations[-1].start
        await begin_generation(backends, stored, new)
        await amend_manifest(backends.store, **with_position(new, start))
        await backends.prepare()
        # The store has applied the marker. With that committed, an older copy of the store shows as behind.
        await control.move(COMMITTER, COMMANDS, {0: start[0] + 1})
    return True


async def _planned(backends: Backends, stored: Manifest, command: str, count: int) -> Manifest:
    """Stops the service's replicas, which belong to no group, and returns the manifest with the new generation."""
    await amend_manifest(backends.store, unfinished=command)
    await asyncio.sleep(2 * backends.seconds_until_seen)
    _, end = await backends.log.bounds(COMMANDS)
    try:
        await _refuse_if_queued(backends)
        generation = Generation(base=next_base(stored, end), start=end)
    except Misconfigured:
        await amend_manifest(backends.store, unfinished=None)
        raise
    topics = stored.topics | {COMMANDS: stored.commands.followed_by(generation)}
    return stored.model_copy(update={"topics": topics, "partitions": dict.fromkeys(stored.partitions, count)})


async def _refuse_if_queued(backends: Backends) -> None:
    for stage in _ORDERED_STAGES:
        topic = STAGES[stage].reads
        committed = await backends.log.committed(stage, topic)
        first, end = await backends.log.bounds(topic)
        start = {p: max(committed.get(p, 0), first[p]) for p in end}
        waiting = sum(end[p] - start[p] for p in end)
        if topic == CHANGES and 0 < waiting <= _MOST_READ:  # a process that stops reports its usage last of all
            messages = backends.log.read(topic, start, end)
            waiting = sum([STAGES[stage].processor.read(message) is not None async for message in messages])
        if waiting and (committed or topic == COMMANDS):  # a deployment need not run the fact lane
            raise Misconfigured(
                f"{waiting:,} messages wait for the {stage}. Run `memstream worker {' '.join(_ORDERED_STAGES)}`"
                " until none do, with the service and the other stages stopped, and then run this again."
            )
