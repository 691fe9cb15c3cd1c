"""OpenTelemetry spans. They are off unless the standard variables name an exporter.

A batch serves several turns, so it has a span in each of their traces. The provider is not the global one, since the
spans of libraries may hold users' text. For the same reason a failure is recorded by its type alone.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, get_current_span, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from memstream.errors import Misconfigured

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter

MAX_TRACES = 32  # that one batch continues

Attributes = Mapping[str, str | int]
Kind = Literal["server", "consumer", "client"]

_CURRENT: ContextVar[list[Span] | None] = ContextVar("spans", default=None)
_PROPAGATOR = TraceContextTextMapPropagator()
_OFF: AbstractContextManager[list[Span]] = nullcontext([])
_tracer: Tracer | None = None


@contextmanager
def exporting() -> Iterator[None]:
    """Exports spans within the block, if the environment asks for them."""
    global _tracer
    if not (exporter := _exporter()):
        yield
        return
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    defaults = {"service.version": version("memstream")}
    if str(Resource.create().attributes["service.name"]).startswith("unknown_service"):
        defaults["service.name"] = "memstream"
    provider = TracerProvider(resource=Resource.create(defaults), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    _tracer = provider.get_tracer("memstream")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def continued(
    name: str, kind: Kind, traceparents: Iterable[str | None], attributes: Attributes, *, may_begin: bool = True
) -> AbstractContextManager[list[Span]]:
    """Spans for work that has arrived. With `may_begin`, whatever has no valid traceparent begins a new trace."""
    if not _tracer:
        return _OFF
    parents: dict[int, Span] = {}
    for header in dict.fromkeys(each for joined in traceparents for each in (joined or "").split(",")[:MAX_TRACES]):
        parent = get_current_span(_PROPAGATOR.extract({"traceparent": header}, Context()))
        if may_begin or parent.get_span_context().is_valid:
            parents[parent.get_span_context().trace_id] = parent
    sampled_first = sorted(parents.values(), key=lambda parent: not parent.get_span_context().trace_flags.sampled)
    return _spans(_tracer, name, kind, sampled_first[:MAX_TRACES], attributes)


def span(name: str, attributes: Attributes | None = None) -> AbstractContextManager[list[Span]]:
    """Spans for a call that the current work makes. Outside such work there are none."""
    parents = _CURRENT.get()
    return _spans(_tracer, name, "client", parents, attributes) if _tracer and parents else _OFF


def detach() -> None:
    """Takes this task out of the traces that it inherited, because it also works for others."""
    _CURRENT.set(None)


def traceparent() -> str | None:
    """The W3C headers of the current spans, joined by commas."""
    if not (spans := _CURRENT.get()):
        return None
    carriers: list[dict[str, str]] = [{} for _ in spans]
    for each, carrier in zip(spans, carriers, strict=True):
        _PROPAGATOR.inject(carrier, set_span_in_context(each, Context()))
    return ",".join(carrier["traceparent"] for carrier in carriers)


def fail(spans: Iterable[Span], error_type: str) -> None:
    for each in spans:
        each.set_status(StatusCode.ERROR)
        each.set_attribute("error.type", error_type)


@contextmanager
def _spans(
    tracer: Tracer, name: str, kind: Kind, parents: list[Span], attributes: Attributes | None
) -> Iterator[list[Span]]:
    contexts = (set_span_in_context(parent, Context()) for parent in parents)
    spans = [tracer.start_span(name, context, SpanKind[kind.upper()], attributes) for context in contexts]
    token = _CURRENT.set(spans)
    try:
        yield spans
    except Exception as error:
        fail(spans, type(error).__name__)
        raise
    finally:
        _CURRENT.reset(token)
        while spans:  # emptied, so that a background task that began here does not add to these traces for ever
            spans.pop().end()


def _variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(f"OTEL_{name}", "").strip().lower() for name in names)), "")


def _exporter() -> "SpanExporter | None":
    has_endpoint = _variable("EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_ENDPOINT")
    name = _variable("TRACES_EXPORTER") or ("otlp" if has_endpoint else "none")
    if name == "none" or _variable("SDK_DISABLED") == "true":
        return None
    if name == "console":
        from opentelemetry.sdk.trace.export import ConsoleSpanExporter

        return ConsoleSpanExporter()
    if name != "otlp":
        raise Misconfigured(f"OTEL_TRACES_EXPORTER must be otlp, console or none, not {name!r}")
    protocol = _variable("EXPORTER_OTLP_TRACES_PROTOCOL", "EXPORTER_OTLP_PROTOCOL") or "http/protobuf"
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol != "http/protobuf":
        raise Misconfigured(f"OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf, not {protocol!r}")
    from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

    return over_http.OTLPSpanExporter()
