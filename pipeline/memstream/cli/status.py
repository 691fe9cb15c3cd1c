"""`memstream status`: what the dashboards show, from one process's own metrics."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import click
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from memstream.cli.client import Api, one_line, pass_api

_STAGE_COLUMNS = {
    "waiting": "consumer_lag_messages",
    "oldest_seconds": "oldest_unprocessed_seconds",
    "finished": "stage_messages_total",
    "stalled": "stalled_batches",
    "dead_letters": "dead_letters_total",
}
_TOTALS = {
    "cache": ("cache_lookups_total", "result"),
    "decisions": ("decisions_total", "op"),
    "guard_refusals": ("guard_refusals_total", "guard"),
    "model_calls": ("model_calls_total", "purpose"),
    "model_tokens": ("model_tokens_total", "direction"),
    "model_errors": ("model_errors_total", "cause"),
}


@click.command()
@pass_api
def status(api: Api) -> None:
    """Show how fresh memory is, what each stage has waiting, and what the model costs.

    Waiting messages are the whole deployment's. Counts and percentiles are that process's, since it started.
    """
    families = text_string_to_metric_families(api.request("GET", "/metrics").text)
    samples: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in (sample for family in families for sample in family.samples):
        samples[sample.name.removeprefix("memstream_")].append(sample)
    columns = {name: _by(samples[metric], "stage") for name, metric in _STAGE_COLUMNS.items()}
    health, readiness = (api.call("GET", path, accept=(503,)) for path in ("/healthz", "/readyz"))
    if reason := readiness.get("detail"):
        health |= {"status": "degraded" if health["status"] == "ok" else health["status"], "not_ready": reason}
    report = {
        "health": health,
        "reindexing": bool(readiness.get("reindexing")),
        "lag": _percentiles(samples["ingest_to_available_seconds_bucket"], "lane"),
        "search": _percentiles(samples["search_seconds_bucket"], "transport"),
        "stages": {stage: {name: found.get(stage) for name, found in columns.items()} for stage in columns["waiting"]},
        **{name: _by(samples[metric], label) for name, (metric, label) in _TOTALS.items()},
    }
    api.show(report, _lines)


def _by(samples: Sequence[Sample], label: str) -> dict[str, float]:
    totals: defaultdict[str, float] = defaultdict(float)
    for sample in samples:
        totals[sample.labels[label]] += sample.value
    return {name: round(total, 1) for name, total in totals.items()}


def _percentiles(buckets: Sequence[Sample], label: str) -> dict[str, dict[str, Any]]:
    """Returns the count, p50, p95 and p99 for each label. A percentile is the upper bound of its histogram bucket."""
    found = {}
    for name in dict.fromkeys(bucket.labels[label] for bucket in buckets):
        own = [bucket for bucket in buckets if bucket.labels[label] == name]
        if count := own[-1].value:
            bounds = {f"p{p}": next(b.labels["le"] for b in own if b.value >= count * p / 100) for p in (50, 95, 99)}
            found[name] = {"count": int(count)} | {p: None if le == "+Inf" else float(le) for p, le in bounds.items()}
    return found


def _lines(report: dict[str, Any]) -> list[str]:
    health = report["health"]
    lines = [f"health: {health['status']}"]
    lines += [one_line(f"  not ready: {health['not_ready']}")] if "not_ready" in health else []
    lines += [f"  the {part} does not answer" for part in health.get("unreachable", ())]
    lines += [one_line(f"  {stage} waits: {'; '.join(reasons)}") for stage, reasons in health["stalled"].items()]
    lines += [f"  {stage} makes no progress" for stage in health.get("stuck", ())]
    lines += [
        f"  retention deleted {count:,} messages before the {stage} read them"
        for stage, count in health.get("lost", {}).items()
    ]
    lines += ["  records of an earlier format are being reindexed"] if report["reindexing"] else []
    lines += ["", _row("seconds, at most", ["count", "p50", "p95", "p99"])]
    lines += [_row(f"{lane} lane lag", list(row.values())) for lane, row in report["lag"].items()]
    lines += [_row(f"search, {transport}", list(row.values())) for transport, row in report["search"].items()]
    lines += ["", _row("stage", [name.replace("_", " ") for name in _STAGE_COLUMNS])]
    lines += [*(_row(stage, list(row.values())) for stage, row in report["stages"].items()), ""]
    for name in _TOTALS:
        counts = ", ".join(f"{label} {count:,.0f}" for label, count in report[name].items() if count)
        lines.append(f"{name.replace('_', ' '):<18}{counts or 'none'}")
    return lines


def _row(name: str, cells: Sequence[Any]) -> str:
    texts = ("-" if cell is None else cell if isinstance(cell, str) else f"{cell:,.10g}" for cell in cells)
    return f"{name:<18}" + "".join(f"{text:>16}" for text in texts)
