"""Runs the tests that need no server on the oldest and the newest supported Python, unless this is that one."""

import subprocess
import sys

import tools

if __name__ == "__main__":
    for version in tools.PYTHONS:
        if version == f"{sys.version_info.major}.{sys.version_info.minor}":
            continue
        if not (python := tools.find_or_leave_out(f"python{version}")):
            continue
        if subprocess.call(["make", "quick-tests", f"VENV=.venv-{version}", f"PYTHON={python}", "PROCESSES=0"]):
            sys.exit(f"The tests failed on Python {version}.")
