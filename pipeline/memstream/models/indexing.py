"""Giving a record what it is found by: its passages, its statements, and the vectors of those and of its relations."""

from collections.abc import Mapping, Sequence
from typing import TypeVar, get_args

from memstream.memory.records import (
    INDEX_VERSION,
    Draft,
    Relation,
    SearchKind,
    StatementSpan,
    Vector,
    pack,
    searched_text,
)
from memstream.models.base import Embedder
from memstream.text.passages import passage_spans
from memstream.text.quotes import Span
from memstream.text.sentences import statement_spans

D = TypeVar("D", bound=Draft)

_MOST_OF_A_TURN = 0.8  # a statement this long is found by its turn's vector, which saves an embedding


async def with_passages(embedder: Embedder, drafts: Sequence[D]) -> list[D]:
    """The drafts, each cut into passages and statements that carry their vectors, and with those of its relations."""
    cuts = [(draft, _passages(embedder, draft), _statements(draft)) for draft in drafts]
    texts = list(dict.fromkeys(text for cut in cuts for text in _texts_to_embed(*cut)))
    vectors = dict(zip(texts, await embedder.embed(texts), strict=True))
    return [_indexed(*cut, vectors) for cut in cuts]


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


def _passages(embedder: Embedder, draft: Draft) -> list[Span]:
    """No passage mixes a speaker's words with a tool's."""
    shift = len(draft.text) + 1 if draft.text else 0
    return passage_spans(draft.text) + [(start + shift, end + shift) for start, end in passage_spans(draft.tool_text)]


def _statements(draft: Draft) -> list[Span]:
    return statement_spans(draft.text) if draft.kind == "turn" and draft.role == "user" else []


def _has_own_vector(draft: Draft, statement: Span) -> bool:
    return statement[1] - statement[0] < _MOST_OF_A_TURN * len(draft.text)


def _texts_to_embed(draft: Draft, passages: list[Span], statements: list[Span]) -> list[str]:
    whole = searched_text(draft.text, draft.tool_text)
    spans = [*passages, *(span for span in statements if _has_own_vector(draft, span))]
    phrases = [phrase for relation in draft.relations for phrase in (relation.text, *_merged_names(relation))]
    return [*(whole[start:end] for start, end in spans), *phrases]


def _merged_names(relation: Relation) -> list[str]:
    return [end.name for end in (relation.subject, relation.object) if end.name.strip() and end.type != "person"]


def _indexed(draft: D, passages: list[Span], statements: list[Span], vectors: Mapping[str, Vector]) -> D:
    whole = searched_text(draft.text, draft.tool_text)

    def statement(start: int, end: int) -> StatementSpan:
        packed = pack(vectors[whole[start:end]]) if _has_own_vector(draft, (start, end)) else ""
        return StatementSpan(start=start, end=end, packed=packed)

    return draft.model_copy(
        update={
            "passages": tuple(draft.passage(start, end, vectors[whole[start:end]]) for start, end in passages),
            "statements": tuple(statement(*span) for span in statements),
            "relations": tuple(_with_vectors(relation, vectors) for relation in draft.relations),
            "index_version": INDEX_VERSION if passages else 0,
        }
    )


def _with_vectors(relation: Relation, vectors: Mapping[str, Vector]) -> Relation:
    packed = {name: pack(vectors[name]) for name in _merged_names(relation)}
    ends = {"subject": relation.subject, "object": relation.object}
    named = {end: entity.model_copy(update={"packed": packed.get(entity.name, "")}) for end, entity in ends.items()}
    return relation.model_copy(update=named | {"packed": pack(vectors[relation.text])})
