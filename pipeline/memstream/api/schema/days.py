"""Marking the times in a reply that stand for a calendar day."""

from datetime import time
from typing import Self

from pydantic import BaseModel, Field, model_validator

_TIMES = ("timestamp", "valid_from", "valid_to", "expires_at")


class Dated(BaseModel):
    """A day without a time is stored as the midnight that begins it, in its speaker's offset."""

    day_only: list[str] = Field(
        [],
        description="Its times that name a day, not a moment. Show the date as written, in any time zone.",
        exclude_if=lambda names: not names,
    )

    @model_validator(mode="after")
    def _mark_days(self) -> Self:
        times = vars(self)
        times["day_only"] = [name for name in _TIMES if times.get(name) and times[name].time() == time.min]
        return self
