"""Steps that the tests of recovery share."""

import re
from datetime import datetime

import httpx

from memstream.store.weaviate.schema import collection_names
from support.client import eventually
from support.processes import memstream

LANES = ["indexer", "committer", "extractor", "resolver"]


async def settled(api):
    """Returns once the turn lane and the fact lane have committed all that there is."""

    async def is_settled():
        await api.node.backlog.refresh()
        return not any(api.node.backlog.lags[stage].messages for stage in LANES)

    await eventually(is_settled)


async def is_committed(api):
    """Whether the committer has committed every command, and so has saved its position."""
    log = api.node.log
    return await log.committed("committer", "commands") == (await log.bounds("commands"))[1]


async def refuses(api, words):
    """Returns once the service is not ready, for a reason with these words."""

    async def says_so():
        reply = await api.http.get("/readyz")
        return reply.status_code == 503 and words in reply.json()["detail"]

    await eventually(says_so)


async def succeeds(*arguments, **settings):
    code, output, errors = await memstream(*arguments, **settings)
    assert code == 0, errors
    return output


async def fails(*arguments, **settings):
    code, output, errors = await memstream(*arguments, **settings)
    assert code == 1, output + errors
    return errors


def erasures_since(output):
    return datetime.fromisoformat(re.search(r"Repeat every erasure .* after (\S+Z)", output)[1])


async def turns_of(api, user_id="u"):
    return sorted(await api.texts(user_id=user_id, kinds=["turn"], min_relevance=0))


async def lose_the_store(settings):
    for file in settings["data"].glob("*.store.*"):
        file.unlink()
    for name in vars(collection_names(settings["namespace"])).values() if "weaviate" in settings else ():
        async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
            key = {"Authorization": f"Bearer {settings['weaviate_api_key']}"}
            (await http.delete(f"{settings['weaviate']}/v1/schema/{name}", headers=key)).raise_for_status()


def copy_of(settings, part):
    """Copies the embedded `log` or `store`, and returns a function that puts the copy back."""
    copies = {file: file.read_bytes() for file in settings["data"].glob(f"*.{part}.sqlite3*")}

    def put_back():
        for file in settings["data"].glob(f"*.{part}.sqlite3*"):
            file.unlink()
        for file, content in copies.items():
            file.write_bytes(content)

    return put_back
