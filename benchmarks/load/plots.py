"""Lines on a logarithmic axis of milliseconds, as SVG."""

import itertools
import math
from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

Line = Sequence[tuple[float, float]]

_COLOURS = ("#0b6bcb", "#c2570c", "#2f855a", "#7c3aed", "#b91c1c", "#555555")
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 560, 20, 320


def plot(title: str, across: str, ticks: Sequence[int], lines: Mapping[str, Line], level: tuple[str, float]) -> str:
    """`level` is a dashed line to read the others against."""
    values = [level[1], *(value for line in lines.values() for _, value in line)]
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1

    def x(place: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (place - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def y(millis: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (math.log10(millis) - low) / (high - low), 1)

    parts = [f"<title>{escape(title)}</title>", '<rect width="760" height="370" fill="white"/>']
    for millis in (10**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{_LEFT} {y(millis)}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(millis) + 4}" text-anchor="end">{millis:,}</text>')
    for tick in ticks:
        parts.append(f'<path d="M{x(tick)} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(tick)}" y="{_BOTTOM + 18}" text-anchor="middle">{tick}</text>')
    parts.append(f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_BOTTOM + 40}" text-anchor="middle">{escape(across)}</text>')
    parts.append(f'<text transform="translate(16 170) rotate(-90)" text-anchor="middle">{escape(title)} (ms)</text>')
    parts.append(f'<path d="M{_LEFT} {y(level[1])}H{_RIGHT}" stroke="black" stroke-dasharray="5 4"/>')
    parts.append(f'<text x="{_RIGHT + 12}" y="{_TOP + 14 + 20 * len(lines)}">- - {escape(level[0])}</text>')
    for place, ((name, line), colour) in enumerate(zip(lines.items(), itertools.cycle(_COLOURS))):
        points = " ".join(f"{x(at)},{y(millis)}" for at, millis in line)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="{_RIGHT + 12}" y="{_TOP + 14 + 20 * place}" fill="{colour}">● {escape(name)}</text>')
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 370" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>", ""])
