"""The model seams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar, get_args

import numpy as np

from memstream.memory.records import Draft, Relation, SearchKind, Vector, pack, searched_text
from memstream.memory.wire import Model
from memstream.text.passages import passage_spans

D = TypeVar("D", bound=Draft)


class Embedder(Protocol):
    @property
    def identity(self) -> str:
        """Equal only for embedders whose vectors can be compared."""

    def reads_whole(self, text: str) -> bool:
        """False if the text has more tokens than the embedder reads."""

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """One unit vector for each text."""

    async def embed_query(self, text: str) -> Vector:
        """The same for one text, without queueing behind ingestion."""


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
    tenant: str = ""  # whose limit it counts against

    def of(self, tenant: str) -> "Prompt[Model]":
        return replace(self, tenant=tenant)


class LanguageModel(Protocol):
    @property
    def name(self) -> str: ...

    async def ask(self, prompt: Prompt[Model]) -> Model:
        """Raises `Unavailable` in an outage, and `Unprocessable` if this prompt gets no usable reply."""


def unit(vector: Vector) -> Vector:
    return (vector / max(float(np.linalg.norm(vector)), 1e-12)).astype(np.float32)


async def with_passages(embedder: Embedder, drafts: Sequence[D]) -> list[D]:
    """The drafts, each cut into passages that carry their vectors, and with those of its relations."""
    spans, wholes = list(map(_spans, drafts)), [searched_text(draft.text, draft.tool_text) for draft in drafts]
    texts = [whole[start:end] for whole, own in zip(wholes, spans, strict=True) for start, end in own]
    phrases = list({phrase for draft in drafts for relation in draft.relations for phrase in _phrases(relation)})
    embedded = await embedder.embed([*texts, *phrases])
    vectors, packed = iter(embedded), dict(zip(phrases, map(pack, embedded[len(texts) :]), strict=True))
    return [
        draft.model_copy(
            update={
                "passages": tuple(draft.passage(*span, next(vectors)) for span in own),
                "relations": tuple(_with_vectors(relation, packed) for relation in draft.relations),
            }
        )
        for draft, own in zip(drafts, spans, strict=True)
    ]


def _spans(draft: Draft) -> list[tuple[int, int]]:
    """No passage mixes a speaker's words with a tool's."""
    shift = len(draft.text) + 1 if draft.text else 0
    return passage_spans(draft.text) + [(start + shift, end + shift) for start, end in passage_spans(draft.tool_text)]


def _phrases(relation: Relation) -> list[str]:
    ends = (relation.subject, relation.object)
    return [relation.text, *(entity.name for entity in ends if entity.name.strip() and entity.type != "person")]


def _with_vectors(relation: Relation, packed: dict[str, str]) -> Relation:
    ends = {"subject": relation.subject, "object": relation.object}
    named = {end: entity.model_copy(update={"packed": packed.get(entity.name, "")}) for end, entity in ends.items()}
    return relation.model_copy(update=named | {"packed": packed[relation.text]})


async def reembedded(embedder: Embedder, drafts: Sequence[D]) -> list[D]:
    """The same records, with every vector in them from this embedder."""
    fresh = iter(await with_passages(embedder, [draft for draft in drafts if draft.kind in get_args(SearchKind)]))
    done = [next(fresh) if draft.kind in get_args(SearchKind) else draft for draft in drafts]
    return [
        draft.model_copy(update={"proposed": tuple(await reembedded(embedder, draft.proposed))})
        if draft.proposed
        else draft
        for draft in done
    ]
