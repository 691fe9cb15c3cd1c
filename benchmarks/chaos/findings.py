"""What a run found wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Check = Literal[
    "lost",
    "duplicate",
    "order",
    "versions",
    "unresolved",
    "index",
    "dead letter",
    "erased",
    "outage",
    "replicas",
    "run",
]
_SHOWN_PER_CHECK = 10


@dataclass(frozen=True)
class Finding:
    check: Check
    about: str  # a user, a process, or a situation
    detail: str

    def __str__(self) -> str:
        return f"{self.check}: {self.about}: {self.detail}"


def report(findings: Sequence[Finding]) -> int:
    """Prints them, and returns the exit code."""
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.check] += 1
        if counts[finding.check] <= _SHOWN_PER_CHECK:
            print(finding)
    print(f"FAILED: {dict(counts)}" if findings else "No findings.")
    return 1 if findings else 0
