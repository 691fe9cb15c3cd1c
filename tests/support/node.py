"""Node.js packages for the tests that run a JavaScript client."""

import os
import shutil
import subprocess

import pytest

_QUIET = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts", "--prefer-offline"]


def npm_install(folder, *packages):
    """Installs these packages or, without any, those of the folder's package.json."""
    left_out = pytest.fail if os.environ.get("CI") else pytest.skip
    for tool in ("node", "npm"):
        if not shutil.which(tool):
            left_out(f"this test needs Node.js 20 or later, and `{tool}` is not on the PATH")
    options = [*_QUIET, "--no-package-lock", "--legacy-peer-deps", "--prefix", folder]
    if subprocess.run(["npm", "install", *options, *packages], cwd=folder).returncode:
        left_out("the packages did not install: `npm` failed, as it says above")
