"""The chart against a real API server. It has no nodes or controllers, so no pod runs."""

import json
import secrets
import ssl
from contextlib import suppress

import httpx
import pytest
import trustme
from chart import CHART, EXAMPLES, LEAST, helm_template

import servers
from memstream.cli.processes import STAGE_NAMES

OPERATORS_KINDS = [
    ("monitoring.coreos.com", "v1", "ServiceMonitor"),
    ("monitoring.coreos.com", "v1", "PrometheusRule"),
    ("keda.sh", "v1alpha1", "ScaledObject"),
]


def answers(url, **options):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, **options).status_code == 200
    return False


def etcd(folder, program, port, peer_port):
    client, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{peer_port}"
    flags = [f"--listen-client-urls={client}", f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}"]
    flags += [f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]
    return servers.Server([program, *flags], folder, lambda: answers(f"{client}/health"), {"url": client})


def apiserver(folder, program, port, etcd_url):
    authority, token, url = trustme.CA(), secrets.token_hex(16), f"https://127.0.0.1:{port}"
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    config = {
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(folder / "ca.pem")}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "memory"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | config))
    flags = [f"--etcd-servers={etcd_url}", f"--secure-port={port}", "--bind-address=127.0.0.1"]
    flags += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--token-auth-file=tokens.csv"]
    flags += ["--tls-cert-file=server.pem", "--tls-private-key-file=server.pem", "--authorization-mode=RBAC"]
    flags += ["--service-account-key-file=server.pem", "--service-account-signing-key-file=server.pem"]
    flags += ["--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"]
    trust, bearer = ssl.create_default_context(cafile=folder / "ca.pem"), {"Authorization": f"Bearer {token}"}
    return servers.Server([program, *flags], folder, lambda: answers(f"{url}/readyz", verify=trust, headers=bearer), {})


def definition(group, version, kind):
    """It accepts any fields, so it shows only that the object is well formed and of this kind."""
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    versions = [{"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    }


@pytest.fixture(scope="module")
def kube(run, tool, launch_for_module):
    """Like `run`, against a namespace that warns of any pod outside the restricted security profile."""
    *etcd_ports, port = servers.free_ports(3)
    storage = launch_for_module(etcd, tool("etcd"), *etcd_ports)
    server = launch_for_module(apiserver, tool("kube-apiserver"), port, storage.settings["url"])

    def kube(*command, **options):
        return run(*command, KUBECONFIG=server.folder / "kubeconfig", **options)

    kube("kubectl", "create", "namespace", "memory")
    kube("kubectl", "label", "namespace", "memory", "pod-security.kubernetes.io/warn=restricted")
    kube("kubectl", "create", "--filename", "-", input="\n".join(json.dumps(definition(*k)) for k in OPERATORS_KINDS))
    kube("kubectl", "wait", "--for=condition=Established", "customresourcedefinitions", "--all")
    yield kube
    server.stop(grace=0)
    storage.stop(grace=0)


def test_the_api_server_accepts_every_field_and_every_pod_is_restricted(run, kube):
    check = ["kubectl", "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename", "-"]
    manifests = helm_template(run, *EXAMPLES, values={})
    assert kube(*check, input=manifests).count("created") == manifests.count("\nkind: ")
    assert "unknown field" in kube(*check, input=manifests.replace("livenessProbe", "livelinessProbe"), fails=True)
    assert "PodSecurity" in kube(*check, input=manifests.replace("drop: [ALL]", "drop: []"), fails=True)


def test_it_installs_upgrades_and_uninstalls(kube):
    def deployments():
        items = json.loads(kube("kubectl", "get", "deployments", "--output", "json"))["items"]
        return {each["metadata"]["name"].removeprefix("memstream-"): each["metadata"]["generation"] for each in items}

    release = ["memstream", CHART, "--no-hooks"]  # Helm would wait for the topics job, which nothing here runs
    assert "STATUS: deployed" in kube("helm", "install", *release, "--values", "-", input=json.dumps(LEAST))
    assert deployments() == dict.fromkeys({"query", *STAGE_NAMES} - {"mapper", "notifier"}, 1)
    assert "REVISION: 2" in kube("helm", "upgrade", *release, *EXAMPLES)
    assert deployments() == dict.fromkeys({"query", *STAGE_NAMES} - {"mapper", "notifier"}, 2) | {"sidecar": 1}
    kube("helm", "uninstall", "memstream")
    assert deployments() == {}
