"""The interfaces of the embedder, the reranker and the language model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol

import numpy as np

from memstream.errors import Unprocessable
from memstream.memory.values import Vector
from memstream.memory.wire import Model

ENDPOINT_IDENTITY = "endpoint model "  # begins the identity of every embedder that is not local


class Embedder(Protocol):
    @property
    def identity(self) -> str:
        """Equal only for embedders whose vectors can be compared."""

    def reads_whole(self, text: str) -> bool:
        """False if the text has more tokens than the embedder reads."""

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """One unit vector for each text."""

    async def embed_query(self, text: str) -> Vector:
        """The unit vector of a query. It does not queue behind ingestion."""


class Reranker(Protocol):
    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the query, as log-odds."""


@dataclass(frozen=True)
class Prompt(Generic[Model]):
    """One decision. `material` is sent as JSON, so that nothing a user wrote can pose as an instruction or a label."""

    purpose: str
    instructions: str
    material: dict[str, Any]
    reply: type[Model]
    tenant: str = ""  # whose token limit the call counts against
    is_divisible: bool = False  # if it is too long, it is not shortened: its stage asks again in parts
    is_probe: bool = False

    def of(self, tenant: str) -> "Prompt[Model]":
        return replace(self, tenant=tenant)


class PromptTooLong(Unprocessable):
    """A prompt that was not sent. `room` is the number of tokens that its material may have."""

    def __init__(self, purpose: str, room: int) -> None:
        super().__init__(f"the {purpose} prompt does not fit the model's context, which leaves it {room:,} tokens")
        self.room = room


class LanguageModel(Protocol):
    @property
    def name(self) -> str: ...

    async def ask(self, prompt: Prompt[Model]) -> Model:
        """Raises `Unavailable` in an outage, and `Unprocessable` if this prompt gets no usable reply."""


def unit(vector: Vector) -> Vector:
    return (vector / max(float(np.linalg.norm(vector)), 1e-12)).astype(np.float32)
