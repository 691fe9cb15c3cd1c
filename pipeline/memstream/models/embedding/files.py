"""Finding a model's files, in a folder or on the Hugging Face hub."""

import glob
import json
import logging
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import httpx
from google.protobuf.message import DecodeError, Message
from huggingface_hub import model_info, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError
from tokenizers import CompiledTokenizer, Tokenizer

from memstream.errors import Misconfigured

logger = logging.getLogger(__name__)

ONNX_FILE, WEIGHTS_FILE = "onnx/model_quantized.onnx", "model.safetensors"
_LISTING_SECONDS = 10.0


class HubUnreachable(Misconfigured):
    """Neither the cache nor the hub can say whether a model has some file."""


def split_revision(name: str) -> tuple[str, str | None]:
    """A folder, or a hub's model and the revision after its @."""
    model, _, revision = name.partition("@")
    return (name, None) if Path(name).is_dir() else (model, revision or None)


def _at_hand(model: str, file: str, revision: str | None) -> bool:
    if Path(model).is_dir():
        return Path(model, file).is_file()
    with suppress(ValueError):  # it is no name for the hub
        return isinstance(try_to_load_from_cache(model, file, revision=revision), str)
    return False


def locate(model: str, file: str, option: str, revision: str | None = None) -> Path:
    """Returns the local path of a model's file, and downloads it only if it is not cached."""
    if Path(model).is_dir():
        if not Path(model, file).is_file():
            raise Misconfigured(f"{option}: {model} has no {file}")
        return Path(model, file)
    if Path(model).is_absolute():
        raise Misconfigured(f"{option}: there is no folder {model}")
    try:
        if isinstance(cached := try_to_load_from_cache(model, file, revision=revision), str):
            return Path(cached)
        logger.info("asking the hub for %s of %s", file, model)
        path = Path(snapshot_download(model, revision=revision, allow_patterns=glob.escape(file)), file)
        path.stat()  # a snapshot is also returned if the hub lacks the file, or cannot be reached
        return path
    except (OSError, ValueError, httpx.HTTPError) as error:
        raise Misconfigured(
            f"cannot download {file} of {model} from huggingface.co ({type(error).__name__}); check the name, or give"
            f" {option} a folder that holds the model"
        ) from error


def load_tokenizer(model: str, option: str, revision: str | None = None) -> CompiledTokenizer:
    return Tokenizer.from_file(locate(model, "tokenizer.json", option, revision)).compile()


@dataclass(frozen=True)
class ModelFiles:
    """An ONNX or safetensors file, and the files that were published with it.

    From the hub, all are taken at that file's commit. Asking for the latest commit would update the cache, and
    the next start would download different weights from those that filled the store.
    """

    model: str
    file: str
    option: str
    path: Path

    @classmethod
    def find(cls, model: str, file: str, option: str, revision: str | None = None) -> "ModelFiles":
        return cls(model, file, option, locate(model, file, option, revision))

    @classmethod
    def of_embedder(cls, name: str, file: str | None) -> "ModelFiles":
        """Without a file's name: the model's int8 ONNX file if it has one, or else its weights."""
        model, revision = split_revision(name)
        find = partial(cls.find, model, option="--embedder", revision=revision)
        if file:
            return find(file)
        if _at_hand(model, ONNX_FILE, revision) or not _at_hand(model, WEIGHTS_FILE, revision):
            with suppress(Misconfigured):
                return find(ONNX_FILE)
        try:
            weights = find(WEIGHTS_FILE)
        except Misconfigured as error:
            raise Misconfigured(str(error).replace(WEIGHTS_FILE, f"{ONNX_FILE} or {WEIGHTS_FILE}")) from error
        with suppress(HubUnreachable):  # another program may have cached the weights, or the download above failed
            if graph := weights.optional(ONNX_FILE):
                return replace(weights, file=ONNX_FILE, path=graph)
        return weights

    @property
    def name(self) -> str:
        """Finds these very files again, from any working directory and after any upload."""
        return f"{self.model}@{self.commit}" if self.commit else str(Path(self.model).absolute())

    @property
    def are_weights(self) -> bool:
        return self.file.endswith(".safetensors")

    def external_data(self) -> list[Path]:
        """The files that hold the graph's weights, if it does not hold them itself."""
        folder = posixpath.dirname(self.file)
        names = [posixpath.join(folder, self._inside(name)) for name in self._data_names]
        return [locate(self.model, name, self.option, self.commit) for name in names]

    def optional(self, *parts: str) -> Path | None:
        """Returns a file's path, or None if the model lacks it."""
        name = self._inside(*parts)
        is_unknown = self.commit and try_to_load_from_cache(self.model, name, revision=self.commit) is None
        if is_unknown and name in self._published:
            return locate(self.model, name, self.option, self.commit)
        return path if (path := self._root / name).is_file() else None

    @cached_property
    def _data_names(self) -> list[str]:
        # Importing `onnx` takes most of a second, and a graph without this key has no external data.
        if self.are_weights or b"location" not in (content := self.path.read_bytes()):
            return []
        import onnx

        def names(part: Message) -> Iterator[str]:
            if isinstance(part, onnx.TensorProto):
                yield from (entry.value for entry in part.external_data if entry.key == "location")
                return
            for field, value in part.ListFields():
                for inner in () if not field.message_type else value if field.is_repeated else [value]:
                    yield from names(inner)

        try:
            return sorted(set(names(onnx.ModelProto.FromString(content))))
        except DecodeError:  # ONNX Runtime reads its own format too, and says what is wrong with any other file
            return []

    @cached_property
    def _published(self) -> list[str]:
        """The names of the commit's files. They are cached too, since a snapshot does not show that it is complete."""
        listing = self._root.parents[1] / f"memstream-{self.commit}.json"
        with suppress(OSError, ValueError):
            return list(json.loads(listing.read_bytes()))
        try:
            found = model_info(self.model, revision=self.commit, timeout=_LISTING_SECONDS)
        except (OSError, ValueError, httpx.HTTPError) as error:
            if isinstance(error, HfHubHTTPError) and error.response.status_code == 404:
                raise HubUnreachable(f"huggingface.co no longer has the cached version of {self.model}") from error
            raise HubUnreachable(
                f"cannot ask huggingface.co for the files of {self.model} ({type(error).__name__})"
            ) from error
        names = [each.rfilename for each in found.siblings or ()]
        with suppress(OSError):  # the cache may be read-only
            listing.write_text(json.dumps(names))
        return names

    @property
    def _root(self) -> Path:
        """The folder, or the cache's snapshot of one commit."""
        return Path(self.model) if Path(self.model).is_dir() else self.path.parents[len(Path(self.file).parts) - 1]

    @property
    def commit(self) -> str | None:
        return None if Path(self.model).is_dir() else self._root.name

    def _inside(self, *parts: str) -> str:
        name = posixpath.normpath(posixpath.join(*parts))
        if name.startswith(("/", "../")):
            raise Misconfigured(f"{self.option}: {self.model} refers to {name}, which is outside it")
        return name
