"""Encoders run locally by ONNX Runtime: a sentence embedder with mean pooling, and a cross-encoder."""

import asyncio
import hashlib
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from tokenizers import Truncation

from memstream.memory.records import Vector
from memstream.models.base import unit
from memstream.models.files import load_tokenizer, locate

MAX_TOKENS = 256
THREADS = min(os.cpu_count() or 1, 8)
_INGEST_NICENESS = 10
_SHORT_QUERY_CHARS = 200


class _Encoder:
    def __init__(self, model: str, file: str, option: str, threads: int = 1) -> None:
        self.weights = locate(model, file, option)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or helpers keep a core busy between runs
        self._session = onnxruntime.InferenceSession(self.weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [found.name for found in self._session.get_inputs()]
        self._tokenizer = load_tokenizer(model, option)
        self._truncation = Truncation(MAX_TOKENS)

    def __call__(self, text: str | tuple[str, str]) -> Vector:
        """One text at a time: int8 scales are shared across a batch, so an output would depend on its neighbours."""
        encoding = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        inputs = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        output: Vector = self._session.run(None, {name: np.array([inputs[name]], np.int64) for name in self._inputs})[
            0
        ][0]
        return output

    def reads_whole(self, text: str) -> bool:
        if len(text.encode()) <= MAX_TOKENS - 2:  # no token is shorter than a byte
            return True
        return len(self._tokenizer.encode(text, padding=None, truncation=None)) <= MAX_TOKENS

    def vector(self, text: str) -> Vector:
        output = self(text)
        return unit(output.sum(axis=0) if output.ndim == 2 else output)


def _yield_to_searches() -> None:
    if sys.platform == "linux":  # elsewhere a priority belongs to the whole process
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), min(os.nice(0) + _INGEST_NICENESS, 19))


class OnnxEmbedder:
    def __init__(self, model: str, file: str) -> None:
        self._encoder = _Encoder(model, file, "--embedder")
        # Ingestion wants throughput, so each text gets one core. A query wants latency, so it gets two.
        self._query_encoder = _Encoder(model, file, "--embedder", min(THREADS, 2))
        with self._encoder.weights.open("rb") as opened:  # by content, so that a file from the hub and a folder agree
            self.identity = f"ONNX model {hashlib.file_digest(opened, 'sha256').hexdigest()[:16]}"
        self._ingest_threads = ThreadPoolExecutor(THREADS, "embed", _yield_to_searches)
        self._query_threads = ThreadPoolExecutor(THREADS, "embed-query")
        self._queries = 0

    def reads_whole(self, text: str) -> bool:
        return self._encoder.reads_whole(text)

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """On every core, but a few texts at a time, so that one long turn lets other users' turns through."""
        loop, vectors = asyncio.get_running_loop(), list[Vector]()
        while chunk := texts[len(vectors) : len(vectors) + 8 * THREADS]:
            vectors += await asyncio.gather(
                *(loop.run_in_executor(self._ingest_threads, self._encoder.vector, t) for t in chunk)
            )
        return vectors

    async def embed_query(self, text: str) -> Vector:
        """A short query that is alone runs on the caller's thread, since two hand-overs would add a quarter to it."""
        self._queries += 1
        try:
            await asyncio.sleep(0)  # lets any others that have arrived be counted
            if self._queries == 1 and len(text) <= _SHORT_QUERY_CHARS:
                return self._query_encoder.vector(text)
            return await asyncio.get_running_loop().run_in_executor(self._query_threads, self._encoder.vector, text)
        finally:
            self._queries -= 1


class OnnxReranker:
    def __init__(self, model: str, file: str) -> None:
        self._encoder = _Encoder(model, file, "--reranker")
        self._threads = ThreadPoolExecutor(THREADS, "rerank")

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        loop = asyncio.get_running_loop()
        outputs = await asyncio.gather(*(loop.run_in_executor(self._threads, self._encoder, (query, t)) for t in texts))
        return [float(output.ravel()[-1]) for output in outputs]
