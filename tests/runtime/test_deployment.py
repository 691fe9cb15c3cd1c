"""Topics, credentials and separate processes."""

import asyncio
import os

import pytest
import trustme
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from confluent_kafka import admin
from cryptography.hazmat.primitives import serialization

import servers
from memstream.errors import Misconfigured
from memstream.log.topics import TOPICS
from support.client import Client, eventually
from support.processes import memstream

JAAS = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="a" user_app="b";'


@pytest.fixture
async def kafka_admin(kafka):
    client = AIOKafkaAdminClient(bootstrap_servers=kafka.settings["kafka"])
    await client.start()
    yield client
    await client.close()


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    server = authority.issue_cert("127.0.0.1", "localhost")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    server.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    server.private_key_pem.write_to_path(folder / "key.pem")
    (folder / "both.pem").write_text(pkcs8(folder / "key.pem") + (folder / "cert.pem").read_text())
    return folder


def pkcs8(file):
    """Java reads no other form of key."""
    key = serialization.load_pem_private_key(file.read_bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


async def test_topics_apply_creates_what_is_missing_and_reports_what_differs(kafka, embedded, kafka_admin):
    settings, name = embedded | kafka.settings | {"partitions": 3}, embedded["namespace"]
    await kafka_admin.create_topics([NewTopic(f"{name}.turns", 5, 1)])
    code, output, _ = await memstream("topics", "apply", **settings)
    assert code == 0
    assert (
        f"exists   {name}.turns (5 partitions)\n"
        f"created  {name}.backfill (3 partitions)\n"
        f"created  {name}.commands (3 partitions)"
    ) in output
    differing = {line.split()[1] for line in output.splitlines() if line.startswith("differs")}
    assert differing == {f"{name}.turns"}
    assert "created" not in (await memstream("topics", "apply", **settings))[1]

    code, _, errors = await memstream("topics", "apply", **settings | {"namespace": f"{name}x", "replication": 3})
    assert (code, "Check --replication" in errors) == (1, True)


async def test_a_changed_partition_count_stops_start_up(start, cluster, kafka_admin):
    async def grow(topic):
        name = f"{cluster['namespace']}.{topic}"
        await kafka_admin.create_partitions({name: NewPartitions(5)})

        async def the_broker_knows():  # its metadata follows the controller's answer
            return len((await kafka_admin.describe_topics([name]))[0]["partitions"]) == 5

        await eventually(the_broker_knows)

    await (await start(**cluster, stages=[])).stop()
    await grow("turns")
    api = await start(**cluster, stages=[])
    await grow("commands")
    await api.stop()
    with pytest.raises(Misconfigured, match=r"commands topic has 5 partitions where it had 2.*The safe way"):
        await start(**cluster, stages=[])
    api = await start(**cluster, used_partitions=2)
    await api.say(*({"user_id": number, "content": "Hello."} for number in range(20)))
    assert {partition for partition, end in (await api.node.log.bounds("commands"))[1].items() if end} == {0, 1}


async def test_shards_are_a_setting(start, cluster):
    api = await start(**cluster, shards=2)
    await api.say(*(f"I own locker {number}." for number in range(6)))
    assert await api.facts() == [f"I own locker {number}." for number in range(6)]
    async with Client(cluster["weaviate"]).http as http:
        path = f"/v1/schema/{cluster['namespace'].capitalize()}_records/shards"
        assert (
            len((await http.get(path, headers={"Authorization": f"Bearer {cluster['weaviate_api_key']}"})).json()) == 2
        )


async def test_separate_processes_run_over_tls_on_ready_made_topics(launch, spawn, embedded, certificates):
    port, controller, internal = servers.free_ports(3)
    secured = {
        "listeners": f"SASL_SSL://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},INTERNAL://127.0.0.1:{internal}",
        "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT",
        "inter.broker.listener.name": "INTERNAL",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": JAAS,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(certificates / "both.pem"),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:admin;User:ANONYMOUS",
    }
    ca, name = certificates / "ca.pem", embedded["namespace"]
    kafka = launch(servers.kafka, port, controller, secured)
    weaviate = launch(
        servers.weaviate, servers.free_ports(6), (certificates / "cert.pem", certificates / "key.pem", ca)
    )
    client = admin.AdminClient({"bootstrap.servers": f"127.0.0.1:{internal}"})
    rights = [("TOPIC", "READ"), ("TOPIC", "WRITE"), ("GROUP", "READ")]  # as docs/cluster.md lists them
    acls = [admin.AclBinding(kind, f"{name}.", "PREFIXED", "User:app", "*", right, "ALLOW") for kind, right in rights]
    for created in client.create_acls(acls).values():
        created.result()
    settings = embedded | kafka.settings | weaviate.settings | {"kafka_ca_file": ca, "weaviate_ca_file": ca}
    app = settings | {"kafka_username": "app", "kafka_password": "b"}

    for changed, message in [({}, "cannot create topic"), ({"kafka_password": "wrong"}, "Kafka")]:
        code, _, errors = await memstream("query", port=0, **app | changed)
        assert (code, message in errors.splitlines()[-1]) == (1, True), errors
    _, output, _ = await memstream("topics", "apply", **settings, kafka_username="admin", kafka_password="a")
    assert output.count("created") == len(TOPICS)
    code, _, errors = await memstream("query", port=0, **app | {"weaviate_api_key": "wrong"})
    assert (code, "Weaviate" in errors.splitlines()[-1]) == (1, True), errors

    query, turn_lane, fact_lane = await asyncio.gather(
        spawn("query", port=0, **app),
        spawn("worker", "indexer", "committer", metrics_port=0, **app),
        spawn("worker", "extractor", "resolver", "summarizer", **app),
    )
    assert query.niceness == turn_lane.niceness == os.nice(0)
    assert fact_lane.niceness == min(os.nice(0) + 5, 19)
    api, worker = Client(query.url), Client(turn_lane.url)
    async with api.http, worker.http:
        await api.say("I live in Oslo.", "I moved to Busan.")
        assert (await api.search("Where do I live?"))[0]["text"] == "I moved to Busan."
        assert await api.metric("memstream_ingest_to_available_seconds_count", lane="fact") == 2
        assert (await worker.get("/readyz"))["status"] == "ok"
        assert (await worker.http.get("/v1/memories?user_id=u")).status_code == 404
    assert await asyncio.gather(query.stop(), turn_lane.stop(), fact_lane.stop()) == [0, 0, 0]
    for server in (kafka, weaviate):
        server.stop(grace=0)
