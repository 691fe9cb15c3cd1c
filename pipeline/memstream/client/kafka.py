"""Publishing turns straight to Kafka, which goes on taking them while the service is down."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from memstream.client.errors import Invalid, OutcomeUnknown, Unavailable
from memstream.client.turns import Turn, fixed
from memstream.errors import Unprocessable
from memstream.log.topics import BACKFILL, TOPICS, TURNS
from memstream.memory.turns import Turn as CheckedTurn
from memstream.memory.wire import validate
from memstream.text.redaction import kinds_named, unredacted

_STOP_SECONDS = 5.0


class Undelivered(OutcomeUnknown):
    """Kafka did not acknowledge every turn. `turns` have their ids, so publishing them again doubles none."""

    turns: list[Turn]


class Publisher:
    """Use it with `async with`. Other options, such as those for TLS and SASL, go to `AIOKafkaProducer`.

    `no_redact` takes what the service's `--no-redact` does.
    """

    def __init__(
        self,
        bootstrap_servers: str,
        *,
        namespace: str = "memstream",
        tenant: str | None = None,
        timeout: float = 30.0,
        no_redact: str | None = None,
        **options: Any,
    ) -> None:
        self._namespace, self._tenant, self._timeout = namespace, tenant, timeout
        self._unredacted = kinds_named(no_redact)
        servers = [server.strip() for server in bootstrap_servers.split(",")]
        self._options = {"bootstrap_servers": servers, "max_request_size": TOPICS[TURNS].max_bytes} | options

    async def __aenter__(self) -> Self:
        self._producer = AIOKafkaProducer(acks="all", enable_idempotence=True, **self._options)
        try:
            await asyncio.wait_for(self._producer.start(), self._timeout)
        except BaseException as error:
            await self.__aexit__()
            if isinstance(error, KafkaError | OSError):
                raise Unavailable(f"cannot reach Kafka: {_cause(error)}") from error
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        with suppress(TimeoutError):  # with the broker gone it would flush for ever; `publish` has reported those turns
            await asyncio.wait_for(self._producer.stop(), _STOP_SECONDS)

    async def publish(self, turns: Iterable[Turn], *, backfill: bool = False) -> list[str]:
        """Returns the event ids once every in-sync replica has every turn. If one is invalid, none is sent."""
        topic, copies = f"{self._namespace}.{BACKFILL if backfill else TURNS}", fixed(turns)
        checked = [self._checked(number, turn) for number, turn in enumerate(copies)]
        try:
            async with asyncio.timeout(self._timeout):  # an idempotent producer never gives up by itself
                deliveries = [await self._producer.send(topic, _value(turn), turn.owner.encode()) for turn in checked]
                # A delivery can be shared with another task's turns, so a timeout must not cancel it.
                await asyncio.shield(asyncio.gather(*deliveries))
        except (KafkaError, OSError) as error:
            undelivered = Undelivered(f"Kafka did not acknowledge every turn on {topic}: {_cause(error)}")
            undelivered.turns = copies
            raise undelivered from error
        return [str(turn.event_id) for turn in checked]

    def _checked(self, number: int, turn: Turn) -> CheckedTurn:
        """By the service's own rules, which also redact: a topic keeps what it was sent until its retention ends."""
        try:
            with unredacted(self._unredacted):
                return validate(CheckedTurn, {**turn, "tenant": self._tenant} if self._tenant else turn)
        except Unprocessable as error:
            raise Invalid(f"turns[{number}]: {error}") from None


def _value(turn: CheckedTurn) -> bytes:
    """With no format version, which would make a service older than this package wait."""
    return orjson.dumps(turn.model_dump(mode="json", exclude_defaults=True))


def _cause(error: BaseException) -> str:
    return str(error) or type(error).__name__
