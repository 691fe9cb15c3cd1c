"""The programs that check the chart, the rules and the inspector. Run it to install those that are missing."""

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
AXE_CORE = "axe-core@4.14.1"
PYTHONS = ("3.11", "3.14")  # the oldest and the newest supported; ONNX Runtime has no build for 3.15
FROM_DEBIAN = ("prometheus", "promtool")  # conda-forge's Prometheus comes without promtool
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
_CHROMIUM_LAUNCHER = """#!/bin/sh
usr=$(dirname "$0")/usr
export LD_LIBRARY_PATH="$usr/lib/chromium:$(printf '%s:' "$usr"/lib/*-gnu "$usr"/lib/*-gnu/pulseaudio)$usr/lib"
export XDG_DATA_HOME="$usr/share"  # fonts are looked for here
exec "$usr/lib/chromium/chromium" "$@"
"""


def find(program: str) -> Path:
    if program == "axe-core":
        folder = _build_once(CACHE / AXE_CORE.replace("@", "-"), program, _install_axe)
        return folder / "node_modules" / "axe-core" / "axe.min.js"
    names = (os.environ.get("CHROMIUM", ""), *CHROMIUM_NAMES) if program == "chromium" else (program,)
    found = next(filter(None, map(shutil.which, names)), None)
    is_python = program.startswith("python")
    # A version manager puts a launcher on the PATH also for a Python that is not selected.
    if found and not (is_python and subprocess.run([found, "-V"], capture_output=True).returncode):
        return Path(found)
    if program == "chromium":
        return _build_once(CACHE / "chromium", "Chromium", _unpack_chromium) / "chromium"
    if program in FROM_DEBIAN:
        return _build_once(CACHE / "prometheus", "Prometheus", _unpack_prometheus) / "usr" / "bin" / program
    package = program.replace("python", "python=") if is_python else CONDA_PACKAGES[program]
    return _build_once(CACHE / package.replace("=", "-"), program, _conda_create(package, program)) / "bin" / program


def _install_axe(folder: Path) -> None:
    _require("npm", "Node.js 20", "Installing axe-core")
    folder.mkdir()
    options = ["--no-audit", "--no-fund", "--no-update-notifier", "--no-package-lock", "--ignore-scripts"]
    subprocess.run(["npm", "install", "--prefix", folder, *options, AXE_CORE], check=True)


def _conda_create(package: str, program: str) -> Callable[[Path], None]:
    def build(folder: Path) -> None:
        _require("micromamba", "micromamba", f"Installing {program}")
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, package], check=True)

    return build


def _unpack(folder: Path, program: str, *command: str) -> None:
    """With package lists of its own and no installation, so that it needs no root and starts no service."""
    _require("apt-get", "apt", f"Installing {program}")
    scratch = folder.parent
    for part in ("lists", "cache/archives"):
        (scratch / part / "partial").mkdir(parents=True)
    private = [f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}/cache", "-oDebug::NoLocking=1"]
    for arguments in (("update",), command):
        subprocess.run(["apt-get", "-qq", "-oAPT::Sandbox::User=root", *private, *arguments], check=True, cwd=scratch)
    for package in list(scratch.rglob("*.deb")):
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)


def _unpack_chromium(folder: Path) -> None:
    """With those of its libraries that the system lacks."""
    _unpack(
        folder, "Chromium", "install", "--download-only", "--no-install-recommends", "chromium", "fonts-dejavu-core"
    )
    if not (folder / "usr" / "lib" / "chromium" / "chromium").exists():
        raise MissingTool("apt offers no Chromium here: install it, or set CHROMIUM to its path")
    (folder / "chromium").write_text(_CHROMIUM_LAUNCHER)
    (folder / "chromium").chmod(0o755)


def _unpack_prometheus(folder: Path) -> None:
    # From Debian 13, promtool is a package of its own.
    _unpack(folder, "prometheus and promtool", "download", "?name(^prometheus$)|?name(^promtool$)")
    if not all((folder / "usr" / "bin" / program).exists() for program in FROM_DEBIAN):
        raise MissingTool("apt offers no Prometheus here: put `prometheus` and `promtool` on the PATH")


def find_or_leave_out(program: str) -> Path | None:
    """None if it cannot be installed, so that its tests are left out. In CI that ends the run."""
    try:
        return find(program)
    except MissingTool as error:
        if os.environ.get("CI"):
            sys.exit(str(error))
        print(f"{error}. Its tests will be left out.")
        return None


if __name__ == "__main__":
    for needed in (*FROM_DEBIAN, *CONDA_PACKAGES, "chromium", "axe-core"):
        find_or_leave_out(needed)
