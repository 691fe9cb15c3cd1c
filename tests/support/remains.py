"""Looking for what should be gone, underneath the service."""

import base64
import re

from memstream.memory.wire import encode


def on_disk(folder, word):
    """The files that hold it, in any case, also inside the base64 of a dead letter."""
    needles = [word.lower().encode()]
    needles += [base64.b64encode(b" " * shift + word.encode())[4:-4].lower() for shift in range(3) if len(word) > 8]
    pattern = re.compile(b"|".join(map(re.escape, needles)))
    return sorted(file.name for file in folder.iterdir() if pattern.search(file.read_bytes().lower()))


def _comparable(record):
    """A replay never stores what has been scrubbed from the log, so its erasures find less to count."""
    if record.kind != "tombstone":
        return record
    return record.model_copy(update={"erasure": record.erasure.model_copy(update={"removed": None})})


async def stored(store):
    """Every record of every user, whether or not a reader would show it. Usage is no user's."""
    records = [_comparable(record) async for page in store.scan() for record in page if record.kind != "usage"]
    return sorted(records, key=lambda record: (record.owner, record.seq, record.replaced_at))


async def in_store(store, word):
    return [record.kind for record in await stored(store) if word.lower().encode() in encode(record).lower()]
