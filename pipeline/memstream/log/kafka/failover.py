"""aiokafka's client, changed so that one broker that has died or gone silent holds up nothing that others can do.

The stock client asks a random broker, connects to one at a time, and waits out its whole request timeout on a silent
one, although the cluster has long since moved its partitions. This overrides private methods, which
tests/log/kafka/test_faust_internals.py checks.
"""

import asyncio
import logging
import random
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient, AIOKafkaConsumer
from aiokafka.client import ConnectionGroup
from aiokafka.conn import CloseReason
from aiokafka.errors import KafkaConnectionError, KafkaError, for_code
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest

RETRY_SECONDS = 0.1
_HEDGE_SECONDS = 0.5  # after which another broker is asked as well
_SUSPECT_SECONDS = 1.0  # between checks that a broker which has yet to answer is still in the cluster
_BOOTSTRAP_SECONDS = 3.0  # for each bootstrap server, before one last attempt with the whole request timeout
_BOOTSTRAP_ATTEMPTS = 5  # a broker that has just started may list none
_METADATA_SPACING = 0.05  # while a partition has no leader, a consumer asks without pause

logger = logging.getLogger("aiokafka")
T = TypeVar("T")


class FailoverClient(AIOKafkaClient):  # type: ignore[misc]
    _get_conn_lock = nullcontext()  # replaced by a lock for each connection

    def __init__(self, **connection: Any) -> None:
        super().__init__(**connection)
        self._hosts = deque[Any](super().hosts)
        self._connecting = defaultdict[tuple[int, int], asyncio.Lock](asyncio.Lock)
        self._updated_at = 0.0

    @property
    def hosts(self) -> list[Any]:
        return list(self._hosts)

    async def bootstrap(self) -> None:
        for _ in range(len(self._hosts) - 1):
            with suppress(TimeoutError):
                async with asyncio.timeout(_BOOTSTRAP_SECONDS):
                    await self._bootstrap()
                    return
            self._hosts.rotate(-1)
        await self._bootstrap()

    async def ask_any(self, request: Any) -> Any:
        """The first answer to a request that any broker can take, and that is safe to repeat."""
        nodes = [broker.nodeId for broker in self.cluster.brokers()]
        random.shuffle(nodes)
        waiting, error = deque(nodes), KafkaConnectionError("no broker is known")
        asked: dict[asyncio.Task[Any], int] = {}
        try:
            while waiting or asked:
                if waiting:
                    node = waiting.popleft()
                    asked[asyncio.create_task(self.send(node, request))] = node
                patience = _HEDGE_SECONDS if waiting else None
                for task in (await asyncio.wait(asked, timeout=patience, return_when=asyncio.FIRST_COMPLETED))[0]:
                    node = asked.pop(task)
                    try:
                        return task.result()
                    except KafkaError as failure:
                        error = failure
                    # A broker closes a connection whose credentials have expired. A new one may well work.
                    if isinstance(error, KafkaConnectionError) and node in nodes:
                        nodes.remove(node)
                        waiting.append(node)
            raise error
        finally:
            for task in asked:
                if not task.cancel() and not task.cancelled():
                    task.exception()

    async def ready(self, node_id: int, *, group: int = ConnectionGroup.DEFAULT) -> bool:
        key = (node_id, group)
        if key in self._conns and self._conns[key].connected() and not self._connecting[key].locked():
            return True
        with suppress(KafkaError):
            async with self._while_in_cluster(node_id, group), self._connecting[key]:
                return await super().ready(node_id, group=group) and await self._is_authenticated(self._conns[key])
        return False

    async def send(self, node_id: int, request: Any, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        async with self._while_in_cluster(node_id, group):
            try:
                reply = await super().send(node_id, request, group=group)
            except RuntimeError as error:  # uvloop's answer to a write on a connection that the broker has just reset
                if connection := self._conns.get((node_id, group)):
                    connection.close(reason=CloseReason.CONNECTION_BROKEN)
                raise KafkaConnectionError(f"the connection to broker {node_id} is closed") from error
        # A consumer that is looking for its first offset would otherwise keep asking the partition's former leader.
        if isinstance(request, OffsetRequest) and any(each[1] for _, found in reply.topics for each in found):
            self.force_metadata_update()
        return reply

    async def _bootstrap(self) -> None:
        for _ in range(_BOOTSTRAP_ATTEMPTS):
            await super().bootstrap()
            if self.cluster.brokers():
                return
            self._conns.pop(("bootstrap", ConnectionGroup.DEFAULT)).close()
            await asyncio.sleep(_HEDGE_SECONDS)
        refused = self._sasl_mechanism == "OAUTHBEARER"
        raise KafkaConnectionError("the broker refused the OAuth token" if refused else "the cluster lists no broker")

    async def _is_authenticated(self, connection: Any) -> bool:
        """aiokafka overlooks a refused token. The broker then fails the first request, as if that were at fault."""
        if self._sasl_mechanism != "OAUTHBEARER" or (await connection.send(MetadataRequest([]))).brokers:
            return True
        logger.error("The broker refused the OAuth token")
        connection.close(reason=CloseReason.AUTH_FAILURE)
        return False

    async def _metadata_update(self, cluster_metadata: Any, topics: Collection[str] | None) -> bool:
        await asyncio.sleep(max(0.0, self._updated_at + _METADATA_SPACING - time.monotonic()))
        try:
            # A topic that the broker created would have the wrong partitions, retention and size limit.
            reply = await self.ask_any(MetadataRequest(list(topics or ()) or None, allow_auto_topic_creation=False))
        except Exception as error:  # or aiokafka's task would end unseen, and every later request wait for it for ever
            logger.error("No broker gave its metadata: %r", error)
            cluster_metadata.failed_update(error)
            return False
        finally:
            self._updated_at = time.monotonic()
        cluster_metadata.update_metadata(reply)
        return bool(reply.brokers)

    @asynccontextmanager
    async def _while_in_cluster(self, node_id: int, group: int) -> AsyncIterator[None]:
        """Gives up on a broker once the others no longer list it. A broker that is merely slow is waited for."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if self.cluster.broker_metadata(node_id):
                self.force_metadata_update()
                timer = loop.call_later(_SUSPECT_SECONDS, check)
            else:
                limit.reschedule(0)

        timer = loop.call_later(_SUSPECT_SECONDS, check)
        try:
            async with asyncio.timeout(None) as limit:
                yield
        except TimeoutError:
            if connection := self._conns.get((node_id, group)):
                connection.close(reason=CloseReason.CONNECTION_TIMEOUT)
            raise KafkaConnectionError(f"broker {node_id} has left the cluster") from None
        finally:
            timer.cancel()


class FailoverConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    def __init__(self, connection: Mapping[str, Any], **options: Any) -> None:
        super().__init__(**connection, **options, enable_auto_commit=False, auto_offset_reset="earliest")
        self._client = FailoverClient(**connection)  # aiokafka takes no client, and has not yet used the one it made

    async def stop(self) -> None:
        """If a fetch is waiting to retry, aiokafka's own lets its cancellation out and leaves the connections open."""
        await asyncio.wait([stopping := asyncio.create_task(super().stop())])
        if stopping.cancelled():
            await self._client.close()
        else:
            stopping.result()


def check_code(error_code: int) -> None:
    if error_code:
        raise for_code(error_code)()


async def retrying(attempt: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Repeats a request for as long as it fails in a way that an election or a new connection mends."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await attempt()
        except KafkaError as error:
            if not error.retriable or time.monotonic() > deadline:
                raise
        await asyncio.sleep(RETRY_SECONDS)
