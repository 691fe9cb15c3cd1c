"""The commands of Anthropic's memory tool. A path is only the name of a record: no file system is involved.

A folder exists while a note is under it. An error is returned as a result, since the model has to correct it.
"""

import re
from collections.abc import Callable
from functools import partial

from memstream.api import schema
from memstream.api.schema import NoteCommand
from memstream.api.service.agents import documents
from memstream.api.service.base import Service, now
from memstream.memory.ledger.documents import DocumentSet
from memstream.memory.records import Draft
from memstream.text.redaction import redact

ROOT = "/memories"
MAX_NOTES = 1000
MAX_NOTE_CHARS = 100_000
MAX_PATH_CHARS = 512
MAX_MOVED = 500  # notes, by one command
MAX_MOVED_CHARS = 2_000_000


class _ToolError(Exception):
    pass


async def run_command(service: Service, request: NoteCommand) -> schema.ToolResult:
    """Run a command of Anthropic's memory tool on the user's notes. All but `view` need `write`."""
    try:
        if request.command == "view":
            notes = await documents.listing(service, request, "note")
            return schema.ToolResult(content=_view({note.path: note.text for note in notes}, request))
        if request.as_of or request.known_at:
            raise _ToolError("Only `view` can be asked about the past.")
        path = _path(request.old_path if request.command == "rename" else request.path)
        edit, done = _CHANGES[request.command]
        service.caller.require("write")
        one_note = request.command in ("str_replace", "insert")
        await documents.change(
            service, request.user_id, "note", [path] if one_note else None, partial(edit, path, request)
        )
    except _ToolError as error:
        return schema.ToolResult(content=f"Error: {error}", is_error=True)
    return schema.ToolResult(content=done.format(path=path, to=request.new_path))


async def list_notes(service: Service, request: schema.UserAt) -> schema.Notes:
    """The user's notes."""
    return schema.Notes(notes=map(documents.reply, await documents.listing(service, request, "note")))


async def note_history(service: Service, request: schema.OneNote) -> schema.Documents:
    """A note's versions, oldest first."""
    versions = await documents.versions(service, request.user_id, "note", request.path)
    return schema.Documents(versions=map(documents.reply, versions))


async def erase_note(service: Service, request: schema.OneNote) -> schema.Erased:
    """Remove a note and its history, for good."""
    return await documents.erase(service, request.user_id, "note", request.path)


def _path(given: str | None) -> str:
    parts = [part for part in (given or "").split("/") if part not in ("", ".")]
    climbs = any(part.lower().replace("%2e", ".") == ".." for part in parts)
    if not given or given[0] != "/" or parts[:1] != [ROOT[1:]] or climbs or re.search(r"[\\\x00-\x1f]|%2[fF]", given):
        raise _ToolError(f"A path must be given, and lie under {ROOT}.")
    if len(given) > MAX_PATH_CHARS:
        raise _ToolError(f"A path can have {MAX_PATH_CHARS} characters.")
    return "/" + "/".join(parts)


def _view(notes: dict[str, str], request: NoteCommand) -> str:
    path = _path(request.path)
    if path in notes:
        lines = notes[path].removesuffix("\n").split("\n")
        first, last = request.view_range or (1, -1)
        if not 1 <= first <= len(lines) or (last != -1 and last < first):
            raise _ToolError(f"view_range must lie within lines 1 to {len(lines)}.")
        shown = enumerate(lines[first - 1 : None if last == -1 else last], start=first)
        return "\n".join([f"{path}, with line numbers:", *(f"{number:6}\t{line}" for number, line in shown)])
    under = {name: text for name, text in notes.items() if name.startswith(f"{path}/")}
    if not under and path != ROOT:
        raise _ToolError(f"{path} does not exist.")
    return "\n".join(
        [f"{path} holds {len(under)} files, with these sizes:", *(f"{len(t)}\t{n}" for n, t in under.items())]
    )


def _create(path: str, request: NoteCommand, stored: DocumentSet) -> list[Draft]:
    if request.file_text is None:
        raise _ToolError("`create` needs file_text.")
    if path not in stored.current:
        _check_free(path, stored)
        if len(stored.current) >= MAX_NOTES:
            raise _ToolError(f"There can be {MAX_NOTES:,} files. Delete one first.")
    return _write(path, request.file_text, stored)


def _replace(path: str, request: NoteCommand, stored: DocumentSet) -> list[Draft]:
    text = _text(path, stored)
    if not request.old_str or request.old_str not in text:
        raise _ToolError(f"Nothing was replaced: old_str is not in {path}, exactly as given.")
    if (again := text.find(request.old_str, (first := text.find(request.old_str)) + 1)) >= 0:
        lines = " and ".join(str(text.count("\n", 0, at) + 1) for at in (first, again))
        raise _ToolError(f"Nothing was replaced: old_str occurs more than once, as on lines {lines}. Make it unique.")
    return _write(path, text.replace(request.old_str, request.new_str or ""), stored)


def _insert(path: str, request: NoteCommand, stored: DocumentSet) -> list[Draft]:
    text = _text(path, stored)
    lines = text.removesuffix("\n").split("\n") if text else []
    if request.insert_text is None or request.insert_line is None or not 0 <= request.insert_line <= len(lines):
        raise _ToolError(f"`insert` needs insert_text, and an insert_line from 0 to {len(lines)}.")
    lines.insert(request.insert_line, request.insert_text.removesuffix("\n"))
    return _write(path, "\n".join(lines) + "\n", stored)


def _delete(path: str, _: NoteCommand, stored: DocumentSet) -> list[Draft]:
    return [stored.put(name, None, now()) for name in _at_or_under(path, stored, MAX_NOTES)]


def _rename(path: str, request: NoteCommand, stored: DocumentSet) -> list[Draft]:
    target, names = _path(request.new_path), _at_or_under(path, stored, MAX_MOVED)
    if target in stored.current or target.startswith(f"{path}/"):
        raise _ToolError(f"{target} already exists, or lies inside {path}.")
    _check_free(target, stored)
    if sum(len(stored.current[name].text) for name in names) > MAX_MOVED_CHARS:
        raise _ToolError(f"One command can move {MAX_MOVED_CHARS:,} characters.")
    moved = (
        stored.put(_path(target + name[len(path) :]), stored.current[name].text, now(), reason="renamed")
        for name in names
    )
    return [*moved, *(stored.put(name, None, now(), reason="renamed") for name in names)]


def _write(path: str, text: str, stored: DocumentSet) -> list[Draft]:
    if len(text) > MAX_NOTE_CHARS:
        raise _ToolError(f"That makes {len(text):,} characters, and a file can have {MAX_NOTE_CHARS:,}.")
    return [stored.put(path, redact(text), now())]  # redacted again: an edit can complete a secret


def _text(path: str, stored: DocumentSet) -> str:
    if path not in stored.current:
        raise _ToolError(f"{path} does not exist, or is not a file.")
    return stored.current[path].text


def _at_or_under(path: str, stored: DocumentSet, limit: int) -> list[str]:
    names = [name for name in stored.current if f"{name}/".startswith(f"{path}/")]
    if path == ROOT or not names:
        raise _ToolError(f"{ROOT} itself cannot be moved or deleted." if path == ROOT else f"{path} does not exist.")
    if len(names) > limit:
        raise _ToolError(f"One command can take {limit:,} files.")
    return names


def _check_free(path: str, stored: DocumentSet) -> None:
    if path == ROOT or any(name.startswith(f"{path}/") for name in stored.current):
        raise _ToolError(f"{path} is a directory.")
    if file := next((name for name in stored.current if path.startswith(f"{name}/")), None):
        raise _ToolError(f"{file} is a file, not a directory.")


_CHANGES: dict[str, tuple[Callable[[str, NoteCommand, DocumentSet], list[Draft]], str]] = {
    "create": (_create, "Wrote {path}."),
    "str_replace": (_replace, "Edited {path}."),
    "insert": (_insert, "Edited {path}."),
    "delete": (_delete, "Deleted {path}."),
    "rename": (_rename, "Renamed {path} to {to}."),
}
