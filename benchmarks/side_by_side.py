"""Memstream over HTTP and mem0 in process, one after the other on the same data: `side_by_side.py DIR`."""

import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from statistics import mean

import numpy as np

from harness import percentiles, serve, verdict
from memstream.evaluation.dataset import load, recall
from memstream.models.embedding.files import WEIGHTS_FILE, ModelFiles, load_tokenizer, locate
from memstream.models.embedding.weights import Weights
from memstream.models.open import local_embedder
from memstream.settings import DEFAULT_EMBEDDER, Settings
from servers import CACHE

PEER = CACHE / "mem0"
REQUIREMENTS = ["mem0ai[nlp]==2.2.1", "fastembed==0.10.0"]


def peer_python() -> Path:
    """Installs mem0 in its own environment, since its pins conflict with Memstream's, and returns that Python."""
    python = PEER / "bin" / "python"
    if not python.exists():
        venv.create(PEER, with_pip=True)
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *REQUIREMENTS], check=True
    )
    [packages] = PEER.glob("lib/python*/site-packages")
    if not (packages / "en_core_web_sm").exists():  # spaCy's model is not on PyPI
        if not shutil.which("micromamba"):
            sys.exit(f"install micromamba, or run: {python} -m spacy download en_core_web_sm")
        with tempfile.TemporaryDirectory() as scratch:
            create = ["micromamba", "create", "-y", "-q", "--no-deps", "-p", f"{scratch}/model", "-c", "conda-forge"]
            subprocess.run([*create, "spacy-model-en_core_web_sm=3.8"], check=True)
            for folder in Path(scratch, "model").glob("en_core_web_sm*"):
                shutil.copytree(folder, packages / folder.name)
    return python


def export(folder: Path) -> Path:
    """Writes the default embedder's graph and vocabulary for the peer, and returns its tokenizer's file."""
    files = ModelFiles.of_embedder(DEFAULT_EMBEDDER, WEIGHTS_FILE)
    weights, size = Weights(files), load_tokenizer(files.model, "--embedder", files.commit).get_vocab_size()
    (folder / "graph.onnx").write_bytes(weights.graph)
    np.save(folder / "vocabulary.npy", weights.inputs(list(range(size)), 1)["inputs_embeds"][0])
    return locate(files.model, "tokenizer.json", "--embedder", files.commit)


def main(folder: Path) -> None:
    dataset, defaults = load(folder), Settings()
    with tempfile.TemporaryDirectory() as model:
        command = [peer_python(), Path(__file__).with_name("mem0_peer.py"), folder, Path(model), export(Path(model))]
        runs = {"mem0": json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])}
    with tempfile.TemporaryDirectory() as data, serve(data=data) as client:
        rate = client.ingest(dataset.turns)
        millis, cited = zip(*map(client.search, dataset.questions), strict=True)
        runs["memstream"] = {"turns_per_s": rate, "millis": millis, "cited": cited}

    start = time.perf_counter()
    asyncio.run(
        local_embedder(defaults.embedder, defaults.embedder_file).embed([turn.content for turn in dataset.turns])
    )
    print(f"the embedder alone, on every core: {len(dataset.turns) / (time.perf_counter() - start):.0f} turns/s")
    print(f"{'':10}{'recall@10':>10}{'p50 ms':>10}{'p95 ms':>10}{'turns/s':>10}")
    for name, run in runs.items():
        found = 100 * mean(recall(*pair, 10) for pair in zip(dataset.questions, run["cited"], strict=True))
        print(name.ljust(10) + "".join(f"{x:10.1f}" for x in (found, *percentiles(run["millis"]), run["turns_per_s"])))
    ours, theirs = runs["memstream"], runs["mem0"]
    verdict("mem0's search p95 ÷ ours", percentiles(theirs["millis"])[1] / percentiles(ours["millis"])[1], at_least=10)
    verdict("our ingest rate ÷ mem0's", ours["turns_per_s"] / theirs["turns_per_s"], at_least=4)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
