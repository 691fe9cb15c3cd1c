"""A run's figures. Each is printed, and saved, as soon as it is known."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import percentiles


class Figures:
    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self.values: dict[str, float] = {}

    def add(self, name: str, value: float, note: str = "") -> float:
        """The name ends with the unit, unless it is a ratio."""
        shown = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        print(f"  {name}: {shown}{f'  ({note})' if note else ''}", flush=True)
        self._save({name: value})
        return value

    def add_each(self, name: str, values: Mapping[str, float]) -> None:
        print(f"  {name}:", ", ".join(f"{key} {value:,.1f}" for key, value in values.items()), flush=True)
        self._save({f"{name}: {key}": value for key, value in values.items()})

    def add_times(self, name: str, seconds: Sequence[float]) -> tuple[float, float]:
        """Returns the p50 and p95 in milliseconds."""
        p50, p95 = percentiles([each * 1000 for each in seconds])
        self.add_each(f"{name}, ms", {"p50": p50, "p95": p95})
        return p50, p95

    def add_cpu(self, name: str, seconds: Mapping[str, float], turns: int) -> None:
        self.add_each(f"{name}, processor ms a turn", {key: 1000 * used / turns for key, used in seconds.items()})

    def _save(self, values: Mapping[str, float]) -> None:
        self.values |= values
        if self._file:
            self._file.write_text(json.dumps(self.values, indent=2, ensure_ascii=False) + "\n", "utf-8")
