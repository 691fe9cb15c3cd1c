"""What every Kafka client here shares: names, credentials, errors and the shape of a record."""

import asyncio
import ssl
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError
from pydantic import ValidationError

from memstream.errors import Misconfigured, Unavailable, Unprocessable
from memstream.log.base import Message
from memstream.memory.wire import Position
from memstream.settings import Settings

ORIGIN_HEADER = "memstream-origin"
REQUEST_TIMEOUT = 30.0


def qualified(settings: Settings, name: str) -> str:
    """A topic's or consumer group's name on the cluster."""
    return f"{settings.namespace}.{name}"


def servers(settings: Settings) -> list[str]:
    return [server.strip() for server in (settings.kafka or "").split(",")]


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise Misconfigured(f"cannot load --kafka-ca-file, --kafka-cert-file or --kafka-key-file: {error}") from error
    return context


def connection(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    context = tls_context(settings)
    return {
        "bootstrap_servers": servers(settings),
        "client_id": "memstream",
        "request_timeout_ms": int(REQUEST_TIMEOUT * 1000),
        "security_protocol": ("SASL_" if settings.kafka_username else "") + ("SSL" if context else "PLAINTEXT"),
        "ssl_context": context,
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password,
    }


@contextmanager
def kafka_errors() -> Iterator[None]:
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise Unprocessable("Kafka refused a message as too large; see `memstream topics apply`") from error
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka: {str(error) or type(error).__name__}") from error


async def finish_stopping(consumer: AIOKafkaConsumer, stop: Coroutine[Any, Any, None]) -> None:
    """If a fetch is waiting to retry, aiokafka's stop lets its cancellation out and leaves the connections open."""
    await asyncio.wait([stopping := asyncio.create_task(stop)])
    if stopping.cancelled():
        await consumer._client.close()
    else:
        stopping.result()


def to_message(topic: str, record: Any, seconds: float, headers: Sequence[tuple[str, bytes | None]] | None) -> Message:
    """Converts aiokafka's record or Faust's message. They give the time in different units, so it is passed apart."""
    time = datetime.fromtimestamp(min(max(seconds, 0), 2**37), UTC)  # a producer can stamp any time at all
    origin = position = Position(topic=topic, partition=record.partition, offset=record.offset, time=time)
    if header := dict(headers or ()).get(ORIGIN_HEADER):
        with suppress(ValidationError):
            origin = Position.model_validate_json(header)
    return Message(position, record.key, record.value or b"", origin)
