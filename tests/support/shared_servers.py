"""One Kafka and one Weaviate for all of a run's processes. Whichever needs one first starts it."""

import json
import os
import signal
from contextlib import suppress
from types import SimpleNamespace

from filelock import FileLock


def shared(folder, name, define):
    """Something with the `settings` of the server that `define` describes."""
    state = folder / f"{name}.json"
    with FileLock(folder / f"{name}.lock"):
        if not state.exists():
            server = define(folder / name)
            server.start()
            state.write_text(json.dumps({"pid": server.process.pid, "settings": server.settings}))
    return SimpleNamespace(settings=json.loads(state.read_text())["settings"])


def stop_all(folder):
    for state in folder.glob("*.json"):
        with suppress(ProcessLookupError):
            os.kill(json.loads(state.read_text())["pid"], signal.SIGKILL)
