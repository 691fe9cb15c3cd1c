"""Reads that span several facts: the graph, a fact's links, and insights."""

from datetime import datetime

import numpy as np

from memstream.api import schema
from memstream.api.errors import NotFound
from memstream.api.service import replies
from memstream.api.service.base import Service, now
from memstream.api.service.facts.memories import believed, unconcealed
from memstream.api.service.facts.quotes import add_quotes
from memstream.memory.ledger.fold import Memory, Span, still_holds
from memstream.memory.ledger.graph import LINKED, Edge, Graph, likeness_to
from memstream.memory.records import ReflectionRecord, only
from memstream.models.embedding.reference import reference_of
from memstream.store.queries import load_memories

MAX_LINKS = 20
NO_MODEL = "Insights are written by a language model, and this service has no --llm-model."


async def graph(service: Service, request: schema.GraphQuery) -> schema.Edges:
    """The edges around an entity or, without one, all edges."""
    memories, built = await _graph(service, request.user_id)

    def span(edge: Edge) -> Span | None:
        return _span(memories[edge.memory_id], edge, request.as_of, request.closed)

    if request.entity is None:
        numbers = [number for number, edge in enumerate(built.edges) if span(edge)]
    else:
        start = built.named(request.entity)
        numbers = sorted(built.walk(start, request.hops, lambda edge: bool(span(edge)), len(built.edges)))
    page = [number for number in numbers if number > int(request.cursor or -1)][: request.limit + 1]
    edges = [
        _edge_reply(built, edge, memories[edge.memory_id], held)
        for edge in (built.edges[number] for number in page[: request.limit])
        if (held := span(edge))
    ]
    return schema.Edges(edges=edges, next_cursor=str(page[-2]) if len(page) > request.limit else None)


def _edge_reply(built: Graph, edge: Edge, memory: Memory, span: Span) -> schema.Edge:
    subject, object_ = built.nodes[edge.subject], built.nodes[edge.object]
    return schema.Edge(
        **replies.fact_fields(memory, span, now()) | {"subject": subject.name},
        relation=edge.relation,
        object=object_.name,
        subject_type=subject.type,
        object_type=object_.type,
        subject_id=edge.subject,
        object_id=edge.object,
        memory_id=edge.memory_id,
    )


async def links(service: Service, request: schema.MemoryAt) -> schema.Links:
    """The facts that share an entity with this one, and then those near it in meaning."""
    memories, built = await _graph(service, request.user_id)
    facts = {id: fact for id, each in memories.items() if (fact := believed(each, request.as_of, request.known_at))}
    if request.id not in facts:
        raise NotFound("id", "this user has no such memory, or it did not hold then")
    shared = built.shared(
        request.id, lambda edge: edge.memory_id in facts and facts[edge.memory_id].version == edge.version
    )
    vectors = {id: memories[id].versions[fact.version].passages[0].vector for id, fact in facts.items()}
    languages = (await reference_of(service.node.embedder)).languages
    likeness = likeness_to(vectors[request.id], np.array(list(vectors.values())), languages).clip(0, 1)
    found = [
        schema.Link(memory=facts[id], entity=shared.get(id), similarity=round(similarity, 3))
        for id, similarity in zip(vectors, likeness.tolist(), strict=True)
        if id != request.id and (id in shared or similarity >= LINKED)
    ]
    found = sorted(found, key=lambda link: (not link.entity, -link.similarity))[:MAX_LINKS]
    await add_quotes(service, await service.reader(request.user_id), [link.memory for link in found], memories.values())
    return schema.Links(links=found)


async def reflections(service: Service, request: schema.ReflectionQuery) -> schema.Reflections:
    """Insights, each with the facts that it rests on."""
    reader = await service.reader(request.user_id)
    insights = only(ReflectionRecord, await reader.find([reader.tags.kind("reflection")]))
    cited = await load_memories(reader, {cite.id for insight in insights for cite in insight.cites})
    memories = {id: memory for id, memory in cited.items() if not memory.is_marked(service.caller.sees_sensitive)}
    found = [
        schema.Reflection(
            **vars(insight),
            withdrawn=not still_holds(insight.cites, memories, now(), request.as_of),
            evidence=[replies.version_of(memories[cite.id], cite.version) for cite in insight.cites],
        )
        for insight in insights
        if all(cite.id in memories and cite.version in memories[cite.id].versions for cite in insight.cites)
        and insight.timestamp <= (request.as_of or insight.timestamp)
    ]
    shown = [insight for insight in found if request.withdrawn or not insight.withdrawn]
    await add_quotes(service, reader, [fact for insight in shown for fact in insight.evidence], memories.values())
    return schema.Reflections(reflections=shown, note=None if insights or service.node.settings.llm_model else NO_MODEL)


async def _graph(service: Service, user_id: str) -> tuple[dict[str, Memory], Graph]:
    """The memories that this caller may see, and their graph. Even an entity's name can come from a sensitive fact."""
    memories = await unconcealed(service, user_id)
    versions = (version for memory in memories.values() for version in memory.versions.values())
    languages = (await reference_of(service.node.embedder)).languages
    return memories, Graph.of(sorted(versions, key=lambda version: version.seq), languages)


def _span(memory: Memory, edge: Edge, as_of: datetime | None, closed: bool) -> Span | None:
    spans = reversed(memory.spans) if closed else filter(None, [memory.current(now(), as_of)])
    own = (span for span in spans if span.version.version == edge.version)
    return next((span for span in own if span.valid_from <= (as_of or span.valid_from)), None)
