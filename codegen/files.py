"""Each generated file, and its text."""

import subprocess
import sys
from pathlib import Path

from codegen import client, proto, reference, settings, typescript

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "pipeline" / "memstream"
PROTO = PACKAGE / "api" / "v1" / "memstream.proto"
NOTICE = "Generated from api/calls.py and api/schema by `make format`. Do not edit."


def generated() -> dict[Path, str]:
    return {
        PROTO: f"// {NOTICE}\n{proto.text()}",
        PACKAGE / "client" / "calls.py": _formatted(f"# {NOTICE}\n{client.calls_module()}"),
        PACKAGE / "client" / "replies.py": _formatted(f"# {NOTICE}\n{client.replies_module()}"),
        ROOT / "clients" / "typescript" / "src" / "calls.ts": f"// {NOTICE}\n{typescript.text()}",
        ROOT / "docs" / "configuration.md": f"<!-- Generated from settings.py by `make format`. -->\n{settings.text()}",
        ROOT / "docs" / "reference.md": f"<!-- {NOTICE} -->\n{reference.text()}",
    }


def _formatted(source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "generated.py"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, encoding="utf-8", check=True, cwd=ROOT).stdout
