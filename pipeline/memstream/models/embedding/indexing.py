"""Building a record's search index: its passages and statements, and the vectors of those and of its relations."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np

from memstream.concurrency.offloading import off_loop
from memstream.memory.records import (
    INDEX_VERSION,
    FactDraft,
    Head,
    ProposalDraft,
    Searchable,
    SummaryDraft,
    TurnDraft,
    only,
)
from memstream.memory.values import Relation, Segment, StatementSpan, Vector, pack
from memstream.models.base import Embedder, unit
from memstream.text.passages import opening, passage_spans, subdivided
from memstream.text.preambles.blocks import Block, blocks_of, segments, stripped
from memstream.text.quotes import Span
from memstream.text.sentences import MIN_STATEMENT_BYTES, statement_spans

D = TypeVar("D", bound=Head)
S = TypeVar("S", bound=Searchable)

OPENING_CHARS = 160


@dataclass(frozen=True)
class _SplitDraft(Generic[S]):
    draft: S
    passages: Mapping[Span, list[str]]  # each with the texts whose vectors add up to its own
    segments: Mapping[Span, list[str]]  # likewise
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
    split = await off_loop(size, lambda: [_split(embedder, draft, known(draft)) for draft in drafts])
    texts = list(dict.fromkeys(text for parts in split for text in _texts_to_embed(parts) if text not in parts.known))
    vectors = dict(zip(texts, await embedder.embed(texts), strict=True))
    return await off_loop(size, lambda: [_with_index(parts, ChainMap(dict(parts.known), vectors)) for parts in split])


def _split(embedder: Embedder, draft: S, known: Mapping[str, Vector]) -> _SplitDraft[S]:
    """No passage mixes a speaker's text with a tool's."""
    whole, spans, statements = draft.searched_text, passage_spans(draft.text), statements_of(draft)
    passages: dict[Span, list[str]] = {}
    parts: dict[Span, list[str]] = {}
    if isinstance(draft, TurnDraft) and draft.role != "user":
        passages |= _by_opening(whole, spans, known)
    elif isinstance(draft, SummaryDraft) and draft.episodes:
        passages |= {span: [whole[slice(*span)]] for span in draft.line_spans}
    else:
        said = subdivided(draft.text, spans, embedder.reads_whole)
        if draft.kind == "fact":  # facts are compared by their first passage, so it is never subdivided
            said[:1] = spans[:1]
        blocks = _blocks_of(draft)
        structured = [each for each in blocks if each.kind not in ("line", "rule")]
        if structured and len(said) > 1:
            said = subdivided(draft.text, _passages_apart(draft.text, structured), embedder.reads_whole)
        around = segments(draft.text, blocks) if blocks else []
        for span in said:
            inside = filter(None, (stripped(whole, max(a, span[0]), min(b, span[1])) for a, b in around))
            own = {part: _pieces(whole, part, statements, known) for part in inside}
            parts |= own if len(own) > 1 else {}
            is_summed = structured and len(own) > 1  # which spares embedding a long block twice
            passages[span] = list(chain(*own.values())) if is_summed else _pieces(whole, span, statements, known)
    if isinstance(draft, TurnDraft):
        shift = len(whole) - len(draft.tool_text)
        of_tools = [(start + shift, end + shift) for start, end in passage_spans(draft.tool_text)]
        passages |= _by_opening(whole, of_tools, known)
    return _SplitDraft(draft, passages, parts, statements, known)


def _blocks_of(draft: Searchable) -> list[Block]:
    """Only a user's other turns tell whether a block is a preamble. So a turn is indexed to be read either way."""
    return blocks_of(draft.text) if isinstance(draft, TurnDraft) and draft.role == "user" else []


def _passages_apart(text: str, blocks: list[Block]) -> list[Span]:
    """The blocks at either end share no passage with the text between them."""
    own = [span for span in segments(text, blocks) if span not in {block.span for block in blocks}]
    first, last = max(own, key=lambda span: span[1] - span[0], default=(0, len(text)))
    apart = filter(None, [stripped(text, 0, first), (first, last), stripped(text, last, len(text))])
    return [(start + a, start + b) for start, end in apart for a, b in passage_spans(text[start:end])]


def _by_opening(text: str, spans: Sequence[Span], known: Mapping[str, Vector]) -> dict[Span, list[str]]:
    """Only the opening is embedded. It restates the subject, and the rest is found by its words."""
    firsts = {span: text[slice(*span)] for span in spans[:1]}
    openings = {span: [first if first in known else opening(first, OPENING_CHARS)] for span, first in firsts.items()}
    return {span: openings.get(span, []) for span in spans}


def _pieces(text: str, passage: Span, statements: Sequence[Span], known: Mapping[str, Vector]) -> list[str]:
    """A passage's statements, which are embedded anyway, and then the rest of it."""
    inside = [(start, end) for start, end in statements if passage[0] <= start and end <= passage[1]]
    if not inside or text[slice(*passage)] in known:
        return [text[slice(*passage)]]
    edges = [passage[0], *(edge for span in inside for edge in span), passage[1]]
    gaps = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    rest = " ".join(filter(None, gaps))
    return [text[slice(*span)] for span in inside] + [rest] * (len(rest.encode()) >= MIN_STATEMENT_BYTES)


def statements_of(draft: Searchable) -> list[Span]:
    breaks = [edge for block in _blocks_of(draft) for edge in block.span]
    return statement_spans(draft.text, breaks) if isinstance(draft, TurnDraft) and draft.role == "user" else []


def relations_of(draft: Searchable) -> Sequence[Relation]:
    return draft.relations if isinstance(draft, FactDraft) else ()


def _texts_to_embed(parts: _SplitDraft[S]) -> list[str]:
    pieces = chain(*parts.passages.values(), *parts.segments.values())
    phrases = [
        phrase for relation in relations_of(parts.draft) for phrase in (relation.text, *_embedded_names(relation))
    ]
    return [*pieces, *(parts.draft.text[start:end] for start, end in parts.statements), *phrases]


def _embedded_names(relation: Relation) -> list[str]:
    return [end.name for end in (relation.subject, relation.object) if end.name.strip() and end.type != "person"]


def _with_index(parts: _SplitDraft[S], vectors: Mapping[str, Vector]) -> S:
    draft, first = parts.draft, next(iter(parts.passages.values()), [])

    def combined(pieces: Sequence[str]) -> Vector | None:
        if len(pieces) > 1:
            return unit(np.sum([len(piece) * vectors[piece] for piece in pieces], axis=0))
        return vectors[pieces[0]] if pieces else None

    def statement(start: int, end: int) -> StatementSpan:
        text = draft.text[start:end]
        return StatementSpan(start=start, end=end, packed="" if [text] == first else pack(vectors[text]))

    def segment(span: Span, pieces: Sequence[str]) -> Segment:
        vector = None if span in parts.statements else combined(pieces)
        return Segment(start=span[0], end=span[1], packed="" if vector is None else pack(vector))

    index: dict[str, Any] = {
        "passages": tuple(draft.passage(*span, combined(pieces)) for span, pieces in parts.passages.items()),
        "index_version": INDEX_VERSION if parts.passages else 0,
    }
    if isinstance(draft, TurnDraft):
        index["statements"] = tuple(statement(*span) for span in parts.statements)
        index["segments"] = tuple(segment(*each) for each in parts.segments.items())
    elif isinstance(draft, FactDraft):
        index["relations"] = tuple(_with_vectors(relation, vectors) for relation in draft.relations)
    return draft.model_copy(update=index)


def _with_vectors(relation: Relation, vectors: Mapping[str, Vector]) -> Relation:
    packed = {name: pack(vectors[name]) for name in _embedded_names(relation)}
    ends = {"subject": relation.subject, "object": relation.object}
    named = {end: entity.model_copy(update={"packed": packed.get(entity.name, "")}) for end, entity in ends.items()}
    return relation.model_copy(update=named | {"packed": pack(vectors[relation.text])})
