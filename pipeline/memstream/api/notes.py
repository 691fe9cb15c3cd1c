"""The commands of Anthropic's memory tool. A path is only a name in the ledger: no file system is involved.

A folder exists while a note is under it. A mistake is a result, since it is the model that has to mend it.
"""

import re
from collections.abc import Callable
from functools import partial

from memstream.api import documents, replies, requests
from memstream.api.desk import Desk, now
from memstream.api.requests import NoteCommand
from memstream.memory.documents import Shelf
from memstream.memory.records import Draft
from memstream.text.redaction import redact

ROOT = "/memories"
MAX_NOTES = 1000
MAX_NOTE_CHARS = 100_000
MAX_PATH_CHARS = 512
MAX_MOVED = 500  # notes, by one command
MAX_MOVED_CHARS = 2_000_000


class _Mistake(Exception):
    pass


async def run_command(desk: Desk, request: NoteCommand) -> replies.ToolResult:
    try:
        if request.command == "view":
            notes = await documents.listing(desk, request, "note")
            return replies.ToolResult(content=_view({str(note.path): note.text for note in notes}, request))
        if request.as_of or request.known_at:
            raise _Mistake("Only `view` can be asked about the past.")
        path = _path(request.old_path if request.command == "rename" else request.path)
        edit, done = _CHANGES[request.command]
        one_note = request.command in ("str_replace", "insert")
        await documents.change(
            desk, request.user_id, "note", [path] if one_note else None, partial(edit, path, request)
        )
    except _Mistake as mistake:
        return replies.ToolResult(content=f"Error: {mistake}", is_error=True)
    return replies.ToolResult(content=done.format(path=path, to=request.new_path))


async def list_notes(desk: Desk, request: requests.UserAt) -> replies.Notes:
    return replies.Notes(notes=map(documents.reply, await documents.listing(desk, request, "note")))


async def note_history(desk: Desk, request: requests.OneNote) -> replies.Documents:
    versions = await documents.versions(desk, request.user_id, "note", request.path)
    return replies.Documents(versions=map(documents.reply, versions))


async def erase_note(desk: Desk, request: requests.OneNote) -> replies.Erased:
    return await documents.erase(desk, request.user_id, "note", request.path)


def _path(given: str | None) -> str:
    parts = [part for part in (given or "").split("/") if part not in ("", ".")]
    climbs = any(part.lower().replace("%2e", ".") == ".." for part in parts)
    if not given or given[0] != "/" or parts[:1] != [ROOT[1:]] or climbs or re.search(r"[\\\x00-\x1f]|%2[fF]", given):
        raise _Mistake(f"A path must be given, and lie under {ROOT}.")
    if len(given) > MAX_PATH_CHARS:
        raise _Mistake(f"A path can have {MAX_PATH_CHARS} characters.")
    return "/" + "/".join(parts)


def _view(notes: dict[str, str], request: NoteCommand) -> str:
    path = _path(request.path)
    if path in notes:
        lines = notes[path].removesuffix("\n").split("\n")
        first, last = request.view_range or (1, -1)
        if not 1 <= first <= len(lines) or (last != -1 and last < first):
            raise _Mistake(f"view_range must lie within lines 1 to {len(lines)}.")
        shown = enumerate(lines[first - 1 : None if last == -1 else last], start=first)
        return "\n".join([f"{path}, with line numbers:", *(f"{number:6}\t{line}" for number, line in shown)])
    under = {name: text for name, text in notes.items() if name.startswith(f"{path}/")}
    if not under and path != ROOT:
        raise _Mistake(f"{path} does not exist.")
    return "\n".join(
        [f"{path} holds {len(under)} files, with these sizes:", *(f"{len(t)}\t{n}" for n, t in under.items())]
    )


def _create(path: str, request: NoteCommand, shelf: Shelf) -> list[Draft]:
    if request.file_text is None:
        raise _Mistake("`create` needs file_text.")
    if path not in shelf.current:
        _check_free(path, shelf)
        if len(shelf.current) >= MAX_NOTES:
            raise _Mistake(f"There can be {MAX_NOTES:,} files. Delete one first.")
    return _write(path, request.file_text, shelf)


def _replace(path: str, request: NoteCommand, shelf: Shelf) -> list[Draft]:
    text = _text(path, shelf)
    if not request.old_str or request.old_str not in text:
        raise _Mistake(f"Nothing was replaced: old_str is not in {path}, exactly as given.")
    if (again := text.find(request.old_str, (first := text.find(request.old_str)) + 1)) >= 0:
        lines = " and ".join(str(text.count("\n", 0, at) + 1) for at in (first, again))
        raise _Mistake(f"Nothing was replaced: old_str occurs more than once, as on lines {lines}. Make it unique.")
    return _write(path, text.replace(request.old_str, request.new_str or ""), shelf)


def _insert(path: str, request: NoteCommand, shelf: Shelf) -> list[Draft]:
    text = _text(path, shelf)
    lines = text.removesuffix("\n").split("\n") if text else []
    if request.insert_text is None or request.insert_line is None or not 0 <= request.insert_line <= len(lines):
        raise _Mistake(f"`insert` needs insert_text, and an insert_line from 0 to {len(lines)}.")
    lines.insert(request.insert_line, request.insert_text.removesuffix("\n"))
    return _write(path, "\n".join(lines) + "\n", shelf)


def _delete(path: str, _: NoteCommand, shelf: Shelf) -> list[Draft]:
    return [shelf.put(name, None, now()) for name in _at_or_under(path, shelf, MAX_NOTES)]


def _rename(path: str, request: NoteCommand, shelf: Shelf) -> list[Draft]:
    target, names = _path(request.new_path), _at_or_under(path, shelf, MAX_MOVED)
    if target in shelf.current or target.startswith(f"{path}/"):
        raise _Mistake(f"{target} already exists, or lies inside {path}.")
    _check_free(target, shelf)
    if sum(len(shelf.current[name].text) for name in names) > MAX_MOVED_CHARS:
        raise _Mistake(f"One command can move {MAX_MOVED_CHARS:,} characters.")
    moved = (
        shelf.put(_path(target + name[len(path) :]), shelf.current[name].text, now(), reason="renamed")
        for name in names
    )
    return [*moved, *(shelf.put(name, None, now(), reason="renamed") for name in names)]


def _write(path: str, text: str, shelf: Shelf) -> list[Draft]:
    if len(text) > MAX_NOTE_CHARS:
        raise _Mistake(f"That makes {len(text):,} characters, and a file can have {MAX_NOTE_CHARS:,}.")
    return [shelf.put(path, redact(text), now())]  # again: an edit can complete a secret


def _text(path: str, shelf: Shelf) -> str:
    if path not in shelf.current:
        raise _Mistake(f"{path} does not exist, or is not a file.")
    return shelf.current[path].text


def _at_or_under(path: str, shelf: Shelf, limit: int) -> list[str]:
    names = [name for name in shelf.current if f"{name}/".startswith(f"{path}/")]
    if path == ROOT or not names:
        raise _Mistake(f"{ROOT} itself cannot be moved or deleted." if path == ROOT else f"{path} does not exist.")
    if len(names) > limit:
        raise _Mistake(f"One command can take {limit:,} files.")
    return names


def _check_free(path: str, shelf: Shelf) -> None:
    if path == ROOT or any(name.startswith(f"{path}/") for name in shelf.current):
        raise _Mistake(f"{path} is a directory.")
    if file := next((name for name in shelf.current if path.startswith(f"{name}/")), None):
        raise _Mistake(f"{file} is a file, not a directory.")


_CHANGES: dict[str, tuple[Callable[[str, NoteCommand, Shelf], list[Draft]], str]] = {
    "create": (_create, "Wrote {path}."),
    "str_replace": (_replace, "Edited {path}."),
    "insert": (_insert, "Edited {path}."),
    "delete": (_delete, "Deleted {path}."),
    "rename": (_rename, "Renamed {path} to {to}."),
}
