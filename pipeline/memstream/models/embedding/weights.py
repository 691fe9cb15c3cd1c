"""A model's published safetensors file, and the ONNX graph that is built from it and cached."""

import hashlib
import json
import logging
import math
import re
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants
from numpy.typing import NDArray

from memstream.errors import Misconfigured
from memstream.models.embedding.files import ModelFiles, locate

logger = logging.getLogger(__name__)

_GRAPH_VERSION = 3  # raise it when `encoders.py` builds other graphs, or cached ones stay in use
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_VOCABULARIES = ("embeddings.word_embeddings.weight", "embeddings.tok_embeddings.weight")


class Weights:
    """The file is mapped, not read. The vocabulary is most of a multilingual model, and it stays out of the graph:
    only the rows that texts use take memory, once for all sessions and processes."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._config = locate(files.model, "config.json", files.option, files.commit).read_bytes()
        try:
            self._tensors = _mapped(files.path)
            self._vocabulary = self._tensors[next(filter(self._tensors.__contains__, _VOCABULARIES), _VOCABULARIES[0])]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._unusable(error) from None
        self.digest = _sha256(files.path)[:16]

    def inputs(self, ids: list[int], kept: int) -> dict[str, NDArray[Any]]:
        """What the graph takes to make vectors for the first `kept` tokens of a text."""
        return {
            "inputs_embeds": _floats(self._vocabulary[ids])[None],
            "position_ids": np.arange(len(ids))[None],
            "kept_tokens": np.array([kept]),
        }

    @cached_property
    def graph(self) -> bytes:
        path = _cache(f"{self.digest} {_GRAPH_VERSION} {self._config!r}", "onnx")
        if graph := _read(path):
            return graph
        from memstream.models.embedding.encoders import build  # importing `onnx` takes most of a second

        logger.info("building an ONNX graph from %s of %s", self._files.file, self._files.model)
        try:
            graph = build(json.loads(self._config), lambda name: _floats(self._tensors[name]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._unusable(error) from None
        _write(path, graph)
        return graph

    def _unusable(self, error: Exception) -> Misconfigured:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        return Misconfigured(
            f"{self._files.option}: cannot load {self._files.file} of {self._files.model}: {problem}. Only BERT,"
            " XLM-RoBERTa and ModernBERT load from safetensors; for others, give --embedder-file an ONNX file."
        )


def _mapped(path: Path) -> dict[str, NDArray[Any]]:
    """The file holds the length of a JSON header, that header, and the tensors' bytes. The safetensors library
    cannot give NumPy a bfloat16 tensor without copying it whole."""
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    if start > len(content):
        raise ValueError("it is not a safetensors file")
    tensors = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if dtype := _TYPES.get(entry.get("dtype")):
            flat = np.frombuffer(content, dtype, math.prod(entry["shape"]), start + entry["data_offsets"][0])
            # A model that was saved with a head has its encoder under one of these names.
            tensors[re.sub(r"^(bert|roberta|model)\.", "", name)] = flat.reshape(entry["shape"])
    return tensors


def _floats(tensor: NDArray[Any]) -> NDArray[np.float32]:
    if tensor.dtype.kind == "u":  # a bfloat16 is the upper half of a float32
        return (tensor.astype(np.uint32) << 16).view(np.float32)
    return tensor.astype(np.float32)


def _sha256(path: Path) -> str:
    """The hub's cache names a large file after this digest. Any other file is hashed again only if it changes."""
    real = path.resolve()
    if real.parent.name == "blobs" and re.fullmatch(r"[0-9a-f]{64}", real.name):
        return real.name
    status = real.stat()
    noted = _cache(f"{real} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", "sha256")
    if known := _read(noted):
        return known.decode()
    with real.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()
    _write(noted, digest.encode())
    return digest


def _cache(key: str, extension: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "memstream", f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.{extension}")


def _read(path: Path) -> bytes | None:
    """An entry ends with its checksum, so one that a crash or a copy has cut short is made again."""
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    return entry[:-32] if hashlib.sha256(entry[:-32]).digest() == entry[-32:] else None


def _write(path: Path, content: bytes) -> None:
    """Processes that race each put a whole entry in place. With a read-only cache, each start does the work again."""
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content + hashlib.sha256(content).digest())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
