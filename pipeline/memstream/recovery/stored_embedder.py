"""Which embedder filled a store, as its manifest, a backup or the commands tell, and the settings that load it."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from memstream.errors import Misconfigured, NewerFormat, Unavailable, Unprocessable
from memstream.log.base import Log, addressed
from memstream.log.topics import COMMANDS
from memstream.memory.ids import digest
from memstream.memory.messages import Command
from memstream.memory.wire import Frozen, decode, hashed_owner
from memstream.models.base import ENDPOINT_IDENTITY
from memstream.recovery.markers import REPEAT_SECONDS
from memstream.settings import Settings
from memstream.store.manifest import EmbedderSource, Manifest

_OWNER = digest("embedder")  # it is on no roster


class _Embedded(Frozen):
    """What any command says of its embedder."""

    embedder: str | None = None
    embedder_source: EmbedderSource | None = None


class _Note(Command, _Embedded):
    """A command that writes nothing. It is for an empty store, which reads the commands before it loads an embedder."""


@dataclass(frozen=True)
class StoredEmbedder:
    identity: str
    source: EmbedderSource | None
    earlier: tuple[str, ...] = ()  # the identities of those that the store has been moved from

    @classmethod
    def of(cls, manifest: Manifest) -> "StoredEmbedder":
        source = manifest.embedder_source or EmbedderSource(name=manifest.embedder_name)
        return cls(manifest.embedder, source, manifest.earlier_embedders)

    def fill_in(self, settings: Settings) -> Settings:
        """The settings, with what they leave open taken from here. If they name a model, they describe it whole."""
        if self.identity.startswith(ENDPOINT_IDENTITY) and not (settings.embedder or settings.embedder_base_url):
            raise Misconfigured(
                f"this store's vectors are from the {self.identity}. Text is sent only to an address that you give,"
                " so start with its --embedder-base-url."
            )
        if not (source := self.source):
            return settings
        if settings.embedder:  # the same name gets the same commit, whatever its makers have uploaded since
            is_same = source.name.startswith(f"{settings.embedder}@") and not Path(settings.embedder).is_dir()
            return replace(settings, embedder=source.name) if is_same and not settings.embedder_base_url else settings
        query, passage = settings.embedder_query_prefix, settings.embedder_passage_prefix
        return replace(
            settings,
            embedder=source.name,
            embedder_file=settings.embedder_file or source.file,
            embedder_query_prefix=source.query_prefix if query is None else query,
            embedder_passage_prefix=source.passage_prefix if passage is None else passage,
            embedder_plain=settings.embedder_plain or source.plain,
        )


def source_of(settings: Settings) -> EmbedderSource:
    """`settings` are as `open_embedder` completes them. An endpoint's address and key are never recorded."""
    return EmbedderSource(
        name=settings.embedder or "",
        file=settings.embedder_file,
        query_prefix=settings.embedder_query_prefix,
        passage_prefix=settings.embedder_passage_prefix,
        plain=settings.embedder_plain,
    )


async def embedder_of_commands(log: Log) -> StoredEmbedder | None:
    """The one that was used last. A store that has been re-embedded leaves the commands of several."""
    used: dict[str, datetime] = {}
    notes: list[tuple[datetime, _Embedded]] = []
    async with aclosing(log.read(COMMANDS, *await log.bounds(COMMANDS))) as messages:
        async for message in messages:
            with suppress(Unprocessable, NewerFormat):
                said, time = decode(_Embedded, message.value), message.position.time
                if said.embedder:
                    used[said.embedder] = max(time, used.get(said.embedder, time))
                if said.embedder_source:
                    notes.append((time, said))
    if not used:
        return None
    *earlier, last = sorted(used, key=used.__getitem__)
    sources = {note.embedder: note.embedder_source for _, note in sorted(notes, key=lambda each: each[0])}
    return StoredEmbedder(last, sources.get(last), tuple(earlier))


async def keep_noting(log: Log, manifest: Manifest) -> None:
    """Tells the log how to load the embedder, and repeats that so that retention never removes the last note."""
    fields = {"embedder": manifest.embedder, "embedder_source": manifest.embedder_source}
    note = _Note.model_validate({"id": _OWNER, "actor": "committer", **hashed_owner("", _OWNER), **fields})
    while True:
        try:
            await log.publish([addressed(COMMANDS, note)])
        except Unavailable:
            await asyncio.sleep(1)
        else:
            await asyncio.sleep(REPEAT_SECONDS)
