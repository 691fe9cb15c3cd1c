"""The programs that check the chart, the Compose file and the rules. Run it to install those that are missing."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from servers import CACHE, MissingTool, _build_once, _require

CONDA_PACKAGES = {
    "helm": "kubernetes-helm=4.2",
    "etcd": "etcd=3",
    "kube-apiserver": "kubernetes-server=1.34",
    "kubectl": "kubernetes-client=1.34",
    "docker-compose": "docker-compose=5",
}
FROM_DEBIAN = ("prometheus", "promtool")  # conda-forge's Prometheus comes without promtool


def find(program: str) -> Path:
    if found := shutil.which(program):
        return Path(found)
    if program in FROM_DEBIAN:
        return _build_once(CACHE / "prometheus", "Prometheus", _unpack_prometheus) / "usr" / "bin" / program
    package = CONDA_PACKAGES[program]
    return _build_once(CACHE / package.replace("=", "-"), program, _conda_create(package, program)) / "bin" / program


def _conda_create(package: str, program: str) -> Callable[[Path], None]:
    def build(folder: Path) -> None:
        _require("micromamba", "micromamba", f"Installing {program}")
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, package], check=True)

    return build


def _unpack_prometheus(folder: Path) -> None:
    """With package lists of its own and no installation, so that it needs no root and starts no service."""
    _require("apt-get", "apt", "Installing prometheus and promtool")
    scratch = folder.parent
    (scratch / "lists" / "partial").mkdir(parents=True)
    private = [f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}/cache", "-oAPT::Sandbox::User=root"]
    subprocess.run(["apt-get", "-qq", *private, "update"], check=True)
    # From Debian 13, promtool is a package of its own.
    subprocess.run(
        ["apt-get", "-qq", *private, "download", "?name(^prometheus$)|?name(^promtool$)"], check=True, cwd=scratch
    )
    for package in scratch.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    if not all((folder / "usr" / "bin" / program).exists() for program in FROM_DEBIAN):
        raise MissingTool("apt offers no Prometheus here: put `prometheus` and `promtool` on the PATH")


def install_all() -> None:
    """What cannot be installed is left out, except in CI."""
    for program in (*FROM_DEBIAN, *CONDA_PACKAGES):
        try:
            find(program)
        except MissingTool as error:
            if os.environ.get("CI"):
                sys.exit(str(error))
            print(f"{error}. Its tests will be left out.")


if __name__ == "__main__":
    install_all()
