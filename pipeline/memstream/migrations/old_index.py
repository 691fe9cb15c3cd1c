"""The earlier indexes of records.

Version 0, of formats 1 and 2, has longer passages, and neither statements nor stems. Version 1, of format 3, has
statements only where there is a pronoun, terms without signs such as those of "C++", and a vector for every passage.
"""

import logging
from collections.abc import Sequence

from memstream.errors import Unprocessable
from memstream.memory.records import INDEX_VERSION, Head, Searchable, TurnDraft, only
from memstream.memory.values import Passage, StatementSpan, Vector, unpack
from memstream.models.base import Embedder
from memstream.models.embedding.indexing import D, S, indexed, relations_of, replaced, statements_of

logger = logging.getLogger(__name__)


def has_old_index(draft: Head) -> bool:
    """True if it was indexed before `INDEX_VERSION`. A proposal's versions do not count: approval reindexes them."""
    return isinstance(draft, Searchable) and bool(draft.passages) and draft.index_version < INDEX_VERSION


async def reindexed(embedder: Embedder, drafts: Sequence[D]) -> list[D]:
    """Returns the drafts at `INDEX_VERSION`. Only new spans are embedded, so their vectors must be this embedder's."""
    if not (old := [draft for draft in only(Searchable, drafts) if has_old_index(draft)]):
        return list(drafts)
    try:
        return replaced(drafts, old, await indexed(embedder, old, _stored_vectors))
    except Unprocessable:
        return replaced(drafts, old, [await _reindexed_alone(embedder, draft) for draft in old])


async def _reindexed_alone(embedder: Embedder, draft: S) -> S:
    """Reindexes one draft. If the embedder refuses it, it keeps its vectors and gains only terms and statements."""
    try:
        return (await indexed(embedder, [draft], _stored_vectors))[0]
    except Unprocessable as refusal:
        logger.warning("a %s keeps its old vectors: %s", draft.kind, refusal)
    passages = tuple(draft.passage(each.start, each.end, each.vector) for each in draft.passages)
    packed = {(each.start, each.end): each.packed for each in _statements(draft)}
    spans = tuple(StatementSpan(start=a, end=b, packed=packed.get((a, b), "")) for a, b in statements_of(draft))
    statements = {"statements": spans} if spans else {}
    return draft.model_copy(update={"passages": passages, "index_version": INDEX_VERSION, **statements})


def _statements(draft: Searchable) -> Sequence[StatementSpan]:
    return draft.statements if isinstance(draft, TurnDraft) else ()


def _stored_vectors(draft: Searchable) -> dict[str, Vector]:
    """By the very text that each was made of. One that told of more would outlive the erasure of the rest."""
    whole = draft.searched_text
    spans: list[StatementSpan | Passage] = [*_statements(draft), *draft.passages]
    packed = [(whole[each.start : each.end], each.packed) for each in spans]
    for relation in relations_of(draft):
        packed += [(relation.text, relation.packed), *((e.name, e.packed) for e in (relation.subject, relation.object))]
    return {text: unpack(vector) for text, vector in packed if vector}
