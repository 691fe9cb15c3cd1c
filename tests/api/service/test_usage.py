from memstream.log.topics import COMMANDS
from support.client import eventually


async def test_usage_is_summed_over_processes_and_kept_across_restarts(start, cluster):
    worker, replica = await start(**cluster), await start(stages=(), **cluster)
    await worker.say("I live in Oslo.", "Good morning.")
    await worker.search("Oslo")
    await replica.search("Oslo")
    await replica.context("Oslo", trace=False)
    await replica.stop()
    await worker.call("DELETE", "users")
    await worker.stop()
    api = await start(**cluster)

    async def has_everything():
        return (usage := await api.get("/v1/usage"))["total"]["searches"] == 3 and usage

    usage = await eventually(has_everything)
    assert usage["total"]["turns"] == 2 and usage["total"]["records"] >= 3
    assert (await api.get("/v1/usage", until="2020-01-01"))["days"] == []


async def test_a_search_is_counted_at_once_without_a_write_of_its_own(api):
    async def commands():
        return sum((await api.node.log.bounds(COMMANDS))[1].values())

    before = await commands()
    for _ in range(50):
        await api.search("anything")
    assert (await api.get("/v1/usage"))["total"]["searches"] == 50 and await commands() - before < 25


async def test_a_range_that_cannot_be_given_is_refused(api):
    for days in ({"since": "March"}, {"since": "2020-01-01"}, {"since": "2025-02-01", "until": "2025-01-01"}):
        assert "since" in (await api.call("GET", "usage", user_id=None, expect=422, **days))["detail"]


async def test_metrics_name_a_bounded_number_of_tenants(start):
    api = await start(api_keys="a:first,b:second,c:third", metric_tenants=1)
    others = await api.metric("memstream_tenant_usage_total", tenant="other", counted="searches")
    for key in "abc":
        await api.call("POST", "search", {"user_id": "u", "query": "tea"}, key=key, user_id=None)
    assert await api.metric("memstream_tenant_usage_total", tenant="other", counted="searches") == others + 2
