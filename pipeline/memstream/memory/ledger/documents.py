"""The versions of a user's blocks or notes. Pure."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

from memstream.memory.ids import digest
from memstream.memory.records import DocumentDraft, DocumentRecord, Draft, Record, only


def document_id(owner: str, kind: str, path: str) -> str:
    return digest(kind, owner, path)


def held(
    documents: Iterable[Sequence[Record]], as_of: datetime | None, known_at: datetime | None
) -> list[DocumentRecord]:
    """Each document's version at the time asked about, sorted by name. A version is valid from when it is written."""
    until = min(filter(None, (as_of, known_at)), default=None)
    written = ([record for record in versions if not until or record.recorded_at <= until] for versions in documents)
    latest = (max(versions, key=lambda record: record.version) for versions in written if versions)
    return sorted((each for each in only(DocumentRecord, latest) if each.op != "delete"), key=lambda each: each.path)


class DocumentSet:
    """A user's blocks or notes, built from the latest version of each, which may be a deletion or a placeholder."""

    def __init__(self, owner: str, kind: Literal["block", "note"], latest: Iterable[Record]) -> None:
        self._owner, self._kind = owner, kind
        self._heads = {record.id: record for record in latest}
        self.current = {record.path: record for record in held(([r] for r in self._heads.values()), None, None)}

    def put(self, path: str, text: str | None, at: datetime, **fields: Any) -> Draft:
        """The draft of a document's next version: a deletion if `text` is None."""
        id = document_id(self._owner, self._kind, path)
        version = self._heads[id].version + 1 if id in self._heads else 1
        op: Any = "delete" if text is None else "update" if path in self.current else "add"
        return DocumentDraft(
            kind=self._kind,
            id=id,
            version=version,
            op=op,
            actor="api",
            path=path,
            text=text or "",
            timestamp=at,
            **fields,
        )
