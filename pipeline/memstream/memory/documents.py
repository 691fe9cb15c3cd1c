"""The versions of a user's blocks or notes. Pure."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

from memstream.memory.ids import digest
from memstream.memory.records import Draft, Record


def document_id(owner: str, kind: str, path: str) -> str:
    return digest(kind, owner, path)


def held(documents: Iterable[Sequence[Record]], as_of: datetime | None, known_at: datetime | None) -> list[Record]:
    """Of each one's versions, that of the time asked about, by name. One is true from when it is written."""
    until = min(filter(None, (as_of, known_at)), default=None)
    written = ([record for record in versions if not until or record.recorded_at <= until] for versions in documents)
    latest = (max(versions, key=lambda record: record.version) for versions in written if versions)
    return sorted((record for record in latest if record.path and record.op != "delete"), key=lambda r: str(r.path))


class DocumentSet:
    """Given the latest version of each, which may be a deletion or an erased one."""

    def __init__(self, owner: str, kind: Literal["block", "note"], latest: Iterable[Record]) -> None:
        self._owner, self._kind = owner, kind
        self._heads = {record.id: record for record in latest}
        self.current = {str(record.path): record for record in held(([r] for r in self._heads.values()), None, None)}

    def put(self, path: str, text: str | None, at: datetime, **fields: Any) -> Draft:
        """The next version. With no text it is a deletion."""
        id = document_id(self._owner, self._kind, path)
        version = self._heads[id].version + 1 if id in self._heads else 1
        op: Any = "delete" if text is None else "update" if path in self.current else "add"
        return Draft(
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
