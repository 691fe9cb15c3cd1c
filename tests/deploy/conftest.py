import os
import subprocess

import pytest
from deployed import ROOT
from scraping import Prometheus

import servers


@pytest.fixture(scope="session")
def run(tool, tmp_path_factory):
    """Runs a program with none of the user's configuration, so that it finds no cluster or engine of theirs."""
    home = tmp_path_factory.mktemp("home")
    bare = {"PATH": os.environ["PATH"], "HOME": home, "KUBECONFIG": home / "none", "DOCKER_HOST": f"unix://{home}/none"}

    def run(program, *arguments, input=None, fails=False, **variables):
        command = [tool(program), *map(str, arguments)]
        done = subprocess.run(command, input=input, env=bare | variables, cwd=ROOT, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr if fails else done.stdout

    return run


@pytest.fixture
def prometheus(tool, tmp_path):
    """`prometheus(config, rules)` starts one that scrapes and evaluates every second."""
    started = []

    def start(config, rules):
        started.append(Prometheus(tool("prometheus"), tmp_path / "prometheus", servers.free_ports(1)[0], config, rules))
        started[-1].server.start()
        return started[-1]

    yield start
    for each in started:
        each.server.stop(grace=0)
