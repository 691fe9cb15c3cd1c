from prometheus_client.parser import text_string_to_metric_families

from support.client import Client, eventually
from support.endpoint import completion, error, fact


async def counts(api):
    families = text_string_to_metric_families((await api.http.get("/metrics")).text)
    return {
        " ".join([sample.name.removeprefix("memstream_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
        if sample.name.startswith("memstream_") and sample.name.endswith(("_total", "_count"))
    }


async def test_whatever_is_counted_was_there_at_zero_so_that_a_rate_sees_its_first_event(spawn, embedded, endpoint):
    models = endpoint.as_model | endpoint.as_embedder
    served = await spawn("serve", "--port", "0", **embedded, **models, reflect_after=1, summary_delay=0)
    api = Client(served.url)
    before = await counts(api)

    endpoint.script["planning"] = lambda _: {"searches": []}
    endpoint.once["embedding"].append(lambda _: error(503))
    endpoint.once["extraction"] += [lambda _: completion("Hm."), *[lambda _: {"facts": [fact("Owns a yacht.")]}] * 2]
    await api.say_each("Good morning.", "I love green tea.", "I love black tea.", "I love chess.", session_id="a")
    await api.say("Hello.", session_id="b")
    assert await api.search("What do I love?", features=["plan"])
    await api.post("/mem0/v3/memories/search/", {"query": "tea", "filters": {"user_id": "u"}})
    expected = {f"model_seconds_count {purpose}" for purpose in endpoint.script.keys() - {"reading"}}
    expected |= {"model_errors_total 503 embedding", "model_errors_total malformed extraction"}
    expected |= {"guard_refusals_total ungrounded", "search_seconds_count mem0"}

    async def counted():
        found = {series for series, value in (await counts(api)).items() if value}
        return found if found >= expected else None

    assert [series for series in await eventually(counted) if series not in before] == []
