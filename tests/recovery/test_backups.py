import gzip

import pytest

from memstream.errors import Misconfigured
from memstream.recovery.replay import check_retained
from support.client import eventually
from support.processes import memstream
from support.recovery import lose_the_store
from support.remains import in_store


async def test_an_older_backup_comes_back_with_later_edits_and_without_erased_users(start, anywhere, tmp_path):
    api, file = await start(**anywhere), tmp_path / "backup.gz"
    await api.say("I live in Oslo.", {"content": "I love sleet.", "event_id": "e"})
    await api.say("I love zanzibarite.", user_id="erased")
    await api.call("PUT", "policy", {"redaction": {"pins": False}}, user_id=None)

    async def committed():
        await api.node.backlog.refresh()
        return api.node.backlog.lags["committer"].messages == 0

    await eventually(committed)
    assert (await memstream("store", "backup", file, **anywhere))[0] == 0
    assert b"zanzibarite" in gzip.decompress(file.read_bytes())
    await api.edit((await api.memories())[0], text="I live in Bergen.")
    await api.say({"event_id": "e", "op": "delete"}, "I love chess.")
    await api.call("DELETE", "users", user_id="erased")
    expected = await api.export()
    await api.stop()
    await lose_the_store(anywhere)

    (cut := tmp_path / "cut.gz").write_bytes(file.read_bytes()[:-20])
    assert "not a whole backup" in (await memstream("store", "restore", cut, **anywhere))[2]
    with pytest.raises(Misconfigured, match="half copied"):
        await start(**anywhere)
    assert (await memstream("store", "restore", file, **anywhere))[1].endswith(
        "and replayed 7 commands\n"
    )  # one is usage

    api = await start(**anywhere, stages=[])
    assert (await api.facts(), await api.export()) == (["I live in Bergen.", "I love chess."], expected)
    assert (await api.call("GET", "policy", user_id=None))["redaction"]["pins"] is False
    assert await in_store(api.node.store, "zanzibarite") == await in_store(api.node.store, "sleet") == []
    await api.stop()
    assert "not empty" in (await memstream("store", "restore", file, **anywhere))[2]


async def test_a_backup_older_than_the_log_is_refused(start):
    api = await start()
    await api.say("Hello.")
    await eventually(lambda: api.node.log.committed("committer", "commands"))

    async def trimmed():
        await api.node.store_check._log.trim(2**40)
        return (await api.node.log.bounds("commands"))[0][0]

    await eventually(trimmed)
    with pytest.raises(Misconfigured, match="erasures would be undone"):
        await check_retained(api.node.log, {0: 0})
