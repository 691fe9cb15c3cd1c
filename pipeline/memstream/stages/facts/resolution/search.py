"""Finding the memories that candidates may repeat or contradict. All of the reads run at once."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from memstream.memory.records import FactDraft
from memstream.memory.tags import Tags
from memstream.memory.values import Vector
from memstream.stages.facts.resolution.neighbours import MAX_ALWAYS_SHOWN, NEIGHBOURS
from memstream.store.base import Scope, Store
from memstream.store.reader import find_all

_VERSIONS_FETCHED = 3 * NEIGHBOURS  # several hits can be versions of one memory
_MAX_TERMS = 48


@dataclass(frozen=True)
class Near:
    ids: set[str]  # of memories, retracted ones too; some may be erased, which a reader leaves out
    checkpointed: set[str]  # the ids of the user's checkpoints


async def search(store: Store, owner: str, facts: Sequence[FactDraft], by_meaning: bool) -> Near:
    if not facts:
        return Near(set(), set())
    tags = Tags(owner)
    alike = find_all(store, {tags.checkpointed(), *(tag for fact in facts for tag in tags.alike(fact))})
    found, similar = await asyncio.gather(alike, _similar(store, owner, facts if by_meaning else []))
    checkpointed = {record.id for record in found if record.kind == "watermark"}
    return Near({record.id for record in found} - checkpointed | similar, checkpointed)


async def _similar(store: Store, owner: str, facts: Sequence[FactDraft]) -> set[str]:
    """Finds the rules, the profile, and the speaker's facts by vector and by keyword, which works in any language.

    The search by vector is exact, since an index that is built in the background lacks the fact just corrected.
    """
    if not facts:
        return set()
    tags, by_keyword = Tags(owner), []
    vectors: defaultdict[str, list[Vector]] = defaultdict(list)  # by scope
    for fact in facts:
        own = [tags.facts_by(fact.speaker), *([tags.having("about", "room")] if fact.about_room else [])]
        passage = fact.passages[0]
        by_keyword.append(store.match(Scope(owner, own), passage.terms.split()[:_MAX_TERMS], NEIGHBOURS))
        for tag in [*own, tags.having("type", "rule")] if fact.type == "rule" else own:
            vectors[tag].append(passage.vector)
    by_vector = [store.nearest_exact(Scope(owner, [tag]), each, _VERSIONS_FETCHED) for tag, each in vectors.items()]
    # The room's profile facts may crowd out one speaker's, and those stored before format 4 have only the first tag.
    profiles = {
        tags.having("type", "profile"),
        *(tags.having("profile of", each.speaker) for each in facts if each.speaker),
    }
    first = [facts[0].passages[0].vector]
    by_vector += [store.nearest_exact(Scope(owner, [tag]), first, 2 * MAX_ALWAYS_SHOWN) for tag in profiles]
    matched, nearest = await asyncio.gather(asyncio.gather(*by_keyword), asyncio.gather(*by_vector))
    return {hit.id for hits in [*matched, *(hits for scope in nearest for hits in scope)] for hit in hits}
