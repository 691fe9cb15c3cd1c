"""Building a record's search index: its passages and statements, and the vectors of those and of its relations."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from memstream.concurrency.offloading import off_loop
from memstream.memory.records import (
    INDEX_VERSION,
    FactDraft,
    Head,
    ProposalDraft,
    Searchable,
    TurnDraft,
    only,
)
from memstream.memory.values import Relation, StatementSpan, Vector, pack
from memstream.models.base import Embedder
from memstream.text.passages import passage_spans, subdivided
from memstream.text.quotes import Span
from memstream.text.sentences import asks, statement_spans

D = TypeVar("D", bound=Head)
S = TypeVar("S", bound=Searchable)

_MOST_OF_A_TURN, _MUCH_OF_A_TURN = 0.8, 0.4
_SHORT_TURN_CHARS = 320


@dataclass(frozen=True)
class _SplitDraft(Generic[S]):
    draft: S
    passages: list[Span]
    statements: list[Span]
    known: Mapping[str, Vector]  # by text


async def with_passages(embedder: Embedder, drafts: Sequence[D]) -> list[D]:
    """Returns the drafts, each searchable one with its passages, statements and vectors from this embedder."""
    searchable = [draft for draft in only(Searchable, drafts) if draft.kind != "evidence"]
    return replaced(drafts, searchable, await indexed(embedder, searchable, lambda _: {}))


async def reembedded(embedder: Embedder, drafts: Sequence[D]) -> list[D]:
    """Like `with_passages`, but also indexes the versions inside proposals."""
    return [
        draft.model_copy(update={"proposed": tuple(await with_passages(embedder, draft.proposed))})
        if isinstance(draft, ProposalDraft) and draft.proposed
        else draft
        for draft in await with_passages(embedder, drafts)
    ]


def replaced(drafts: Sequence[D], old: Sequence[Head], new: Sequence[Any]) -> list[D]:
    by_identity = dict(zip(map(id, old), new, strict=True))
    return [by_identity.get(id(draft), draft) for draft in drafts]


async def indexed(
    embedder: Embedder, drafts: Sequence[S], known: Callable[[Searchable], Mapping[str, Vector]]
) -> list[S]:
    """Returns the drafts with a new index. `known` gives, by text, the vectors that need not be made again."""
    size = sum(len(draft.searched_text) for draft in drafts)
    split = await off_loop(
        size,
        lambda: [_SplitDraft(each, _passages(embedder, each), statements_of(each), known(each)) for each in drafts],
    )
    texts = list(dict.fromkeys(text for parts in split for text in _texts_to_embed(parts) if text not in parts.known))
    vectors = dict(zip(texts, await embedder.embed(texts), strict=True))
    return await off_loop(size, lambda: [_with_index(parts, ChainMap(dict(parts.known), vectors)) for parts in split])


def _passages(embedder: Embedder, draft: Searchable) -> list[Span]:
    """Returns the passages' spans in `searched_text`. No passage mixes a speaker's text with a tool's."""
    spans = passage_spans(draft.text)
    said = subdivided(draft.text, spans, embedder.reads_whole)
    if draft.kind == "fact":  # facts are compared by their first passage, so it is never subdivided
        said[:1] = spans[:1]
    if not isinstance(draft, TurnDraft):
        return said
    shift = len(draft.text) + 1 if draft.text else 0
    of_tools = subdivided(draft.tool_text, passage_spans(draft.tool_text), embedder.reads_whole)
    return said + [(start + shift, end + shift) for start, end in of_tools]


def statements_of(draft: Searchable) -> list[Span]:
    return statement_spans(draft.text) if isinstance(draft, TurnDraft) and draft.role == "user" else []


def relations_of(draft: Searchable) -> Sequence[Relation]:
    return draft.relations if isinstance(draft, FactDraft) else ()


def _has_own_vector(parts: _SplitDraft[S], statement: Span) -> bool:
    """False if the statement is so much of its turn that the turn's vector can serve, which saves an embedding."""
    (start, end), text = statement, parts.draft.text
    told = sum(last - first for first, last in parts.statements)
    only_tells = len(text) <= _SHORT_TURN_CHARS and told >= _MUCH_OF_A_TURN * len(text) and not asks(text)
    return end > parts.passages[0][1] or not (only_tells or end - start >= _MOST_OF_A_TURN * len(text))


def _texts_to_embed(parts: _SplitDraft[S]) -> list[str]:
    whole = parts.draft.searched_text
    spans = [*parts.passages, *(span for span in parts.statements if _has_own_vector(parts, span))]
    phrases = [
        phrase for relation in relations_of(parts.draft) for phrase in (relation.text, *_embedded_names(relation))
    ]
    return [*(whole[start:end] for start, end in spans), *phrases]


def _embedded_names(relation: Relation) -> list[str]:
    return [end.name for end in (relation.subject, relation.object) if end.name.strip() and end.type != "person"]


def _with_index(parts: _SplitDraft[S], vectors: Mapping[str, Vector]) -> S:
    draft, whole = parts.draft, parts.draft.searched_text

    def statement(start: int, end: int) -> StatementSpan:
        packed = pack(vectors[whole[start:end]]) if _has_own_vector(parts, (start, end)) else ""
        return StatementSpan(start=start, end=end, packed=packed)

    index: dict[str, Any] = {
        "passages": tuple(draft.passage(start, end, vectors[whole[start:end]]) for start, end in parts.passages),
        "index_version": INDEX_VERSION if parts.passages else 0,
    }
    if isinstance(draft, TurnDraft):
        index["statements"] = tuple(statement(*span) for span in parts.statements)
    elif isinstance(draft, FactDraft):
        index["relations"] = tuple(_with_vectors(relation, vectors) for relation in draft.relations)
    return draft.model_copy(update=index)


def _with_vectors(relation: Relation, vectors: Mapping[str, Vector]) -> Relation:
    packed = {name: pack(vectors[name]) for name in _embedded_names(relation)}
    ends = {"subject": relation.subject, "object": relation.object}
    named = {end: entity.model_copy(update={"packed": packed.get(entity.name, "")}) for end, entity in ends.items()}
    return relation.model_copy(update=named | {"packed": pack(vectors[relation.text])})
