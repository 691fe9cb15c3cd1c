"""Tiny encoders in safetensors files, beside the same arithmetic in NumPy. The real ones are in benchmarks/."""

import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants

from memstream.errors import Misconfigured
from memstream.models.base import unit
from memstream.models.embedding import encoders, weights
from models.test_onnx_models import CLS, TOKENIZER, WORDS, hub, load, passage  # noqa: F401

WIDTH, INNER, HEADS, LAYERS = 32, 48, 2, 3
SHARED = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": LAYERS, "pad_token_id": 1}
BERT = SHARED | {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
MODERN = SHARED | {"model_type": "modernbert", "hidden_activation": "silu", "norm_eps": 1e-5, "local_attention": 4}
MODERN |= {"global_attn_every_n_layers": 2, "global_rope_theta": 10_000, "local_rope_theta": 3}
CONFIGS = {"bert": BERT, "xlm-roberta": BERT | {"model_type": "xlm-roberta"}, "modernbert": MODERN}
TEXT = "tea milk query Tea milk passage tea tea query"


def tensors_of(config, seed=0):
    random, found = np.random.default_rng(seed), {}

    def add(name, *shape, bias=config is not MODERN):
        spread = shape[1] ** -0.5 if len(shape) == 2 and "embeddings" not in name else 0.3
        found[f"{name}.weight"] = random.normal(len(shape) == 1, spread, shape)
        if bias:
            found[f"{name}.bias"] = random.normal(0, 0.1, shape[0])

    if config is MODERN:
        add("embeddings.tok_embeddings", len(WORDS), WIDTH)
        norms = [f"layers.{n}.{part}_norm" for n in range(LAYERS) for part in ("attn", "mlp")]
        for name in ("embeddings.norm", "final_norm", *norms):
            add(name, WIDTH)
        shapes = {"attn.Wqkv": (3 * WIDTH, WIDTH), "attn.Wo": (WIDTH, WIDTH)}
        shapes |= {"mlp.Wi": (2 * INNER, WIDTH), "mlp.Wo": (WIDTH, INNER)}
    else:
        for name, rows in {"word": len(WORDS), "position": 514, "token_type": 2}.items():
            add(f"embeddings.{name}_embeddings", rows, WIDTH, bias=False)
        add("embeddings.LayerNorm", WIDTH)
        square = ("self.query", "self.key", "self.value", "output.dense")
        shapes = {f"attention.{name}": (WIDTH, WIDTH) for name in square}
        shapes |= {"intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
        shapes |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
    for number in range(LAYERS):
        for name, shape in shapes.items():
            add(f"{'layers' if config is MODERN else 'encoder.layer'}.{number}.{name}", *shape)
    return {name: value.astype(np.float32) for name, value in found.items()}


def publish(folder, config, files=CLS, *, dtype="F32", prefix="", tensors=None):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, value in (tensors or tensors_of(config)).items():
        raw = {"F32": value, "F16": value.astype("<f2"), "BF16": value.view("<u2")[..., 1::2]}[dtype].tobytes()
        header[prefix + name] = {"dtype": dtype, "shape": value.shape, "data_offsets": [len(data), len(data + raw)]}
        data += raw
    for name, content in ({"tokenizer.json": TOKENIZER, "config.json": config} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    encoded = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)
    return str(folder)


def in_float(config, tensors, text):
    ids = [WORDS.index(word) for word in ["[CLS]", *text.split(), "[SEP]"]]
    places = np.arange(len(ids))

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

    def norm(x, name):
        standard = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return standard * tensors[f"{name}.weight"] + tensors.get(f"{name}.bias", 0)

    def rotate(x, theta):
        angles = places[:, None] / theta ** np.linspace(0, 1, x.shape[1] // 2, endpoint=False)
        turned = (x[:, : x.shape[1] // 2] + 1j * x[:, x.shape[1] // 2 :]) * np.exp(1j * angles)
        return np.hstack([turned.real, turned.imag])

    def attend(parts, theta=None, reach=math.inf):
        heads = []
        for query, key, value in zip(*(np.hsplit(part, HEADS) for part in parts), strict=True):
            scores = rotate(query, theta) @ rotate(key, theta).T if theta else query @ key.T
            shares = np.exp(scores / math.sqrt(WIDTH / HEADS)) * (abs(places[:, None] - places) <= reach)
            heads.append(shares / shares.sum(1, keepdims=True) @ value)
        return np.hstack(heads)

    if config is MODERN:
        x = norm(tensors["embeddings.tok_embeddings.weight"][ids], "embeddings.norm")
        for n in range(LAYERS):
            parts = np.hsplit(linear(norm(x, f"layers.{n}.attn_norm") if n else x, f"layers.{n}.attn.Wqkv"), 3)
            x = x + linear(attend(parts, 3, 2) if n % 2 else attend(parts, 10_000), f"layers.{n}.attn.Wo")
            inner, gate = np.hsplit(linear(norm(x, f"layers.{n}.mlp_norm"), f"layers.{n}.mlp.Wi"), 2)
            x = x + linear(inner / (1 + np.exp(-inner)) * gate, f"layers.{n}.mlp.Wo")
        return norm(x, "final_norm")
    rows = {"word": ids, "position": places + (0 if config is BERT else 2), "token_type": 0}
    x = norm(sum(tensors[f"embeddings.{k}_embeddings.weight"][v] for k, v in rows.items()), "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        attended = attend([linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")])
        x = norm(x + linear(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output.LayerNorm")
        inner = linear(x, f"{layer}.intermediate.dense")
        inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(x + linear(inner, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
    return x


@pytest.fixture(autouse=True)
def assets(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


@pytest.mark.parametrize("kind", CONFIGS)
@pytest.mark.parametrize(("dtype", "prefix", "files"), [("F32", "", CLS), ("BF16", "", {}), ("F16", "model.", CLS)])
async def test_the_graph_computes_what_the_model_does(tmp_path, kind, dtype, prefix, files):
    config = CONFIGS[kind]
    embedder = load(publish(tmp_path / "model", config, files, dtype=dtype, prefix=prefix))
    for text in (TEXT, "", "tea " * 254):
        tokens = in_float(config, tensors_of(config), text)
        assert await passage(embedder, text) @ unit(tokens[0] if files else tokens.mean(0)) > 0.999


def test_a_token_with_large_values_does_not_cost_the_others_their_precision():
    import onnxruntime
    from onnx import TensorProto, helper

    random, graph = np.random.default_rng(0), encoders._Graph(None)
    x, weight = random.normal(size=(2, 64)).astype(np.float32), random.normal(size=(64, 64)).astype(np.float32)
    x[1] *= 1000
    ends = [
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in ("x", graph.linear_by_token("x", weight))
    ]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph(graph.nodes, "g", *ends, graph.constants), opset_imports=opsets)
    model.ir_version = 8
    [product] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert unit(product[0]) @ unit(weight @ x[0]) > 0.999


def test_a_second_start_neither_hashes_nor_builds_but_new_weights_are_noticed(tmp_path, monkeypatch):
    model = publish(tmp_path / "model", BERT)
    first = load(model).identity
    with monkeypatch.context() as patch:
        patch.delattr(encoders, "build")
        patch.delattr(weights.hashlib, "file_digest")
        assert load(model).identity == first
    assert load(publish(tmp_path / "model", BERT, tensors=tensors_of(BERT, seed=1))).identity != first


@pytest.mark.parametrize("trouble", ["cut short", "not writable", "raced for"])
async def test_trouble_with_the_cache_changes_no_vector(tmp_path, assets, trouble):
    model = publish(tmp_path / "model", BERT)
    before = load(model)
    for entry in assets.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:40])
    if trouble != "cut short":
        shutil.rmtree(assets)
    if trouble == "not writable":
        assets.touch()
    with ThreadPoolExecutor(4) as threads:
        files = before.files
        graphs = set(threads.map(lambda _: weights.Weights(files).graph, range(4 if trouble == "raced for" else 1)))
    after = load(model)
    assert (len(graphs), after.identity) == (1, before.identity)
    assert (await passage(after, TEXT) == await passage(before, TEXT)).all()
    assert {entry.suffix for entry in assets.glob("*/*")} <= {".onnx", ".sha256"}


def test_from_the_hub_it_has_the_folders_identity_and_is_asked_for_once(hub, tmp_path, monkeypatch):  # noqa: F811
    folder = publish(tmp_path / "weights", BERT)
    hub.commits["a" * 40] = tmp_path / "weights"
    identity = load(folder).identity
    monkeypatch.delattr(weights.hashlib, "file_digest")
    assert load("some/model").identity == identity
    hub.asked.clear()
    assert (load("some/model").identity, hub.asked) == (identity, [])

    next(tmp_path.glob("cache/*/memstream-*.json")).unlink()
    hub.status = 503
    with pytest.raises(Misconfigured, match="memstream download"):  # and not mean pooling in silence
        load("some/model")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"model_type": "mpnet"}, "it is a mpnet model"),
        ({"hidden_act": "relu"}, "its activation is relu"),
        ({"position_embedding_type": "relative_key"}, "its positions are relative_key"),
        ({"num_hidden_layers": 4}, "it has no 'encoder.layer.3"),
    ],
)
def test_a_variant_that_is_not_built_is_refused(tmp_path, change, complaint):
    with pytest.raises(Misconfigured, match=complaint):
        load(publish(tmp_path / "model", BERT | change))


@pytest.mark.parametrize("length", [0, 100, -100])
def test_a_file_that_is_cut_short_is_refused(tmp_path, length):
    model, file = publish(tmp_path / "model", BERT), tmp_path / "model/model.safetensors"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(Misconfigured, match=r"cannot load model\.safetensors"):
        load(model)
