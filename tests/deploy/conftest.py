import os
import subprocess

import pytest
from deployed import ROOT
from scraping import Prometheus

import servers
import tools


@pytest.fixture(scope="session")
def tool(pytestconfig):
    """A program's path. The outer conftest shares this one's module name, so it cannot be imported."""
    outer = pytestconfig.pluginmanager.get_plugin(str(ROOT / "tests" / "conftest.py"))
    return lambda program: str(outer.needing_tools(tools.find, program))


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
