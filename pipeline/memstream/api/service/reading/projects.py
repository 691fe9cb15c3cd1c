"""Listing a user's projects."""

from functools import partial

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.memory.ledger.episodes import Episode
from memstream.models.embedding.reference import Reference, reference_of
from memstream.retrieval.cache.working_set import WorkingSet
from memstream.retrieval.projects import Project, projects
from memstream.retrieval.view import Filters, View


async def list_projects(service: Service, request: schema.ProjectQuery) -> schema.Projects:
    """The user's ongoing subjects, each with its goal, decisions, latest plan and next step."""
    owner, reference = await service.readable(request.user_id), await reference_of(service.node.embedder)
    filters = Filters(
        now(),
        agent_id=request.agent_id,
        as_of=request.as_of,
        known_at=request.known_at,
        sensitive=service.caller.sees_sensitive,
    )
    return await service.searcher.read(owner, filters.sensitive, partial(_page, request, filters, reference))


def _page(request: schema.ProjectQuery, filters: Filters, reference: Reference, memory: WorkingSet) -> schema.Projects:
    found, start = projects(View(memory, filters), reference), int(request.cursor or 0)
    end = start + request.limit
    return schema.Projects(
        projects=[_project(each, request.include_episodes) for each in found[start:end]],
        next_cursor=str(end) if end < len(found) else None,
    )


def _project(project: Project, with_episodes: bool) -> schema.Project:
    lists = project.state._asdict() | {"episodes": project.episodes if with_episodes else []}
    return schema.Project(
        id=project.id,
        title=project.title,
        sessions=[id for id in project.sessions if id is not None],
        started_at=project.started_at,
        last_active_at=project.last_active_at,
        **{name: list(map(_episode, own)) for name, own in lists.items()},
    )


def _episode(episode: Episode) -> schema.Episode:
    return schema.Episode(**episode._asdict(), by_model=episode.by_model)
