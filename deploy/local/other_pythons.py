"""Runs the tests that need no server on the oldest and the newest supported Python, unless this is that one."""

import os
import subprocess
import sys

import tools
from servers import MissingTool

if __name__ == "__main__":
    for version in tools.PYTHONS:
        if version == f"{sys.version_info.major}.{sys.version_info.minor}":
            continue
        try:
            python = tools.find(f"python{version}")
        except MissingTool as error:
            if os.environ.get("CI"):
                sys.exit(str(error))
            print(f"{error}. The tests on Python {version} are left out.")
            continue
        if subprocess.call(["make", "quick-tests", f"VENV=.venv-{version}", f"PYTHON={python}", "PROCESSES=0"]):
            sys.exit(f"The tests failed on Python {version}.")
