"""A real Prometheus on loopback."""

import math

import httpx
import yaml

import servers
from support.client import eventually


class Prometheus:
    def __init__(self, program, folder, port, config, rules):
        folder.mkdir()
        quick = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config | quick))
        (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
        self.url = f"http://127.0.0.1:{port}"
        data = "--storage.tsdb.path=data"  # Debian's build defaults to a folder of the system's
        self.server = servers.Server(
            [program, "--config.file=prometheus.yaml", data, f"--web.listen-address=127.0.0.1:{port}"],
            folder,
            lambda: b"Server is ready" in (folder / "server.log").read_bytes(),
            {},
        )

    async def get(self, path, **params):
        async with httpx.AsyncClient(trust_env=False, timeout=30) as http:
            reply = await http.get(f"{self.url}/api/v1/{path}", params=params)
        assert reply.status_code == 200, (params, reply.text)
        return reply.json()["data"]

    async def series(self, query):
        """Labels and value of each series that has a number. A NaN draws nothing, so it is no answer."""
        found = [(each["metric"], float(each["value"][1])) for each in (await self.get("query", query=query))["result"]]
        return [(labels, value) for labels, value in found if math.isfinite(value)]

    async def has_scraped(self, targets):
        await eventually(lambda: self.series(f"count(sum_over_time(up[1m]) >= 2) == {targets}"))
