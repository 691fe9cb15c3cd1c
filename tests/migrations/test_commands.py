"""Commands of an earlier format or another embedder are brought up to date before the committer sees them."""

from datetime import timedelta

import orjson
import pytest

from memstream.memory.ids import epoch_id, owner_of, turn_id
from memstream.memory.ledger.judge import Judge
from memstream.memory.messages import Command
from memstream.memory.records import INDEX_VERSION, FactDraft, TurnDraft, with_index
from memstream.memory.values import Erasure
from memstream.memory.wire import encode
from memstream.migrations import commands
from memstream.recovery.backends import open_store
from memstream.settings import Settings
from memstream.stages.commit import committer
from support.records import at, direction, message, position, ref

OWNER = owner_of("default", "u")
TEXT = "I keep a quokka. " + "Does it like the rain, and would it mind a cold winter in the north? " * 5


class Embedder:
    identity = "ours"

    def __init__(self):
        self.texts = []

    def reads_whole(self, _):
        return True

    async def embed(self, texts):
        self.texts += texts
        return [direction(0, 1) for _ in texts]


@pytest.fixture
async def store(embedded):
    async with open_store(Settings(**embedded)) as opened:
        yield opened


def turn(text, edited_at=None, index_version=0):
    fields = {"id": turn_id(OWNER, "e"), "sources": ("e",), "actor": "indexer", "role": "user", "timestamp": at(2025)}
    draft = TurnDraft(kind="turn", text=text, edited_at=edited_at, index_version=index_version, **fields)
    return draft.model_copy(update={"passages": (draft.passage(0, len(text), direction(1, 0)),)})


def queued(offset, format_version, *drafts, **fields):
    command = Command(id=f"c{offset}", tenant="default", user_id="u", actor="indexer", drafts=drafts, **fields)
    value = orjson.dumps(orjson.loads(encode(command)) | {"format_version": format_version})
    return commands.read(message(offset, value=value))


def judged(deliveries):
    judge = Judge(OWNER, [])
    return [judge.apply(each.command, each.message.position) for each in deliveries]


FORMATS = [(1, 0, True), (2, 0, True), (3, 0, True), (3, 1, False), (4, 0, False), (4, 1, False)]


@pytest.mark.parametrize("embedder", ["ours", "another"])
@pytest.mark.parametrize(("number", "index", "has_old_rules"), FORMATS)
async def test_an_edit_gets_the_verdict_of_its_format_whatever_its_index(store, embedder, number, index, has_old_rules):
    fact = FactDraft(kind="fact", id="m", actor="resolver", timestamp=at(2025), sources=("e",))
    edits = [turn("b", at(2099), index), turn("c", at(2025) + timedelta(minutes=1), index), turn("d", at(2100), index)]
    drafts = [turn("a", None, index), fact, *edits]
    deliveries = [queued(offset, number, draft, embedder=embedder) for offset, draft in enumerate(drafts)]
    *_, first, second, third = judged(await commands.embedded(deliveries, store, Embedder()))

    assert [each.kind for each in first.records] == ["turn", "withdrawal", "tombstone"]
    if has_old_rules:  # a time in the future counts, and each edit withdraws the fact
        assert second.outcome == "skipped"
        assert [each.kind for each in third.records] == ["turn", "withdrawal", "tombstone"]
    else:
        assert [each.kind for each in second.records] == ["turn", "tombstone"]
        assert third.outcome == "skipped"


def test_a_command_from_before_epochs_has_read_the_first():
    assert queued(0, 1, covers=[ref("e")]).command.reads == {epoch_id(OWNER): 0}
    assert queued(0, 2, covers=[ref("e")], reads={epoch_id(OWNER): 3}).command.reads == {epoch_id(OWNER): 3}


async def test_an_old_index_is_replaced_before_the_committer(store):
    embedder = Embedder()
    [change] = await committer.apply(await commands.embedded([queued(0, 2, turn(TEXT))], store, embedder), store)
    assert [each.index_version for each in with_index(change.records)] == [INDEX_VERSION]
    assert "I keep a quokka." in embedder.texts


@pytest.mark.parametrize("scope", ["user", "message"])
@pytest.mark.parametrize("is_redelivered", [False, True])
async def test_erased_text_is_not_embedded_for_a_new_index(store, scope, is_redelivered):
    target = OWNER if scope == "user" else turn_id(OWNER, "e")
    deletion = {"kind": "deletion", "id": target, "sources": ["e"], "actor": "indexer", "timestamp": at(2025)}
    erasure = queued(1, 2, *[deletion][: scope == "message"], erasure=Erasure(scope=scope, targets=(target,)))
    await committer.apply([queued(0, 2, turn(TEXT)), erasure], store)

    embedder = Embedder()
    await commands.embedded([queued(0 if is_redelivered else 2, 2, turn(TEXT), origin=position(0))], store, embedder)
    assert embedder.texts == []
