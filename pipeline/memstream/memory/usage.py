"""What a tenant is counted for. Pure."""

from typing import Annotated, Literal

from pydantic import Field

from memstream.memory.wire import Counts

Count = Annotated[int, Field(le=2**53)]
Counted = Literal["turns", "searches", "records", "input_tokens", "output_tokens"]


class UsageCounts(Counts):
    turns: Count = Field(0, description="Turns and edits that were stored.")
    searches: Count = Field(0, description="Searches and contexts that were answered.")
    records: Count = Field(0, description="Versions of turns, facts, summaries, insights, blocks and notes stored.")
    input_tokens: Count = Field(0, description="The language model's, as its endpoint reported them.")
    output_tokens: Count = 0
