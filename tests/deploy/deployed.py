"""What a container would run, as a process here. Only its addresses are changed."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

import servers
from support.processes import memstream

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "deploy" / "prometheus" / "rules.yaml"
DASHBOARDS = {path.name: json.loads(path.read_text()) for path in sorted((ROOT / "dashboards").glob("*.json"))}


@dataclass
class Container:
    arguments: list[str]
    variables: dict[str, str]
    ports: dict[int, int]  # from the container's to this machine's

    def address(self, port):
        return f"127.0.0.1:{self.ports[int(port)]}"

    @property
    def settings(self):
        assert all(name.startswith("MEMSTREAM_") for name in self.variables)
        return {name.removeprefix("MEMSTREAM_"): value for name, value in self.variables.items()}

    async def run(self):
        code, output, errors = await memstream(*self.arguments, **self.settings)
        assert code == 0, errors
        return output


def on_loopback(commands):
    """Containers by name, from each one's arguments and variables. All their ports are drawn at once, so none clash."""
    free, containers = iter(servers.free_ports(3 * len(commands))), {}
    for name, (arguments, variables) in commands.items():
        ports = {port: next(free) for port in (8480, 8481, 9100)}
        moved = {"0.0.0.0": "127.0.0.1"} | {str(port): str(to) for port, to in ports.items()}
        containers[name] = Container(
            [moved.get(each, each) for each in arguments],
            {key: moved.get(value, value) for key, value in variables.items()},
            ports,
        )
    return containers


async def start_all(spawn, containers):
    return await asyncio.gather(*(spawn(*each.arguments, **each.settings) for each in containers.values()))
