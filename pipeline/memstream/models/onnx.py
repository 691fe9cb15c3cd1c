"""A sentence encoder run locally by ONNX Runtime, with mean pooling."""

import asyncio
import hashlib
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tokenizers import Tokenizer, Truncation

from memstream.errors import Misconfigured
from memstream.memory.records import Vector
from memstream.models.base import unit

MAX_TOKENS = 256
_TEXTS_PER_TASK = 8  # a long turn gives up its thread this often, so that other users' turns get through

logger = logging.getLogger(__name__)


class OnnxEmbedder:
    def __init__(self, model: str, file: str) -> None:
        weights = _locate(model, file)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [found.name for found in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(_locate(model, "tokenizer.json")).compile()
        with weights.open("rb") as opened:  # by content, so that the same file from the hub and a folder agree
            self.identity = f"ONNX model {hashlib.file_digest(opened, 'sha256').hexdigest()[:16]}"
        self._ingest_threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), thread_name_prefix="embed")
        self._query_threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), thread_name_prefix="embed-query")

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for first in range(0, len(texts), _TEXTS_PER_TASK):
            vectors += await self._run(self._ingest_threads, texts[first : first + _TEXTS_PER_TASK])
        return vectors

    async def embed_query(self, text: str) -> Vector:
        return (await self._run(self._query_threads, [text]))[0]

    async def _run(self, threads: ThreadPoolExecutor, texts: Sequence[str]) -> list[Vector]:
        return await asyncio.get_running_loop().run_in_executor(threads, lambda: [self._vector(t) for t in texts])

    def _vector(self, text: str) -> Vector:
        """One text at a time: int8 scales are shared across a batch, so a vector would depend on its neighbours."""
        encoding = self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS))
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (output,) = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return unit(output.mean(axis=0) if output.ndim == 2 else output)


def _locate(model: str, file: str) -> Path:
    """The hub is asked only for a file that is not yet cached."""
    if Path(model).is_dir():
        if not Path(model, file).is_file():
            raise Misconfigured(f"{model} has no {file}; --embedder-file names the ONNX file")
        return Path(model, file)
    try:
        with suppress(LocalEntryNotFoundError):
            return Path(hf_hub_download(model, file, local_files_only=True))
        logger.info("downloading %s of %s", file, model)
        return Path(hf_hub_download(model, file))
    except (OSError, ValueError, httpx.HTTPError) as error:
        raise Misconfigured(
            f"cannot download {file} of {model} from huggingface.co ({type(error).__name__}); check --embedder and"
            " --embedder-file, or give --embedder a folder that holds the model"
        ) from error
