"""mem0's library on one data set, in its own environment: `mem0_peer.py DIR MODEL.onnx tokenizer.json`.

Verbatim mode (`infer=False`), in process, with a local Qdrant folder for each user and Memstream's embedder's graph.
Prints its ingest rate and, for each question, the search time and the turns found.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, cast

SCRATCH = tempfile.TemporaryDirectory(prefix="mem0-")
os.environ |= {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "MEM0_DIR": SCRATCH.name}

import numpy as np  # noqa: E402
import onnxruntime  # noqa: E402
import spacy  # noqa: E402
from fastembed import SparseTextEmbedding  # noqa: E402
from mem0 import Memory  # noqa: E402
from spacy.lang.en.stop_words import STOP_WORDS  # noqa: E402
from tokenizers import Tokenizer  # noqa: E402


class Embedder:
    def __init__(self, model: str, tokenizer: str) -> None:
        self._session = onnxruntime.InferenceSession(f"{model}/graph.onnx")  # its default: every core
        self._vocabulary = np.load(f"{model}/vocabulary.npy")
        self._tokenizer = cast(Any, Tokenizer.from_file(tokenizer))  # this environment has the 0.x interface
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(512)

    def embed(self, text: str, _action: str | None = None) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"inputs_embeds": self._vocabulary[ids], "position_ids": np.arange(ids.size)[None]}
        vector = self._session.run(None, inputs | {"kept_tokens": np.array([1])})[0][0, 0]
        return list(map(float, vector / np.linalg.norm(vector)))

    def embed_batch(self, texts: list[str], _action: str | None = None) -> list[list[float]]:
        return [self.embed(text) for text in texts]


def open_memory(number: int, embedder: Embedder, keywords: Any) -> Any:
    unused = {"provider": "openai", "config": {"api_key": "unused"}}  # required, but never called
    qdrant = {"path": f"{SCRATCH.name}/{number}", "embedding_model_dims": len(embedder.embed("a"))}
    history = f"{SCRATCH.name}/{number}.db"
    config = {"llm": unused, "embedder": unused, "vector_store": {"provider": "qdrant", "config": qdrant}}
    memory = Memory.from_config(config | {"history_db_path": history})
    memory.embedding_model, memory.vector_store._bm25_encoder = embedder, keywords
    return memory


def main(folder: str, model: str, tokenizer: str) -> None:
    if not spacy.util.is_package("en_core_web_sm"):
        sys.exit("spaCy's en_core_web_sm is missing, and without it mem0 quietly searches by vector alone")
    turns, questions = (
        [json.loads(line) for line in Path(folder, f"{name}.jsonl").read_bytes().splitlines()]
        for name in ("turns", "questions")
    )
    embedder = Embedder(model, tokenizer)
    keywords = SparseTextEmbedding("Qdrant/bm25", specific_model_path=SCRATCH.name, stopwords=set(STOP_WORDS))
    users = dict.fromkeys(turn["user_id"] for turn in turns)
    memories = {user: open_memory(number, embedder, keywords) for number, user in enumerate(users)}

    def search(question: dict[str, Any], **options: Any) -> Any:
        user = question["user_id"]
        return memories[user].search(question["query"], filters={"user_id": user}, top_k=20, **options)["results"]

    search(questions[0])  # loads spaCy, which is no part of either rate
    start = time.perf_counter()
    for turn in turns:
        text = f"{turn.get('name') or turn['role']}: {turn['content']}"
        memories[turn["user_id"]].add(text, user_id=turn["user_id"], metadata={"event": turn["event_id"]}, infer=False)
    rate = len(turns) / (time.perf_counter() - start)
    if not any(found["score_details"]["bm25_score"] for found in search(questions[0], explain=True)):
        sys.exit("mem0's keyword search is not working, so the comparison would be unfair")

    millis, cited = [], []
    for question in questions:
        start = time.perf_counter()
        results = search(question)
        millis.append((time.perf_counter() - start) * 1000)
        cited.append([[found["metadata"]["event"]] for found in results])
    print(json.dumps({"turns_per_s": rate, "millis": millis, "cited": cited}))


if __name__ == "__main__":
    main(*sys.argv[1:])
