"""Encoders run locally by ONNX Runtime: a sentence embedder, and a cross-encoder."""

import asyncio
import hashlib
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Encoding, Truncation

from memstream.errors import Misconfigured
from memstream.memory.values import Vector
from memstream.models.base import unit
from memstream.models.embedding.files import ModelFiles, load_tokenizer
from memstream.models.embedding.model_config import DEFAULT_TOKENS, ModelConfig, Pooling, read_config, unsupported
from memstream.models.embedding.weights import Weights

THREADS = min(os.cpu_count() or 1, 8)
_SEARCHING_SECONDS = 1.0  # for this long after a query, ingestion leaves a core to the next one
_SHORT_QUERY_CHARS = 200

_POOLED_OUTPUT = "sentence_embedding"
_INPUTS: dict[str, Callable[[Encoding], Sequence[int]]] = {
    "input_ids": lambda encoding: encoding.ids,
    "attention_mask": lambda encoding: encoding.attention_mask,
    "token_type_ids": lambda encoding: encoding.type_ids,
    "position_ids": lambda encoding: range(len(encoding)),
}
_INPUT_TYPES = {"tensor(int64)": "int64", "tensor(int32)": "int32", "tensor(float)": "float32", "tensor(bool)": "bool"}

# A text runs alone, so there is no padding to mask.
_POOL: dict[Pooling, Callable[[Vector], Vector]] = {
    "mean": lambda tokens: tokens.sum(axis=0),
    "cls": lambda tokens: tokens[0],
    "last token": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
}


class _Session:
    def __init__(self, files: ModelFiles, threads: int = 1, weights: Weights | None = None) -> None:
        self.external_data = files.external_data()
        self._weights, graph = weights, weights.graph if weights else files.path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads keep a core busy
        # The fused kernel is several times as slow as the two that it replaces, and took a seventh of a text's time.
        unfused = ["SkipLayerNormFusion"] if weights else []
        try:
            # In the hub's cache this path is a link, and only beside the link do data files have their own names.
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=unfused
            )
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise Misconfigured(f"{files.option}: cannot load {files.file} of {files.model}: {error}") from error
        self.outputs: list[str] = [found.name for found in self._session.get_outputs()]
        self._inputs = {}
        for found in () if weights else self._session.get_inputs():
            if found.name not in _INPUTS or found.type not in _INPUT_TYPES:
                raise Misconfigured(
                    f"{files.option}: {files.file} of {files.model} needs the input {found.name}, a {found.type}."
                    f" Export it with none but {', '.join(_INPUTS)}, as integers."
                )
            self._inputs[found.name] = _INPUT_TYPES[found.type]

    def run(self, encoding: Encoding, output: str, *, first_only: bool = False) -> Vector:
        """Runs one text. A batch shares its int8 scales, so each output would depend on the other texts."""
        inputs = {name: np.array([_INPUTS[name](encoding)], dtype) for name, dtype in self._inputs.items()}
        if self._weights:
            inputs = self._weights.inputs(encoding.ids, kept=1 if first_only else len(encoding))
        return np.asarray(self._session.run([output], inputs)[0][0], np.float32)


class OnnxModel:
    """An embedder's sessions, tokenizer and digests, which are slow to load and shared by all its configurations."""

    def __init__(self, model: str, file: str | None) -> None:
        self.files = files = ModelFiles.of_embedder(model, file)
        weights = Weights(files) if files.are_weights else None
        # Ingestion wants throughput, so each text gets one core. A query wants latency, so it gets two.
        self.on_one_core, self.on_two_cores = (_Session(files, cores, weights) for cores in (1, min(THREADS, 2)))
        self.tokenizer = load_tokenizer(files.model, "--embedder", files.commit)
        # Digests of the content, so that a model has the same identity from the hub and from a folder.
        self.identity = f"model {weights.digest}" if weights else f"ONNX model {_digest([files.path])}"
        self.data_digest = _digest(data) if (data := self.on_one_core.external_data) else None

    def published_config(self) -> ModelConfig:
        return read_config(self.files, graph_pools=_POOLED_OUTPUT in self.on_one_core.outputs)


def _digest(paths: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as opened:
            while block := opened.read(2**20):
                digest.update(block)
    return digest.hexdigest()[:16]


class OnnxEmbedder:
    def __init__(
        self,
        model: OnnxModel,
        config: ModelConfig | None,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
    ) -> None:
        """No `config` gives the plain embedder: the vectors and identity of releases that read only the ONNX file."""
        data = [f"data {model.data_digest}"] if config and model.data_digest else []
        config = config or ModelConfig()
        config = replace(
            config,
            query_prefix=config.query_prefix if query_prefix is None else query_prefix,
            passage_prefix=config.passage_prefix if passage_prefix is None else passage_prefix,
        )
        first_output = model.on_one_core.outputs[0]
        self._output = _POOLED_OUTPUT if config.pooling == "graph" else first_output
        if config.pooling == "graph" and first_output == _POOLED_OUTPUT:
            config = replace(config, pooling="mean")  # a plain embedder reads that output too, so they are the same
        self.files = model.files
        self._model, self._config, self._truncation = model, config, Truncation(config.max_tokens)
        for prefix in filter(None, (config.query_prefix, config.passage_prefix)):
            if not config.pools_prefix:
                raise unsupported(model.files, "leaves a prefix's tokens out of its pooling")
            if len(self._encode(prefix, None)) > config.max_tokens // 2:
                raise Misconfigured(
                    f"the prefix {prefix!r} takes over half of the embedder's {config.max_tokens} tokens"
                )
        self.identity = ", ".join([model.identity, *data, *config.differences()])
        # Not threads of a lower priority: those would starve on a host that other programs keep busy.
        self._on_all_cores = ThreadPoolExecutor(THREADS, "embed")
        self._beside_searches = ThreadPoolExecutor(max(THREADS - 1, 1), "embed")
        self._searched_at = -_SEARCHING_SECONDS
        self._query_threads = ThreadPoolExecutor(THREADS, "embed-query")
        self._queries = 0

    def reads_whole(self, text: str) -> bool:
        text, limit = self._config.passage_prefix + text, self._config.max_tokens
        if len(text) <= limit // 2 and text.isascii():  # in other scripts one character can be many tokens
            return True
        return len(self._encode(text, None)) <= limit

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        """After each text a call goes to the back of the threads' queue, so a short one never waits for a long one."""
        is_searched = time.monotonic() - self._searched_at < _SEARCHING_SECONDS
        threads, vectors = self._beside_searches if is_searched else self._on_all_cores, dict[int, Vector]()
        pending = iter(list(enumerate(texts)))
        done = Future[None]()  # so that the event loop is woken only once

        def work() -> None:
            if done.done() or not (taken := next(pending, None)):
                return
            with suppress(InvalidStateError):  # it is cancelled, or another thread has settled it
                try:
                    vectors[taken[0]] = self._vector(self._model.on_one_core, self._config.passage_prefix + taken[1])
                    if len(vectors) == len(texts):
                        done.set_result(None)
                    else:
                        threads.submit(work)
                except Exception as error:
                    done.set_exception(error)

        for _ in texts[:THREADS]:
            threads.submit(work)
        if texts:
            await asyncio.wrap_future(done)
        return [vectors[number] for number in range(len(texts))]

    async def embed_query(self, text: str) -> Vector:
        """A lone short query runs on the caller's thread, since switching threads twice would add 25% to its time."""
        self._queries += 1
        self._searched_at = time.monotonic()
        try:
            await asyncio.sleep(0)  # lets concurrent queries be counted
            prefixed = self._config.query_prefix + text
            if self._queries == 1 and len(text) <= _SHORT_QUERY_CHARS:
                return self._vector(self._model.on_two_cores, prefixed)
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._query_threads, self._vector, self._model.on_one_core, prefixed)
        finally:
            self._queries -= 1

    def _encode(self, text: str, truncation: Truncation | None) -> Encoding:
        # sentence-transformers strips every text. An ONNX file's identity stands for vectors of unstripped ones.
        text = text.strip() if self._model.files.are_weights else text
        text = text.lower() if self._config.lower_case else text
        return self._model.tokenizer.encode(text, padding=None, truncation=truncation)

    def _vector(self, session: _Session, text: str) -> Vector:
        output = session.run(
            self._encode(text, self._truncation), self._output, first_only=self._config.pooling == "cls"
        )
        return unit(_POOL[self._config.pooling](output) if output.ndim == 2 else output)


class OnnxReranker:
    def __init__(self, model: str, file: str) -> None:
        self._session = _Session(ModelFiles.find(model, file, "--reranker"))
        self._tokenizer, self._truncation = load_tokenizer(model, "--reranker"), Truncation(DEFAULT_TOKENS)
        self._threads = ThreadPoolExecutor(THREADS, "rerank")

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        loop = asyncio.get_running_loop()
        return await asyncio.gather(*(loop.run_in_executor(self._threads, self._logit, query, text) for text in texts))

    def _logit(self, query: str, text: str) -> float:
        encoding = self._tokenizer.encode((query, text), padding=None, truncation=self._truncation)
        return float(self._session.run(encoding, self._session.outputs[0]).ravel()[-1])
