"""Tiny ONNX graphs, laid out as their authors would publish them, in a folder or on a hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import constants, hf_api, hf_hub_download
from onnx import TensorProto, helper, numpy_helper

from memstream.errors import Misconfigured
from memstream.models.base import unit
from memstream.models.embedding import local
from memstream.models.embedding.files import ModelFiles, load_tokenizer
from memstream.models.open import load_reranker, open_embedder
from memstream.recovery.backends import embedder_settings, open_backends
from memstream.recovery.copying import back_up, manifest_of, restore
from memstream.recovery.stored_embedder import StoredEmbedder
from memstream.settings import Settings
from support.processes import memstream

WORDS = ["[UNK]", "[CLS]", "[SEP]", "query", "passage", "tea", "milk", "Tea"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 64)).astype(np.float32)
POSITIONS = np.random.default_rng(1).normal(size=(512, 64)).astype(np.float32)
FILE = "onnx/model_quantized.onnx"
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
    "model": {"type": "WordLevel", "vocab": {word: i for i, word in enumerate(WORDS)}, "unk_token": "[UNK]"},
}


def rows(text):
    return TABLE[[WORDS.index(word) for word in ["[CLS]", *text.split(), "[SEP]"]]]


def mean(text):
    return pytest.approx(unit(rows(text).mean(axis=0)), abs=1e-6)


def modules(*later):
    kinds = ["Transformer", "Pooling", *later]
    listed = [{"path": f"{i}_{kind}", "type": f"sentence_transformers.models.{kind}"} for i, kind in enumerate(kinds)]
    return {"modules.json": listed}


def pooling(**config):
    return modules("Normalize") | {"1_Pooling/config.json": config}


def prompts(**named):
    return {"config_sentence_transformers.json": {"prompts": named}}


CLS = pooling(pooling_mode_cls_token=True, pooling_mode_mean_tokens=False)
MAX = pooling(pooling_mode_max_tokens=True)


def publish(folder, files=None, *, inputs=(), integers=TensorProto.INT64, pooled=False, data=None, table=TABLE):
    """A token's vector is its row of `table`. The `sentence_embedding`, if there is one, is their minimum."""
    nodes, weights = [helper.make_node("Gather", ["table", "input_ids"], ["words"])], {"table": table}
    if "position_ids" in inputs:
        nodes.append(helper.make_node("Gather", ["positions", "position_ids"], ["places"]))
        nodes.append(helper.make_node("Add", ["words", "places"], ["tokens"]))
        weights["positions"] = POSITIONS
    else:
        nodes.append(helper.make_node("Identity", ["words"], ["tokens"]))
    outputs = [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, None, 64])]
    if pooled:
        nodes.append(helper.make_node("ReduceMin", ["tokens"], ["sentence_embedding"], axes=[1], keepdims=0))
        outputs.append(helper.make_tensor_value_info("sentence_embedding", TensorProto.FLOAT, [1, 64]))
    taken = [helper.make_tensor_value_info(name, integers, [1, None]) for name in ("input_ids", *inputs)]
    graph = helper.make_graph(
        nodes, "tiny", taken, outputs, [numpy_helper.from_array(v, k) for k, v in weights.items()]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"location": "not a file"})
    (folder / "onnx").mkdir(parents=True)
    onnx.save(model, folder / FILE, save_as_external_data=bool(data), location=data)
    for name, content in ({"tokenizer.json": TOKENIZER} | (files or {})).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return str(folder)


def load(model, stored=None, **settings):
    """Reads the files afresh, as a new process would."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "_model", local.OnnxModel)
        return local.load_embedder(Settings(embedder=model, **settings), stored)


def earlier_identity(graph):
    return f"ONNX model {hashlib.sha256(graph.read_bytes()).hexdigest()[:16]}"


async def passage(embedder, text):
    return (await embedder.embed([text]))[0]


@pytest.mark.parametrize(
    ("files", "pool"),
    [
        ({}, lambda tokens: tokens.mean(axis=0)),
        (pooling(pooling_mode_mean_sqrt_len_tokens=True), lambda tokens: tokens.mean(axis=0)),
        (CLS, lambda tokens: tokens[0]),
        (MAX, lambda tokens: tokens.max(axis=0)),
        (pooling(pooling_mode="lasttoken"), lambda tokens: tokens[-1]),
        ({"1_Pooling/config.json": {"pooling_mode": ["cls"]}}, lambda tokens: tokens[0]),
    ],
)
async def test_tokens_are_pooled_as_the_configuration_says(tmp_path, files, pool):
    embedder, expected = load(publish(tmp_path, files)), pytest.approx(unit(pool(rows("tea milk"))), abs=1e-6)
    assert await passage(embedder, "tea milk") == expected
    assert await embedder.embed_query("tea milk") == expected


async def test_a_graph_that_pools_is_used_whatever_modules_it_holds(tmp_path):
    embedder = load(publish(tmp_path, modules("Dense"), pooled=True))
    assert await passage(embedder, "tea") == pytest.approx(unit(rows("tea").min(axis=0)))
    assert embedder.identity != earlier_identity(tmp_path / FILE)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        (CLS | modules("Dense"), "has a Dense module"),
        (pooling(pooling_mode_weightedmean_tokens=True), "pools by weightedmean_tokens"),
        (pooling(pooling_mode=["cls", "mean"]), "pools by cls and mean"),
        (pooling(include_prompt=False) | prompts(query="query "), "leaves a prefix's tokens out"),
        (modules(), "lacks the 1_Pooling/config.json"),
        ({"modules.json": "{"}, "cannot read modules.json"),
        ({"modules.json": [1]}, "unknown form"),
        ({"sentence_bert_config.json": {"max_seq_length": "many"}}, "unknown form"),
        ({"sentence_bert_config.json": {"max_seq_length": -1}}, "a limit of -1 tokens"),
    ],
)
async def test_a_configuration_that_cannot_be_followed_is_refused_unless_it_is_ignored(tmp_path, files, complaint):
    model = publish(tmp_path, files)
    with pytest.raises(Misconfigured, match=complaint):
        load(model)
    assert await passage(load(model, embedder_plain=True), "tea") == mean("tea")
    assert await passage(load(model, stored=earlier_identity(tmp_path / FILE)), "tea") == mean("tea")


def test_a_model_that_cannot_run_is_refused(tmp_path):
    with pytest.raises(Misconfigured, match="needs the input pixel_values"):
        load(publish(tmp_path / "a", inputs=["pixel_values"]))
    with pytest.raises(Misconfigured, match="takes over half of the embedder's 256 tokens"):
        load(publish(tmp_path / "b"), embedder_query_prefix="tea " * 200)
    with pytest.raises(Misconfigured, match="which is outside it"):
        load(publish(tmp_path / "c", {"modules.json": [{"type": "Pooling", "path": "../b"}]}))
    with pytest.raises(Misconfigured, match=f"cannot load {FILE}"):
        load(publish(tmp_path / "d", {FILE: ""}))


@pytest.mark.parametrize("name", ["document", "passage"])
async def test_queries_and_passages_get_their_own_prefixes_and_settings_replace_them(tmp_path, name):
    model = publish(tmp_path, prompts(**{"query": "query ", name: "passage "}))
    embedder = load(model)
    assert await embedder.embed_query("tea") == mean("query tea")
    assert await embedder.embed_query("tea " * 60) == mean("query " + "tea " * 60)
    assert await passage(embedder, "tea") == mean("passage tea")

    embedder = load(model, embedder_query_prefix="milk ", embedder_passage_prefix="")
    assert await embedder.embed_query("tea") == mean("milk tea")
    assert await passage(embedder, "tea") == mean("tea")


async def test_an_endpoint_gets_the_prefixes_too(endpoint):
    prefixes = {"embedder_query_prefix": "query: ", "embedder_passage_prefix": "passage: " * 100}
    async with (
        open_embedder(Settings(**endpoint.as_embedder)) as bare,
        open_embedder(Settings(**endpoint.as_embedder, **prefixes)) as embedder,
    ):
        await embedder.embed_query("tea")
        await embedder.embed(["tea"])
    assert endpoint.calls["embedding"] == [["query: tea"], ["passage: " * 100 + "tea"]]
    assert bare.identity == "endpoint model scripted" != embedder.identity
    assert any(bare.reads_whole("tea " * n) and not embedder.reads_whole("tea " * n) for n in range(0, 600, 50))


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, 256),
        ({"sentence_bert_config.json": {"max_seq_length": 16}}, 16),
        ({"sentence_bert_config.json": {"max_seq_length": 8192}}, 512),
        ({"sentence_bert_config.json": {"other": 1}, "tokenizer_config.json": {"model_max_length": 32}}, 32),
    ],
)
async def test_a_text_is_read_up_to_the_models_limit_with_its_prefix(tmp_path, files, limit):
    embedder, fits = load(publish(tmp_path, files), embedder_passage_prefix="passage "), "tea " * (limit - 3)
    assert embedder.reads_whole(fits)
    assert not embedder.reads_whole(fits + "milk")
    assert await passage(embedder, fits + "milk") == mean("passage " + fits)


@pytest.mark.parametrize(("lower", "read"), [(True, "tea"), (False, "Tea")])
async def test_text_is_lower_cased_only_if_the_model_says_so(tmp_path, lower, read):
    embedder = load(publish(tmp_path, {"sentence_bert_config.json": {"do_lower_case": lower}}))
    assert await passage(embedder, "Tea") == mean(read)


@pytest.mark.parametrize("integers", [TensorProto.INT32, TensorProto.INT64])
async def test_embedders_and_rerankers_get_positions_in_the_integers_that_they_take(tmp_path, integers):
    model = publish(tmp_path, inputs=["attention_mask", "position_ids"], integers=integers, data="weights")
    assert await passage(load(model), "tea") == pytest.approx(unit((rows("tea") + POSITIONS[:3]).sum(axis=0)))
    reranker = load_reranker(Settings(reranker=model, reranker_file=FILE))
    assert await reranker.score("tea", ["milk"]) == pytest.approx([TABLE[2, -1] + POSITIONS[4, -1]])


@pytest.mark.parametrize("name", ["model.onnx_data", "w" * 120, "w" * 200], ids=len)
async def test_external_data_is_loaded_and_is_part_of_the_identity(tmp_path, name):
    one, other = publish(tmp_path / "a", data=name), publish(tmp_path / "b", data=name, table=-TABLE)
    assert earlier_identity(tmp_path / "a" / FILE) == earlier_identity(tmp_path / "b" / FILE)
    assert await passage(load(one), "tea") == mean("tea")
    assert load(one).identity != load(other).identity
    assert load(one, stored=earlier_identity(tmp_path / "a" / FILE)).identity == earlier_identity(tmp_path / "a" / FILE)

    (tmp_path / "a/onnx" / name).unlink()
    with pytest.raises(Misconfigured, match=f"has no onnx/{name}"):
        load(one)


def test_the_identity_changes_only_with_what_changes_stored_vectors(tmp_path):
    def identities(*configurations):
        return {load(publish(tmp_path / str(id(files)), files)).identity for files in configurations}

    limits = [{"sentence_bert_config.json": each} for each in ({"max_seq_length": 128}, {"do_lower_case": True})]
    same, different = [{}, pooling(pooling_mode="mean"), prompts(query="query ")], [CLS, MAX, *limits]
    different += [prompts(passage="passage "), prompts(passage="tea ")]
    assert identities(*same) == {earlier_identity(tmp_path / str(id(same[0])) / FILE)}
    assert len(identities(*different, prompts())) == len(different) + 1


async def test_the_former_default_has_the_vectors_and_identity_that_existing_stores_hold(caplog):
    settings = embedder_settings(Settings(), StoredEmbedder("ONNX model afdb6f1a0e45b715", None))
    files = ModelFiles.of_embedder(settings.embedder, None)
    graph, text = files.path, "I am allergic to Peanuts. " * 60
    ids = load_tokenizer(files.model, "--embedder", files.commit).encode(text, padding=None, truncation=None).ids
    ids = np.array([[*ids[:255], ids[-1]]], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    tokens = onnxruntime.InferenceSession(graph, options).run(None, inputs)[0][0]
    async with open_embedder(settings, earlier_identity(graph)) as embedder:
        assert embedder.identity == earlier_identity(graph) == "ONNX model afdb6f1a0e45b715"
        assert (await passage(embedder, text) == unit(tokens.sum(axis=0))).all()
    assert not caplog.records


async def test_a_store_that_was_filled_plainly_keeps_working_until_it_is_reembedded(start, embedded, tmp_path, caplog):
    model = publish(tmp_path / "model", MAX | prompts(query="query ", passage="passage "))
    api = await start(embedder=model, embedder_plain=True)
    assert api.node.embedder.identity == earlier_identity(tmp_path / "model" / FILE)
    await api.say("tea", event_id="before")
    await api.stop()
    assert "reembed" not in caplog.text

    api = await start(embedder=model)
    assert "memstream store reembed" in caplog.text
    assert await api.node.embedder.embed_query("tea") == mean("tea")
    await api.say("milk", event_id="after")
    assert (await api.cited("tea"))[0] == "before"
    await api.stop()
    with pytest.raises(Misconfigured, match="this store's vectors are from"):
        await start(embedder=model, embedder_passage_prefix="passage ")

    code, _, errors = await memstream("store", "reembed", "--into", "second", **embedded, embedder=model)
    assert code == 0, errors
    caplog.clear()
    api = await start(embedder=model, collection="second")
    assert "max pooling" in api.node.embedder.identity
    assert (await api.cited("milk"))[0] == "after"
    assert "reembed" not in caplog.text


@pytest.mark.parametrize("files", [MAX, MAX | modules("Dense")], ids=["other pooling", "a module that is refused"])
@pytest.mark.parametrize("source", ["commands", "backup"])
async def test_an_empty_store_learns_that_it_was_filled_plainly(start, embedded, tmp_path, files, source):
    model, file = publish(tmp_path / "model", files), tmp_path / "backup"
    api = await start(embedder=model, embedder_plain=True)
    await api.say("tea", event_id="before")
    await back_up(api.node.log, api.node.store, None, file)
    await api.stop()
    for each in embedded["data"].glob("*.store.sqlite3*" if source == "commands" else "*.sqlite3*"):
        each.unlink()

    if source == "backup":
        async with open_backends(Settings(**embedded, embedder=model), backup=manifest_of(file)) as backends:
            await restore(backends, file)
    api = await start(embedder=model)
    assert api.node.embedder.identity == earlier_identity(tmp_path / "model" / FILE)
    assert (await api.cited("tea"))[0] == "before"


class Hub(BaseHTTPRequestHandler):
    """Serves `commits`, of which the last is `main`. Like a mirror, it gives no reason for a 404."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        commit = list(self.server.commits)[-1] if revision == "main" else revision
        file = commit in self.server.commits and self.server.commits[commit] / name
        content = file.read_bytes() if file and file.is_file() else b""
        self.send_response(self.server.status or (200 if content else 404))
        self.send_header("Content-Length", str(len(content)))
        if content:
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        return content

    def do_GET(self):
        if not self.path.startswith("/api/"):
            return self.wfile.write(self.do_HEAD())
        self.server.asked.append(self.path)
        revision = self.path.partition("/revision/")[2]
        commit = list(self.server.commits)[-1] if revision == "main" else revision
        folder = self.server.commits[commit]
        files = [{"rfilename": str(file.relative_to(folder))} for file in folder.rglob("*") if file.is_file()]
        self.send_response(self.server.status or 200)
        self.end_headers()
        return self.wfile.write(json.dumps({"id": "some/model", "sha": commit, "siblings": files}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It has `some/model`, with CLS pooling and external data. The cache is empty."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        publish(tmp_path / "first", CLS, data="model.onnx_data")
        server.commits, server.asked, server.status = {"a" * 40: tmp_path / "first"}, [], None
        url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": False}.items():
            monkeypatch.setattr(constants, name, value)
            monkeypatch.setenv(name, value or "0")
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setenv("HF_ENDPOINT", url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def warm_as_earlier_releases_did():
    for name in (FILE, "tokenizer.json", "onnx/model.onnx_data"):
        hf_hub_download("some/model", name)


async def test_after_a_download_the_hub_is_never_asked_again(hub, tmp_path):
    code, _, errors = await memstream("download", embedder="some/model")
    assert code == 0, errors
    hub.asked.clear()
    embedder = load("some/model")
    assert hub.asked == []
    assert await passage(embedder, "tea") == pytest.approx(unit(TABLE[1]))
    assert embedder.identity == load(str(tmp_path / "first")).identity


def test_only_the_files_that_are_read_are_downloaded(hub, tmp_path):
    for name in ("onnx/model.onnx", "onnx/model_fp16.onnx_data", "model.safetensors", "config.json"):
        (tmp_path / "first" / name).write_text("unused")
    load("some/model")
    fetched = {path.partition("a" * 40 + "/")[2] for path in hub.asked if "/resolve/" in path}
    assert fetched == {FILE, "onnx/model.onnx_data", "tokenizer.json", *CLS}


def test_a_cache_with_the_hubs_own_marks_of_absent_files_needs_no_hub(hub, tmp_path):
    """Release ddcc53a filled its cache so."""
    warm_as_earlier_releases_did()
    for name in CLS:
        hf_hub_download("some/model", name)
    (absent := tmp_path / "cache/models--some--model/.no_exist" / ("a" * 40)).mkdir(parents=True)
    for name in ("sentence_bert_config.json", "config_sentence_transformers.json"):
        (absent / name).touch()
    hub.asked.clear()
    assert load("some/model").identity == load(str(tmp_path / "first")).identity
    assert hub.asked == []


@pytest.mark.parametrize("status", [None, 404, 503])
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_file_that_cannot_be_downloaded_is_named(hub, is_warm, status):
    if is_warm:
        warm_as_earlier_releases_did()
    hub.status = status
    with pytest.raises(Misconfigured, match=r"cannot download other\.onnx of some/model .* give --embedder a folder"):
        load("some/model", embedder_file="other.onnx")


def test_the_configuration_comes_from_the_commit_of_the_cached_weights(hub, tmp_path):
    warm_as_earlier_releases_did()
    publish(tmp_path / "second", MAX, table=-TABLE)
    hub.commits["b" * 40] = tmp_path / "second"
    assert load("some/model").identity == load("some/model").identity == load(str(tmp_path / "first")).identity


def test_a_models_onnx_file_is_used_although_another_program_has_cached_its_weights(hub, tmp_path):
    (tmp_path / "first/model.safetensors").write_text("unused")
    hf_hub_download("some/model", "model.safetensors")
    assert load("some/model").identity == load(str(tmp_path / "first")).identity


@pytest.mark.parametrize("named", [{}, {"embedder": "some/model"}], ids=["no flag", "its name"])
async def test_a_later_upload_does_not_keep_a_store_from_starting_on_a_new_machine(
    hub, start, tmp_path, monkeypatch, named
):
    monkeypatch.setattr(local, "_model", local.OnnxModel)
    api = await start(embedder="some/model")
    await api.stop()
    publish(tmp_path / "second", MAX, table=-TABLE)
    hub.commits["b" * 40] = tmp_path / "second"
    shutil.rmtree(tmp_path / "cache")
    assert (await start(**named)).node.embedder.identity == api.node.embedder.identity != load("some/model").identity


def test_only_a_store_makes_do_with_another_commit_than_the_one_named(hub, monkeypatch):
    identity = load("some/model").identity
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load(f"some/model@{'c' * 40}", stored=identity).identity == identity
    with pytest.raises(Misconfigured, match="cannot download"):
        load(f"some/model@{'c' * 40}")


@pytest.mark.parametrize("trouble", ["offline", 503, 404])
async def test_a_cache_without_the_configuration_starts_without_the_hub(hub, tmp_path, monkeypatch, caplog, trouble):
    warm_as_earlier_releases_did()
    hub.status = 503 if trouble == "offline" else trouble
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", trouble == "offline")
    assert load("some/model").identity == earlier_identity(tmp_path / "first" / FILE)
    assert "memstream download" in caplog.text
    code, _, errors = await memstream("download", embedder="some/model")
    assert (code, "huggingface.co" in errors) == (1, True)

    hub.status = None
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert "cls pooling" in load("some/model").identity
