"""The reference of settings."""

import click

from memstream.cli.main import main
from memstream.settings import flag

_HEAD = """# Settings

Every option is also a variable: `--llm-model` is `MEMSTREAM_LLM_MODEL`. Give secrets as variables, since other users
can see a process's arguments. All processes of a deployment need the same namespace, servers, embedder, redaction and
sources file. A value after `=` is the default.
"""


def text() -> str:
    parameters = (each for name in ("serve", "worker") for each in main.commands[name].params)
    options = {str(each.name): each for each in parameters if isinstance(each, click.Option)}
    return "\n".join([_HEAD, *(f"- `{flag(name)}{_default(each)}`: {each.help}" for name, each in options.items()), ""])


def _default(option: click.Option) -> str:
    default = option.to_info_dict()["default"]
    return f"={str(default).removesuffix('.0')}" if default and not isinstance(default, bool) else ""
