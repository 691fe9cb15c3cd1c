"""A store keeps its embedder with no flag, and `store reembed` moves it."""

import gzip
import shutil
from pathlib import Path

import pytest

from memstream.errors import Misconfigured
from memstream.log.base import addressed
from memstream.log.topics import COMMANDS
from memstream.memory.messages import Command
from memstream.recovery.backends import embedder_settings, open_log
from memstream.recovery.stored_embedder import embedder_of_commands
from memstream.settings import DEFAULT_EMBEDDER, Settings
from memstream.store.manifest import read_manifest
from models.test_onnx_models import FILE, MAX, publish
from support.client import eventually
from support.cluster_dump import drop_collections
from support.processes import memstream

FORMER_IDENTITY = "ONNX model afdb6f1a0e45b715"


async def run(*arguments, **settings):
    code, _, errors = await memstream(*arguments, **settings)
    assert code == 0, errors


async def lose_store(settings):
    if settings.get("weaviate"):
        await drop_collections(settings)
    for each in settings["data"].glob("*.store.sqlite3*"):
        each.unlink()


async def is_noted(api):
    stored = await embedder_of_commands(api.node.log)
    return stored and stored.source and stored.identity == api.node.embedder.identity


@pytest.fixture
def named(tmp_path, monkeypatch):
    """A model that takes every option to describe, in a folder that is named from the working directory."""
    publish(tmp_path / "model", MAX)
    (tmp_path / "model" / FILE).rename(tmp_path / "model/own.onnx")
    monkeypatch.chdir(tmp_path)
    prefixes = {"embedder_query_prefix": "query ", "embedder_passage_prefix": "passage "}
    return {"embedder": "model", "embedder_file": "own.onnx", **prefixes}


@pytest.mark.parametrize("way", ["restart", "replay", "restore"])
async def test_a_named_embedder_needs_no_flag_again(start, anywhere, named, tmp_path, monkeypatch, way):
    first = await start(**anywhere, **named)
    await first.say("tea", event_id="before")
    await eventually(lambda: is_noted(first))
    await first.stop()
    monkeypatch.chdir("/")
    if way == "restore":
        await run("store", "backup", tmp_path / "backup", **anywhere)
    if way != "restart":
        await lose_store(anywhere)
    if way == "restore":
        await run("store", "restore", tmp_path / "backup", **anywhere)

    api = await start(**anywhere)
    assert api.node.embedder.identity == first.node.embedder.identity
    assert (await api.node.embedder.embed_query("tea") == await first.node.embedder.embed_query("tea")).all()
    assert (await api.cited("tea"))[0] == "before"


async def test_a_folder_that_has_moved_is_named_once(start, embedded, named, tmp_path):
    await (await start(**named)).stop()
    shutil.move(tmp_path / "model", tmp_path / "moved")
    code, _, errors = await memstream("store", "replay", **embedded)
    assert (code, "this store keeps its embedder" in errors, "there is no folder" in errors) == (1, True, True)
    await (await start(**named | {"embedder": "moved"})).stop()
    assert (await start()).node.settings.embedder == str(tmp_path / "moved")


@pytest.mark.parametrize("has_store", [True, False])
async def test_an_endpoint_is_never_called_unasked_nor_recorded(start, embedded, endpoint, has_store):
    api = await start(**endpoint.as_embedder | {"embedder_api_key": "hush-hush"})
    await api.say("I like tea.")
    manifest = (await api.node.store.read_manifest()).decode()
    await api.stop()
    assert "hush" not in manifest and "127.0.0.1" not in manifest
    if not has_store:
        await lose_store(embedded)
    with pytest.raises(Misconfigured, match=r"from the endpoint model scripted.*--embedder-base-url"):
        await start()


async def test_a_wrong_embedder_leaves_an_empty_store_empty(start, embedded, named):
    async with open_log(Settings(**embedded)) as log:
        await log.publish([addressed(COMMANDS, Command(id="no vectors", tenant="default", user_id="u", actor="api"))])
    api = await start()
    await api.say("I like tea.")
    await api.stop()
    await lose_store(embedded)
    with pytest.raises(Misconfigured, match=r"the commands carry vectors from .* Start with no --embedder"):
        await start(**named)
    assert await (await start()).facts() == ["I like tea."]


@pytest.fixture(params=[1, 2], ids="format {}".format)
def released(request, embedded):
    """A data folder that a release filled with its default embedder."""
    embedded["data"].mkdir()
    for file in Path(__file__).parents[1].glob(f"migrations/{request.param}-*.gz"):
        (embedded["data"] / file.name[2:-3]).write_bytes(gzip.decompress(file.read_bytes()))
    return embedded | {"namespace": "memstream"}


@pytest.mark.parametrize("has_store", [True, False])
@pytest.mark.parametrize("options", [{}, {"embedder_file": FILE}, {"embedder_query_prefix": "query: "}], ids=str)
async def test_a_released_store_keeps_the_former_default(start, released, has_store, options):
    if not has_store:
        await lose_store(released)
    api = await start(**released, **options)
    assert api.node.embedder.identity == FORMER_IDENTITY
    assert (await read_manifest(api.node.store)).embedder_source.name.startswith("Xenova/all-MiniLM-L6-v2@")


@pytest.mark.parametrize(
    "option", ["embedder_file", "embedder_query_prefix", "embedder_passage_prefix", "embedder_base_url"]
)
def test_an_option_without_a_name_describes_the_model_that_it_did(option):
    assert embedder_settings(Settings(**{option: "http://x"})).embedder == "Xenova/all-MiniLM-L6-v2"


async def test_one_command_moves_a_store_to_the_default_and_a_replay_keeps_it_there(start, anywhere):
    api = await start(**anywhere, embedder="Xenova/all-MiniLM-L6-v2")
    await api.say("I live in Oslo.", event_id="before")
    assert api.node.embedder.identity == FORMER_IDENTITY
    await api.stop()
    with pytest.raises(Misconfigured, match=r"vectors are from Xenova.*memstream store reembed"):
        await start(**anywhere, embedder=DEFAULT_EMBEDDER)

    await run("store", "reembed", "--into", "second", **anywhere)
    moved = anywhere | {"collection": "second"}
    api = await start(**moved)
    assert api.node.settings.embedder == DEFAULT_EMBEDDER
    await eventually(lambda: is_noted(api))
    await api.stop()

    await lose_store(moved)
    await run("store", "replay", **moved)
    api = await start(**moved)
    assert api.node.settings.embedder == DEFAULT_EMBEDDER
    assert (await api.cited("¿Dónde vivo?"))[0] == "before"
