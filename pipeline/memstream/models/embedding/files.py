"""Finding a model's files, in a folder or on the Hugging Face hub."""

import logging
import mmap
import posixpath
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tokenizers import CompiledTokenizer, Tokenizer

from memstream.errors import Misconfigured

logger = logging.getLogger(__name__)

# How protobuf writes an entry of `TensorProto.external_data` whose key is "location", up to the value's length.
_EXTERNAL_DATA_TAG = 0x6A
_LOCATION_KEY = b"\x0a\x08location\x12"


class HubUnreachable(Misconfigured):
    """Neither the cache nor the hub can say whether a model has some file."""


def locate(model: str, file: str, option: str, revision: str | None = None) -> Path:
    """Returns the local path of a model's file, and downloads it only if it is not cached."""
    if Path(model).is_dir():
        if not Path(model, file).is_file():
            raise Misconfigured(f"{option}: {model} has no {file}")
        return Path(model, file)
    try:
        with suppress(LocalEntryNotFoundError):
            return Path(hf_hub_download(model, file, revision=revision, local_files_only=True))
        logger.info("downloading %s of %s", file, model)
        return Path(hf_hub_download(model, file, revision=revision))
    except (OSError, ValueError, httpx.HTTPError) as error:
        raise Misconfigured(
            f"cannot download {file} of {model} from huggingface.co ({type(error).__name__}); check the name, or give"
            f" {option} a folder that holds the model"
        ) from error


def load_tokenizer(model: str, option: str) -> CompiledTokenizer:
    return Tokenizer.from_file(locate(model, "tokenizer.json", option)).compile()


@dataclass(frozen=True)
class ModelFiles:
    """An ONNX file, and the files that were published with it.

    From the hub, all are taken at the ONNX file's commit. Asking for the latest commit would update the cache, and
    the next start would download different weights from those that filled the store.
    """

    model: str
    file: str
    option: str
    graph: Path

    @classmethod
    def find(cls, model: str, file: str, option: str) -> "ModelFiles":
        return cls(model, file, option, locate(model, file, option))

    def external_data(self) -> list[Path]:
        """The files that hold the graph's weights, if it does not hold them itself."""
        folder = posixpath.dirname(self.file)
        names = [posixpath.join(folder, self._inside(name)) for name in _external_locations(self.graph)]
        return [locate(self.model, name, self.option, self._commit) for name in names]

    def optional(self, *parts: str) -> Path | None:
        """Returns a file's path, or None if the model lacks it. That is cached too, so the hub is asked only once."""
        name = self._inside(*parts)
        if not (commit := self._commit):
            return path if (path := self._root / name).is_file() else None
        if (cached := try_to_load_from_cache(self.model, name, revision=commit)) is not None:
            return Path(cached) if isinstance(cached, str) else None
        if self._on_hub(name):
            return locate(self.model, name, self.option, commit)
        if not self._on_hub(self.file):  # the whole commit is missing, which says nothing about this file
            raise HubUnreachable(f"huggingface.co no longer has the cached version of {self.model}")
        # The hub's client writes this marker only for a 404 with the hub's own headers, which mirrors leave out.
        marker = self._root.parents[1] / ".no_exist" / commit / name
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        return None

    @property
    def _root(self) -> Path:
        """The folder, or the cache's snapshot of one commit."""
        return Path(self.model) if Path(self.model).is_dir() else self.graph.parents[len(Path(self.file).parts) - 1]

    @property
    def _commit(self) -> str | None:
        return None if Path(self.model).is_dir() else self._root.name

    def _inside(self, *parts: str) -> str:
        name = posixpath.normpath(posixpath.join(*parts))
        if name.startswith(("/", "../")):
            raise Misconfigured(f"{self.option}: {self.model} refers to {name}, which is outside it")
        return name

    def _on_hub(self, name: str) -> bool:
        """True if the hub has the file. It asks once, because a download's retries would delay an offline start."""
        try:
            get_hf_file_metadata(hf_hub_url(self.model, name, revision=self._commit))
        except (OSError, httpx.HTTPError) as error:
            if isinstance(error, HfHubHTTPError) and error.response.status_code == 404:
                return False
            raise HubUnreachable(
                f"cannot ask huggingface.co for {name} of {self.model} ({type(error).__name__})"
            ) from error
        return True


def _external_locations(graph: Path) -> list[str]:
    """Returns the graph's external data files, by a byte search: parsing needs `onnx` and a copy in memory."""
    if not graph.stat().st_size:
        return []
    found = set()
    with graph.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = 0
        while (at := data.find(_LOCATION_KEY, at + 1)) >= 0:
            start = at + len(_LOCATION_KEY) + 1
            length = data[start - 1]
            if length >= 0x80:  # a length of two bytes
                start, length = start + 1, length - 0x80 + (data[start] << 7)
            entry_length_bytes = 1 if start + length - at < 0x80 else 2
            if data[at - entry_length_bytes - 1] == _EXTERNAL_DATA_TAG:
                found.add(data[start : start + length].decode(errors="replace"))
    return sorted(found)
