"""Check the vectors that Memstream makes from published safetensors against sentence-transformers' own.

That library needs an environment of its own, since it and Memstream need different releases of `tokenizers`.

    micromamba create -p ./peer-env -c conda-forge python=3.12 pytorch-cpu sentence-transformers
    peer-env/bin/python benchmarks/embedder_vectors.py record vectors.json [--turns turns.jsonl] [--model NAME]
    .venv/bin/python benchmarks/embedder_vectors.py check vectors.json

`check` exits with 1 on a mismatch.
"""

import argparse
import asyncio
import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}

MODELS = ["ibm-granite/granite-embedding-107m-multilingual", "ibm-granite/granite-embedding-97m-multilingual-r2"]
LEAST_COSINE = 0.97  # it catches a wrong graph, and allows for rounding to int8
MAX_TOKENS = 512  # Memstream reads no more of a text
SAMPLED_TURNS = 100
TEXTS = [
    "I am allergic to peanuts.",
    "ok",
    "  Spaces,\ttabs and\n\nline breaks. ",
    "¿Qué mascota me recomiendas?",
    "Ich fahre täglich mit der Straßenbahn ins Büro.",
    "我很害怕坐飞机，所以总是坐火车。",
    "지난주에 부산으로 이사했어요.",
    "def total(xs):\n    return sum(x.price for x in xs)  # 🙂",
    " ".join(f"On day {day} we walked to another village and ate there." for day in range(60)),  # over the limit
]


def record(model: str, texts: list[str]) -> list[list[float]]:
    import torch
    from sentence_transformers import SentenceTransformer

    embedder = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    embedder.max_seq_length = min(embedder.max_seq_length, MAX_TOKENS)
    return list(embedder.encode_document(texts, batch_size=1, normalize_embeddings=True).tolist())


def matches(model: str, texts: list[str], reference: list[list[float]]) -> bool:
    from memstream.models.open import local_embedder

    vectors = asyncio.run(local_embedder(model, "model.safetensors").embed(texts))
    cosines = (np.array(vectors) * reference).sum(axis=1)
    close = bool(cosines.min() >= LEAST_COSINE)
    print(
        f"{model}: cosine, mean {cosines.mean():.4f}, lowest {cosines.min():.4f}: {'matches' if close else 'MISMATCH'}"
    )
    return close


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["record", "check"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--turns", type=Path, help=f"also record about {SAMPLED_TURNS} turns of this file")
    parser.add_argument("--model", action="append", help="record this model, in place of the two Granite ones")
    arguments = parser.parse_args()
    if arguments.step == "record":
        lines = arguments.turns.read_bytes().splitlines() if arguments.turns else []
        texts = [*TEXTS, *(json.loads(line)["content"] for line in lines[:: max(len(lines) // SAMPLED_TURNS, 1)])]
        vectors = {model: record(model, texts) for model in arguments.model or MODELS}
        arguments.file.write_text(json.dumps({"texts": texts, "vectors": vectors}))
        return
    recorded = json.loads(arguments.file.read_bytes())
    results = [matches(model, recorded["texts"], vectors) for model, vectors in recorded["vectors"].items()]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
