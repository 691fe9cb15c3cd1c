"""Turning settings into options, and failures into one-line messages."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
import uvloop

from memstream.errors import Misconfigured, Unavailable
from memstream.settings import OPTIONS, flag

F = TypeVar("F", bound=Callable[..., Any])


def option(name: str, help: str, **keywords: Any) -> Callable[[F], F]:
    """An option that can also be set by the environment variable MEMSTREAM_<NAME>."""
    variable = f"MEMSTREAM_{name.upper()}"
    return click.option(flag(name), name, envvar=variable, show_envvar=True, show_default=True, help=help, **keywords)


def settings_options(*prefixes: str) -> Callable[[F], F]:
    """Adds an option for each setting whose name starts with one of `prefixes`, or for all if none is given."""

    def decorate(command: F) -> F:
        for setting in reversed(OPTIONS):
            if setting.name.startswith(prefixes or ""):
                keywords = {"default": setting.default, **_parsing(setting.type)}
                command = option(setting.name, setting.metadata["help"], **keywords)(command)
        return command

    return decorate


def _parsing(annotation: Any) -> dict[str, Any]:
    if get_origin(annotation) is Literal:
        return {"type": click.Choice(get_args(annotation))}
    plain = (get_args(annotation) or [annotation])[0]
    return {"is_flag": True} if plain is bool else {"type": click.Path(path_type=Path) if plain is Path else plain}


def run(main: Coroutine[Any, Any, None]) -> None:
    """Runs `main` with logging set up. SIGINT and SIGTERM cancel it, which drains the stages and commits offsets."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    logging.getLogger("memstream").setLevel(logging.INFO)
    for library in ("aiokafka", "faust", "mode", "weaviate-client"):
        logging.getLogger(library).addHandler(_rate_limited_handler())
        logging.getLogger(library).propagate = False

    async def until_stopped() -> None:
        task = asyncio.ensure_future(main)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    try:
        uvloop.run(until_stopped())
    except (Misconfigured, Unavailable) as error:
        raise click.ClickException(str(error)) from None


def async_command(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Makes a coroutine function usable as a click callback, through `run`."""

    @wraps(command)
    def callback(**options: Any) -> None:
        run(command(**options))

    return callback


def _rate_limited_handler() -> logging.Handler:
    """Logs an error at most once in 30 seconds. With a broker down, Kafka's clients repeat it 100 times a second."""
    last: dict[tuple[str, int], float] = {}

    def is_first_in_30_seconds(record: logging.LogRecord) -> bool:
        if record.created - last.get((record.pathname, record.lineno), 0) < 30:
            return False
        last[record.pathname, record.lineno] = record.created
        return True

    handler = logging.StreamHandler()
    handler.setFormatter(logging.root.handlers[0].formatter)
    handler.setLevel(logging.ERROR)
    handler.addFilter(is_first_in_30_seconds)
    return handler
