"""The .zip that ChatGPT and Claude let a user download. Nothing is unpacked to disk."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from memstream.imports.base import Unreadable

MAGIC = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 16 * 1024**3

_CONVERSATIONS = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")  # a large export is split into numbered files


def conversation_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = [member for member in archive.infolist() if _CONVERSATIONS.search(member.filename)]
    if not members:
        raise Unreadable("the archive holds no conversations.json; unpack it, or save a spreadsheet as CSV")
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("the archive has a password; unpack it and send conversations.json")
    if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"the archive unpacks to {size:,} bytes, over the limit of {MAX_UNPACKED_BYTES:,}")
    return sorted(members, key=lambda member: member.filename)


@contextmanager
def naming_damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError) as error:
        raise Unreadable(f"the archive cannot be read ({error}); download it again, or unpack it") from None
