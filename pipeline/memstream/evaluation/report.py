"""An evaluation's result as tables, and as a drawing of recall against tokens."""

import math
from collections.abc import Sequence
from typing import Any

_COLOURS = ("#0b6bcb", "#c2570c", "#2f855a", "#555555", "#8b3fb3", "#b8860b")
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 620, 20, 340


def tables(report: dict[str, Any]) -> str:
    systems: dict[str, dict[str, Any]] = report["systems"]

    def row(label: str, *path: str) -> list[str]:
        cells = []
        for value in systems.values():
            for key in path:
                value = value.get(key, {})
            cells.append("-" if value == {} else f"{value:,}")
        return [" ".join(label.split()), *cells]

    categories = {name: f"{name or 'no category'} ({count})" for name, count in report["categories"].items()}
    rows = [["", *systems], *(row(f"recall@{depth}", f"recall@{depth}") for depth in (5, 10, 20))]
    rows += [row(f"@10, {label}", "recall@10 by category", name) for name, label in categories.items()]
    rows += [row("context tokens", "context", "tokens"), row("recall in context", "context", "recall")]
    rows += [row("search p50 ms", "p50_ms"), row("search p95 ms", "p95_ms")]
    notes = [
        f"{report['questions']:,} questions on {report['turns']:,} turns. Contexts of at most {report['max_tokens']:,}"
        f" tokens, counted by {report['tokenizer'] or 'estimate'}.",
        f"Embedder: {report['embedder']}. Facts: {report['extractor'] or 'extractive'}."
        f" Reranker: {report['reranker'] or 'none'}.",
    ]
    if spent := report.get("model_tokens"):
        notes.append(f"Model tokens: {', '.join(f'{purpose} {tokens:,}' for purpose, tokens in spent.items())}.")
    if report.get("left_out"):
        notes.append(f"Left out, because they need --llm-model: {', '.join(report['left_out'])}.")
    if report["reader"]:
        scores = {"F1": "f1", "BLEU-1": "bleu1", "judge score": "judge", "asked": "asked", "unanswered": "unanswered"}
        rows += [row(label, "answers", key) for label, key in scores.items()]
        rows += [row(f"judge, {label}", "answers", "judge by category", name) for name, label in categories.items()]
        first = next(iter(systems.values()))
        counted = ", ".join(name or "no category" for name in first["answers"]["judge by category"])
        notes.append(f"Reader: {report['reader']}. Judge: {report['judge']}. Categories counted: {counted}.")
    return "\n".join([*notes, "", *aligned(rows)])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first = max(len(row[0]) for row in rows)
    return [row[0].ljust(first) + "".join(cell.rjust(14) for cell in row[1:]) for row in rows]


def recall_svg(report: dict[str, Any]) -> str:
    """SVG, with tokens on a logarithmic axis."""
    curves = {name: system["curve"] for name, system in report["systems"].items()}
    tokens = [max(point["tokens"], 1) for curve in curves.values() for point in curve]
    low, high = math.floor(math.log10(min(tokens))), math.floor(math.log10(max(tokens))) + 1

    def x(count: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (math.log10(max(count, 1)) - low) / (high - low), 1)

    def y(recall: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * recall / 100, 1)

    parts = ['<rect width="660" height="390" fill="white"/>']
    for recall in range(0, 101, 20):
        parts.append(f'<path d="M{_LEFT} {y(recall)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(recall) + 4}" text-anchor="end">{recall}</text>')
    for count in (10**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(count)} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(count)}" y="{_BOTTOM + 18}" text-anchor="middle">{count:,}</text>')
    parts.append(f'<text x="340" y="{_BOTTOM + 40}" text-anchor="middle">tokens in the context (mean)</text>')
    parts.append(
        '<text transform="translate(18 180) rotate(-90)" text-anchor="middle">gold turns in the context (%)</text>'
    )
    for place, ((name, curve), colour) in enumerate(zip(curves.items(), _COLOURS, strict=False)):
        points = [(x(point["tokens"]), y(point["recall"])) for point in curve]
        line = " ".join(f"{across},{down}" for across, down in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [
            f'<circle cx="{across}" cy="{down}" r="4" fill="{colour}"/>' for across, down in dict.fromkeys(points)
        ]
        parts.append(
            f'<text x="{_RIGHT - 110}" y="{_BOTTOM - 18 * (len(curves) - place)}" fill="{colour}">● {name}</text>'
        )
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 390" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, "<title>Recall against tokens</title>", *parts, "</svg>", ""])
