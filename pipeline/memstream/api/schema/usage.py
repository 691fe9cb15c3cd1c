"""What a tenant has used."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from memstream.api.schema.base import Request
from memstream.memory.usage import UsageCounts

DEFAULT_USAGE_DAYS = 31
MAX_USAGE_DAYS = 366


def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("must be a day, such as 2025-03-31") from None


Day = Annotated[str, Field(max_length=40), AfterValidator(_day)]


class UsageQuery(Request):
    since: Day | None = Field(None, description=f"The first day. The default gives {DEFAULT_USAGE_DAYS} days.")
    until: Day | None = Field(
        None, description=f"The last day, in UTC; by default, today. A call covers at most {MAX_USAGE_DAYS} days."
    )


class UsageDay(UsageCounts):
    day: str = Field(description="In UTC, such as 2025-03-31.")


class Usage(BaseModel):
    tenant: str
    since: str
    until: str
    days: list[UsageDay] = Field(description="Oldest first. A day without any use is left out.")
    total: UsageCounts
