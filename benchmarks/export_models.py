"""Export two embedders and a reranker to ONNX, and check Memstream's loader against sentence-transformers.

The export needs an environment of its own, since transformers and Memstream need different releases of `tokenizers`.
A CPU-only PyTorch is enough. The folder takes about 1 GB.

    micromamba create -p ./export-env -c conda-forge python=3.12 pytorch-cpu pip
    export-env/bin/pip install sentence-transformers onnx onnxscript onnxruntime
    export-env/bin/python benchmarks/export_models.py export FOLDER
    .venv/bin/python benchmarks/export_models.py check FOLDER

Each model gets a folder with its authors' configuration, `onnx/model.onnx` in float with external data,
`onnx/model_quantized.onnx` in int8, and the outputs of sentence-transformers in `reference.json`. An embedder's graph
stops at the tokens' vectors, so the check covers Memstream's pooling. It exits with 1 on a mismatch.
"""

import argparse
import asyncio
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}

FLOAT, INT8 = "onnx/model.onnx", "onnx/model_quantized.onnx"
# In float only rounding may differ. The limits for int8 catch a broken quantization, not its usual loss.
LEAST_COSINE = {FLOAT: 0.99999, INT8: 0.97}
MOST_LOGIT_DIFFERENCE = {FLOAT: 0.001, INT8: 1.0}
RERANKER_TOKENS = 256  # what Memstream gives a reranker
PUBLISHED_FILES = ["tokenizer.json", "tokenizer_config.json", "modules.json", "*sentence*.json", "1_Pooling/*"]

QUERIES = ["What should I cook tonight?", "¿Qué mascota me recomiendas?", "我应该怎么去上海？"]
PASSAGES = [
    "I am allergic to peanuts.",
    "Tonight you could cook a mushroom risotto.",
    "ok",
    "  Spaces,\ttabs and\n\nline breaks. ",
    "Me dan alergia los gatos, así que nunca he tenido uno.",
    "Ich fahre täglich mit der Straßenbahn ins Büro.",
    "我很害怕坐飞机，所以总是坐火车。",
    "def total(xs):\n    return sum(x.price for x in xs)  # 🙂",
    " ".join(f"On day {day} we walked to another village and ate there." for day in range(60)),  # over every limit
]


@dataclass(frozen=True)
class Model:
    hub_name: str
    reranks: bool = False
    query_prefix: str = ""
    passage_prefix: str = ""

    @property
    def name(self) -> str:
        return self.hub_name.partition("/")[2]

    def settings(self, folder: Path, file: str) -> dict[str, Any]:
        if self.reranks:
            return {"reranker": str(folder / self.name), "reranker_file": file}
        prefixes = {"embedder_query_prefix": self.query_prefix, "embedder_passage_prefix": self.passage_prefix}
        given = {name: prefix for name, prefix in prefixes.items() if prefix}
        return {"embedder": str(folder / self.name), "embedder_file": file} | given


MODELS = [
    Model("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    Model("intfloat/e5-small-v2", query_prefix="query: ", passage_prefix="passage: "),  # from its model card
    Model("cross-encoder/ms-marco-MiniLM-L6-v2", reranks=True),
]


def export(model: Model, target: Path) -> None:
    from huggingface_hub import snapshot_download
    from sentence_transformers import CrossEncoder, SentenceTransformer

    source = snapshot_download(model.hub_name, allow_patterns=[*PUBLISHED_FILES, "config.json"])
    shutil.copytree(source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors", "*.md"))
    if model.reranks:
        reranker = CrossEncoder(model.hub_name, device="cpu", max_length=RERANKER_TOKENS)
        pairs = [(query, passage) for query in QUERIES for passage in PASSAGES]
        reference, network = reranker.predict(pairs, activation_fn=lambda logits: logits), reranker.model
    else:
        embedder = SentenceTransformer(model.hub_name, device="cpu")
        queries = embedder.encode(QUERIES, prompt=model.query_prefix, normalize_embeddings=True)
        passages = embedder.encode(PASSAGES, prompt=model.passage_prefix, normalize_embeddings=True)
        reference, network = np.concatenate([queries, passages]), embedder[0].auto_model
    (target / "reference.json").write_text(json.dumps(reference.tolist()))
    write_graphs(network, "logits" if model.reranks else "last_hidden_state", target)


def write_graphs(network: Any, output: str, target: Path) -> None:
    import onnx
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    class OneOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
            return self.network(input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)[output]

    network.set_attn_implementation("eager")  # the default adds slow guards against NaN
    example = tuple(torch.ones((2, 16), dtype=torch.int64) for _ in range(3))
    shapes = [{0: "batch", 1: "tokens"}] * 3
    (target / FLOAT).parent.mkdir(exist_ok=True)
    torch.onnx.export(
        OneOutput().eval(), example, target / FLOAT, output_names=[output], dynamic_shapes=shapes, external_data=True
    )
    graph = onnx.load(target / FLOAT)
    del graph.graph.value_info[:]  # the quantizer transposes some weights, and then trips over their recorded shapes
    # Without the reduced range, sums overflow on processors that lack VNNI.
    quantize_dynamic(graph, target / INT8, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)


async def matches(model: Model, folder: Path, file: str) -> bool:
    from memstream.models.open import load_reranker, open_embedder
    from memstream.settings import Settings

    settings = Settings(**model.settings(folder, file))
    reference = np.array(json.loads((folder / model.name / "reference.json").read_text()))
    if reranker := load_reranker(settings):
        logits = np.concatenate([await reranker.score(query, PASSAGES) for query in QUERIES])
        differences = np.abs(logits - reference)
        figure = f"logit difference, mean {differences.mean():.6f}, highest {differences.max():.6f}"
        close = bool(differences.max() <= MOST_LOGIT_DIFFERENCE[file])
    else:
        async with open_embedder(settings) as embedder:
            vectors = [*[await embedder.embed_query(query) for query in QUERIES], *await embedder.embed(PASSAGES)]
        cosines = (np.array(vectors) * reference).sum(axis=1)
        figure = f"cosine, mean {cosines.mean():.6f}, lowest {cosines.min():.6f}"
        close = bool(cosines.min() >= LEAST_COSINE[file])
    print(f"{model.name}, {'float' if file == FLOAT else 'int8'}: {figure}: {'matches' if close else 'MISMATCH'}")
    return close


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["export", "check"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.step == "export":
        for model in MODELS:
            export(model, arguments.folder / model.name)
        return
    results = [asyncio.run(matches(model, arguments.folder, file)) for model in MODELS for file in (FLOAT, INT8)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
