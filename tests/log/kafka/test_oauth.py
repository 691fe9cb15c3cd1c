"""SASL OAUTHBEARER, on a broker that checks each token and closes a connection when its token expires."""

import asyncio
import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest

import servers
from memstream.client import errors
from memstream.client.kafka import ClientCredentials, Publisher, TokenFile
from memstream.errors import Misconfigured, Unavailable
from memstream.log.base import Outgoing
from memstream.log.kafka.oauth import NoToken
from memstream.log.topics import COMMANDS
from memstream.recovery.backends import open_log
from memstream.settings import Settings
from support.client import eventually

pytestmark = pytest.mark.server

LOGIN = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
JAAS = f'{LOGIN} required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
SECRET = "se/cret+1"


def token(seconds, scope="kafka"):
    """Unsigned, as Kafka's own validator for tests takes it."""
    parts = [{"alg": "none"}, {"sub": "app", "scope": scope, "exp": time.time() + seconds}]
    return "".join(f"{base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip('=')}." for part in parts)


class TokenRequest(BaseHTTPRequestHandler):
    def do_POST(self):
        form, issuer = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()), self.server
        known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'app:se%2Fcret%2B1').decode()}"
        status = issuer.status if known and form["grant_type"] == ["client_credentials"] else 401
        issuer.asked_at.append(time.time())
        reply = {"access_token": token(issuer.seconds, form["scope"][0]), "expires_in": issuer.seconds}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply if status == 200 else {}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenRequest) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/token"
        server.status, server.seconds, server.asked_at = 200, 8, []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def broker(launch_for_module):
    port, controller, internal = servers.free_ports(3)
    secured = {
        "listeners": f"OAUTH://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},INTERNAL://127.0.0.1:{internal}",
        "listener.security.protocol.map": "OAUTH:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT",
        "inter.broker.listener.name": "INTERNAL",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.oauth.oauthbearer.sasl.jaas.config": JAAS,
        "connections.max.reauth.ms": "3600000",
    }
    return launch_for_module(servers.kafka, port, controller, secured)


@pytest.fixture
def credentials(broker, issuer):
    given = {"token_url": issuer.url, "client_id": "app", "client_secret": SECRET, "scope": "kafka"}
    return broker.settings | {f"kafka_oauth_{name}": value for name, value in given.items()}


def publisher(broker, embedded, tokens):
    sasl = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens}
    return Publisher(broker.settings["kafka"], namespace=embedded["namespace"], **sasl)


async def test_the_pipeline_and_a_publisher_outlive_their_tokens(start, broker, issuer, credentials, embedded):
    api = await start(**credentials, kafka_oauth_extensions="logicalCluster=lkc-1", stages=["indexer", "committer"])
    async with publisher(broker, embedded, ClientCredentials(issuer.url, "app", SECRET, scope="kafka")) as direct:

        async def say_both_ways(city):
            await api.say(f"I live in {city}.", wait="searchable")
            [event_id] = await direct.publish([{"user_id": "u", "content": f"I work in {city}."}])
            await api.reaches("searchable", event_id)

        await say_both_ways("Oslo")
        await asyncio.sleep(issuer.seconds)
        await say_both_ways("Busan")
    assert len(await api.texts(kinds=["turn"])) == 4

    async def committed():
        return sum((await api.node.log.committed("committer", COMMANDS)).values()) == 4

    await eventually(committed)


async def test_a_token_file_is_read_again_when_it_is_replaced(broker, embedded, tmp_path):
    (file := tmp_path / "token").write_text(f"{token(8)}\n")
    async with open_log(Settings(**embedded | broker.settings, kafka_oauth_token_file=file)) as log:
        await log.publish([Outgoing(COMMANDS, b"k", b"before")])
        (new := tmp_path / "new").write_text(token(600))
        new.replace(file)
        await asyncio.sleep(8)
        await log.publish([Outgoing(COMMANDS, b"k", b"after")])
        assert sum((await log.bounds(COMMANDS))[1].values()) == 2
    async with publisher(broker, embedded, TokenFile(file)) as direct:
        assert await direct.publish([{"user_id": "u", "event_id": "e", "content": "Hello."}]) == ["e"]


async def test_a_worker_waits_while_its_token_is_refused(start, broker, tmp_path):
    (file := tmp_path / "token").write_text(token(10))
    expired = time.time() + 10
    api = await start(**broker.settings, kafka_oauth_token_file=file, stages=["indexer", "committer"])

    async def is_cut_off():
        return time.time() > expired + 3 and "unreachable" in await api.get("/healthz")

    await eventually(is_cut_off)
    file.write_text(token(600))
    await api.say("I live in Oslo.", wait="searchable")
    assert await api.texts() == ["I live in Oslo."]


async def test_a_token_is_shared_renewed_before_it_expires_and_kept_while_the_issuer_is_down(issuer, monkeypatch):
    issuer.seconds, passed, monotonic = 200, [0], time.monotonic
    monkeypatch.setattr("memstream.log.kafka.oauth.time", SimpleNamespace(monotonic=lambda: monotonic() + passed[0]))
    tokens = ClientCredentials(issuer.url, "app", SECRET, scope="kafka")
    [first] = set(await asyncio.gather(*(tokens.token() for _ in range(5))))
    assert len(issuer.asked_at) == 1
    passed[0] = 110
    assert (second := await tokens.token()) != first
    passed[0], issuer.status = 220, 503
    assert (await tokens.token(), len(issuer.asked_at)) == (second, 3)
    passed[0] = 330
    with pytest.raises(NoToken, match="answered 503"):
        await tokens.token()


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"kafka_oauth_client_secret": "wrong"}, "answered 401"), ({"kafka_oauth_scope": "other"}, "refused the OAuth")],
)
async def test_start_up_says_why_it_has_no_access(embedded, credentials, change, reason):
    with pytest.raises(Unavailable, match=reason):
        async with open_log(Settings(**embedded | credentials | change)):
            pass


async def test_a_publisher_says_why_it_has_no_token(broker, embedded, tmp_path):
    with pytest.raises(errors.Unavailable, match="cannot read the OAuth token file"):
        await publisher(broker, embedded, TokenFile(tmp_path / "absent")).__aenter__()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"kafka_sasl_mechanism": "OAUTHBEARER"}, "needs --kafka-oauth-token-url"),
        ({"kafka_oauth_token_url": "http://127.0.0.1/token"}, "go together"),
        ({"kafka_oauth_token_file": "token", "kafka_username": "u", "kafka_password": "p"}, "only one of"),
        ({"kafka_oauth_extensions": "cluster"}, "NAME=VALUE"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, complaint):
    with pytest.raises(Misconfigured, match=complaint):
        Settings(**settings)
