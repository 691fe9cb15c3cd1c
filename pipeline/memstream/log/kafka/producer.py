"""An idempotent producer on aiokafka's client, for the log and for `memstream.client`.

aiokafka's own advances a partition's sequence past a batch that the broker refused, so that every later one fails,
and it fails all the records that shared that batch. Here a partition has one batch in flight, which is sent again
unchanged until its outcome is known. A refused batch is halved until the record at fault is alone.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import InitProducerIdRequest

from memstream.log.kafka.batches import ProducerId, Record, encode_batch
from memstream.log.kafka.failover import RETRY_SECONDS, FailoverClient, check_code, retrying

BATCH_BYTES = 256 * 1024
_REQUEST_BYTES = 960 * 1024  # under the smallest limit of managed services; a larger record goes alone
_FLUSH_SECONDS = 5.0
_SEQUENCES = 2**31

TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_BAD_RECORD = (*TOO_LARGE, errors.CorruptRecordException, errors.UnknownError)  # aiokafka has no INVALID_RECORD
_FORGOTTEN_PRODUCER = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId, errors.InvalidProducerEpoch)


@lru_cache(maxsize=32_768)
def key_hash(key: bytes) -> int:
    """Modulo the number of partitions, this is where Java's and aiokafka's producers put a key."""
    return int(murmur2(key)) & 0x7FFFFFFF


@dataclass(slots=True, eq=False)
class _Call:
    settled: asyncio.Future[None]
    waiting: int  # records with no outcome yet
    refused: dict[int, Exception] = field(default_factory=dict)  # by place in the call
    blocked: set[tuple[str, bytes | None]] = field(default_factory=set)  # topics and keys with a refused record
    timer: asyncio.TimerHandle | None = None
    expired: bool = False


class _Entry(NamedTuple):
    record: Record
    call: _Call
    place: int

    @property
    def is_wanted(self) -> bool:
        """False after a timeout, and after the refusal of an earlier record, which this one must not overtake."""
        call = self.call
        return not (call.expired or (call.blocked and (self.record.topic, self.record.key) in call.blocked))


@dataclass(slots=True, eq=False)
class _Partition:
    at: TopicPartition
    queue: deque[_Entry] = field(default_factory=deque)
    batch: list[_Entry] = field(default_factory=list)  # taken from the queue, with no outcome yet
    encoded: bytes = b""
    max_records: int | None = None  # while a refused record is being looked for
    producer: ProducerId | None = None
    sequence: int = 0
    active: bool = False  # it is ready, being sent or waiting to retry


class Producer:
    def __init__(self, connection: dict[str, Any], timeout: float, *, compresses: bool = True) -> None:
        self._client = FailoverClient(**connection)
        self._timeout, self._compresses = timeout, compresses
        self._loop = asyncio.get_running_loop()
        self._id: ProducerId | None = None
        self._partitions: dict[tuple[str, int], _Partition] = {}
        self._ready: list[_Partition] = []
        self._requests: dict[int, asyncio.Task[None]] = {}  # by broker
        self._calls: set[_Call] = set()
        self._routing = self._closed = False
        self._last_error = ""

    async def start(self, topics: Sequence[str] = ()) -> None:
        await self._client.bootstrap()
        if topics:
            await self._client.set_topics(topics)
        await retrying(self._producer_id, self._timeout)

    async def stop(self) -> None:
        """Gives what is queued a few seconds. Nothing that is still unsent then was acknowledged."""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FLUSH_SECONDS):
                    while self._calls:
                        await asyncio.sleep(0.01)
        finally:
            self._closed = True
            for call in list(self._calls):
                self._expire(call)
            for request in self._requests.values():
                request.cancel()
            await asyncio.gather(*self._requests.values(), return_exceptions=True)
            await self._client.close()

    def known_partitions(self, topic: str) -> int:
        return len(self._client.cluster.partitions_for_topic(topic) or ())

    async def partitions(self, topic: str) -> int:
        return len(await self._client._wait_on_metadata(topic))

    async def send(self, records: Sequence[Record]) -> dict[int, Exception]:
        """Returns the refused records' errors by their place. Later records with such a topic and key are not sent.

        All others are then durable, in order. After a timeout some may be, and the rest are dropped. Cancelling the
        call does not withdraw its records.
        """
        if self._closed:
            raise errors.ProducerClosed()
        if not records:
            return {}
        call = _Call(self._loop.create_future(), len(records))
        call.timer = self._loop.call_later(self._timeout, self._expire, call)
        self._calls.add(call)
        for place, record in enumerate(records):
            if not (partition := self._partitions.get(at := record[:2])):
                partition = self._partitions[at] = _Partition(TopicPartition(*at))
            partition.queue.append(_Entry(record, call, place))
            if not partition.active:
                self._make_ready(partition)
        await call.settled
        if call.expired:
            raise errors.KafkaTimeoutError(f"no acknowledgement within {self._timeout:g} s{self._last_error}")
        return call.refused

    def _make_ready(self, partition: _Partition) -> None:
        partition.active = bool(partition.batch or partition.queue)
        if partition.active:
            self._ready.append(partition)
            self._route_soon()

    def _route_soon(self) -> None:
        if self._ready and not self._routing:
            self._routing = True
            self._loop.call_later(0, self._route)

    def _route(self) -> None:
        """Starts a request to each idle leader. What arrives meanwhile goes into the next, so load makes batches."""
        ready, self._ready, self._routing = self._ready, [], False
        by_leader: defaultdict[int, list[_Partition]] = defaultdict(list)
        for partition in () if self._closed else ready:
            leader = self._client.cluster.leader_for_partition(partition.at)
            if leader in self._requests:
                self._ready.append(partition)
            elif leader not in (None, -1):
                by_leader[leader].append(partition)
            else:
                self._fill_batch(partition)  # which drops what has timed out
                denied = partition.at.topic in self._client.cluster.unauthorized_topics
                self._finish(
                    partition, errors.TopicAuthorizationFailedError() if denied else errors.LeaderNotAvailableError()
                )
        for leader, partitions in by_leader.items():
            self._requests[leader] = self._loop.create_task(self._produce(leader, partitions))

    async def _produce(self, leader: int, partitions: list[_Partition]) -> None:
        chosen: list[_Partition] = []
        room = _REQUEST_BYTES
        for partition in partitions:
            size = self._fill_batch(partition) if room > 0 else 0
            if size and (size <= room or not chosen):
                chosen.append(partition)
                room -= size
            else:
                self._make_ready(partition)
        try:
            outcomes = await self._request(leader, chosen) if chosen else {}
        except Exception as error:
            outcomes = {partition.at: error for partition in chosen}
        del self._requests[leader]
        for partition in chosen:
            self._finish(partition, outcomes.get(partition.at, errors.StaleMetadata()))
        self._route_soon()

    def _fill_batch(self, partition: _Partition) -> int:
        """Returns the batch's size before compression. A batch that was sent before stays as it is, if it is wanted."""
        batch, queue = partition.batch, partition.queue
        if batch and not any(entry.is_wanted for entry in batch):
            self._start_new_sequence(partition)
            self._settle(partition, None)
        if batch:
            return sum(entry.record.size for entry in batch)
        size = 0
        while queue and len(batch) != partition.max_records:
            if not queue[0].is_wanted:
                self._count(queue.popleft().call)
                continue
            more = queue[0].record.size
            if batch and size + more > BATCH_BYTES:
                break
            batch.append(queue.popleft())
            size += more
        return size

    async def _request(self, leader: int, partitions: list[_Partition]) -> dict[tuple[str, int], Exception | None]:
        topics: defaultdict[str, list[tuple[int, bytes]]] = defaultdict(list)
        for partition in partitions:
            if not partition.encoded:
                partition.producer = partition.producer or await self._producer_id()
                records = [entry.record for entry in partition.batch]
                parts = (records, self._compresses, partition.producer, partition.sequence)
                is_large = len(records[0].value) > BATCH_BYTES
                partition.encoded = await asyncio.to_thread(encode_batch, *parts) if is_large else encode_batch(*parts)
            topics[partition.at.topic].append((partition.at.partition, partition.encoded))
        request = ProduceRequest(None, -1, int(self._timeout * 1000), list(topics.items()))  # -1: all in-sync replicas
        return {
            (topic, number): errors.for_code(code)() if code else None
            for topic, outcomes in (await self._client.send(leader, request)).topics
            for number, code, *_ in outcomes
        }

    def _finish(self, partition: _Partition, error: Exception | None) -> None:
        if error is None or isinstance(error, errors.DuplicateSequenceNumber):
            partition.sequence = (partition.sequence + len(partition.batch)) % _SEQUENCES
            self._settle(partition, None)
            self._last_error = ""
        elif isinstance(error, _FORGOTTEN_PRODUCER) or (isinstance(error, KafkaError) and error.retriable):
            if isinstance(error, _FORGOTTEN_PRODUCER):
                self._start_new_sequence(partition)
            self._last_error = f" ({type(error).__name__})"
            self._client.add_topic(partition.at.topic)
            self._client.force_metadata_update()
            self._loop.call_later(RETRY_SECONDS, self._make_ready, partition)
            return
        else:
            self._start_new_sequence(partition)
            if isinstance(error, _BAD_RECORD) and len(partition.batch) > 1:
                partition.max_records = len(partition.batch) // 2
                partition.queue.extendleft(reversed(partition.batch))
                partition.batch.clear()
            else:
                self._settle(partition, error)
        self._make_ready(partition)

    def _start_new_sequence(self, partition: _Partition) -> None:
        """An earlier attempt at the batch may be stored, and other records under its numbers would pass for a retry."""
        if partition.producer == self._id:
            self._id = None
        partition.producer, partition.sequence, partition.encoded = None, 0, b""

    async def _producer_id(self) -> ProducerId:
        if not self._id:
            reply = await self._client.ask_any(InitProducerIdRequest(None, _SEQUENCES - 1))
            check_code(reply.error_code)
            self._id = ProducerId(reply.producer_id, reply.producer_epoch)
        return self._id

    def _settle(self, partition: _Partition, error: Exception | None) -> None:
        for record, call, place in partition.batch:
            if error:
                call.refused[place] = error
                call.blocked.add((record.topic, record.key))
            self._count(call)
        partition.batch.clear()
        partition.encoded = b""
        if error or not partition.queue:
            partition.max_records = None
        elif partition.max_records:  # under steady load the queue never empties
            partition.max_records += 1

    def _count(self, call: _Call) -> None:
        call.waiting -= 1
        if not call.waiting:
            self._release(call)

    def _expire(self, call: _Call) -> None:
        call.expired = True
        self._release(call)

    def _release(self, call: _Call) -> None:
        self._calls.discard(call)
        if call.timer:
            call.timer.cancel()
        if not call.settled.done():
            call.settled.set_result(None)
