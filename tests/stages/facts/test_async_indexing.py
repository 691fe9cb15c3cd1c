"""Resolution on a Weaviate that builds its vector index in the background, as Weaviate Cloud does."""

from dataclasses import replace

import servers
from support.endpoint import always, quote_users


def weaviate_with_async_indexing(folder):
    server = servers.weaviate(folder, servers.free_ports(6))
    return replace(server, environment={**server.environment, "ASYNC_INDEXING": "true"})


async def test_a_quick_correction_supersedes_its_fact(launch, start, endpoint):
    endpoint.script |= {"extraction": quote_users, "resolution": always("UPDATE")}
    api = await start(**launch(weaviate_with_async_indexing).settings, **endpoint.as_model)
    users = [f"u{number}" for number in range(10)]
    for user_id in users:  # they share no keyword and no attribute, so only a search by vector finds the first
        await api.say_each("Still single.", "Got married.", user_id=user_id)
    assert [await api.facts(user_id) for user_id in users] == [["Got married."]] * 10
