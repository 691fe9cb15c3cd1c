"""`memstream search`, `memstream context`, `memstream ask` and `memstream profile`."""

import json
from collections.abc import Sequence
from typing import Any, BinaryIO

import click

from memstream.cli.client import Api, one_line, pass_api, user_option, without_none
from memstream.cli.options import F, option

_LINE_CHARS = 200


def _question_options(command: F) -> F:
    least = option("min_relevance", "Leave out what is below this. 0 leaves nothing out.", type=click.FloatRange(0, 1))
    explain = option("explain", "Give the reasons for each result.", is_flag=True)
    return least(_scope_options(explain(command)))


def _scope_options(command: F) -> F:
    session = option("exclude_session", "Leave out what was said in this session alone.")
    shared = click.option("--shared", multiple=True, help="Also read this id's memory, such as a team's. Repeatable.")
    return session(shared(command))


def _filter_options(command: F) -> F:
    kinds = option("kinds", "Only these: turn, fact, summary or reflection, separated by commas.")
    as_of, known_at = (
        option("as_of", "What was true at this time."),
        option("known_at", "What was believed at this time."),
    )
    return kinds(as_of(known_at(command)))


@click.command()
@click.argument("query", nargs=-1, required=True)
@option("user", "Whose memory to search.", required=True)
@option("limit", "Results to show.", default=10)
@_filter_options
@_question_options
@pass_api
def search(api: Api, query: Sequence[str], **options: Any) -> None:
    """Search one user's memory in a running service.

    Each line starts with the result's relevance, from 0 to 1.
    """
    reply = api.call("POST", "/v1/search", _given(query=" ".join(query), **options))
    api.show(reply, lambda _: [line for each in reply["results"] for line in (result_line(each), *_reasons(each))])


@click.command()
@click.argument("query", nargs=-1, required=True)
@user_option
@option("max_tokens", "The most that the block may take.", default=2000)
@option("no_profile", "Leave the profile out.", is_flag=True)
@option("no_trace", "Keep no trace of this context.", is_flag=True)
@_filter_options
@_question_options
@pass_api
def context(api: Api, query: Sequence[str], no_profile: bool, no_trace: bool, **options: Any) -> None:
    """Print the block for a prompt, and its trace id."""
    body = _given(query=" ".join(query), profile=not no_profile, trace=not no_trace, **options)
    reply = api.call("POST", "/v1/context", body)
    api.show(reply, lambda _: [reply["text"]], "")
    # On standard error, so that the output can still go into a prompt.
    for number, item in enumerate(reply["items"] if options["explain"] and not api.as_json else (), start=1):
        relevance = "" if item.get("relevance") is None else f", relevance {item['relevance']:.2f}"
        heading = f"[{number}] {item.get('section') or item['kind']}{relevance}"
        click.echo("\n".join([heading, *_reasons(item)]), err=True)
    trace = f"; trace {reply['trace_id']}" if reply["trace_id"] else ""
    click.echo(f"{reply['tokens']:,} tokens{trace}", err=True)


@click.command()
@click.argument("query", nargs=-1, required=True)
@user_option
@click.option("--schema", type=click.File("rb"), help="A file with the JSON Schema of the answer.")
@_filter_options
@_scope_options
@pass_api
def ask(api: Api, query: Sequence[str], schema: BinaryIO | None, **options: Any) -> None:
    """Have the service's model answer a question from one user's memory."""
    try:
        body = _given(query=" ".join(query), response_schema=json.load(schema) if schema else None, **options)
    except (ValueError, RecursionError):
        raise click.BadParameter("is not JSON", param_hint="--schema") from None
    with api.stream("POST", "/v1/ask", body, accept=(429,)) as sent:  # a day's budget is not worth waiting for
        reply = json.loads(sent.read())
    if not sent.is_success:
        raise click.ClickException(one_line(reply["detail"], 2000))
    text = json.dumps(reply["data"], indent=2, ensure_ascii=False) if reply["data"] is not None else reply["answer"]
    lines = [line[: len(line) - len(line.lstrip(" "))] + one_line(line, len(text)) for line in text.split("\n")]
    api.show(reply, lambda _: lines if reply["known"] else [], "the memory does not say")
    for cited in () if api.as_json else reply["citations"]:
        click.echo(one_line(f"{cited['kind']} {', '.join(cited['sources'][:3])}: {cited['quote']}"), err=True)


@click.command()
@user_option
@option("max_tokens", "The budget of the context that it opens.", default=2000)
@_filter_options
@pass_api
def profile(api: Api, **options: Any) -> None:
    """Print the lines that every context of a user opens with."""
    reply = api.call("GET", "/v1/profile", **_given(**options))
    api.show(reply, lambda _: [reply["text"]], "")
    click.echo(f"{reply['tokens']:,} tokens", err=True)


def _given(
    user: str,
    kinds: str | None,
    exclude_session: str | None = None,
    shared: Sequence[str] = (),
    **options: Any,
) -> dict[str, Any]:
    """Returns the given options under the API's names. The service has defaults for the others."""
    named: dict[str, Any] = {"user_id": user, "exclude_session_id": exclude_session}
    named |= {"kinds": kinds.replace(",", " ").split() if kinds else None, "shared": list(shared) or None}
    return without_none(named | options)


def result_line(result: dict[str, Any]) -> str:
    speaker = f"{result['name']}: " if result["name"] else ""
    fits = len(speaker + result["text"]) <= _LINE_CHARS and not result.get("tool_text")
    text = one_line(speaker + (result["text"] if fits else result.get("passage") or result["text"]), _LINE_CHARS)
    mark = "  [outdated]" if result["outdated"] else ""
    return f"{result['relevance']:5.2f}  {result['kind']:<7}  {str(result['timestamp'])[:10]}  {text}{mark}"


def _reasons(result: dict[str, Any]) -> list[str]:
    return [f"       {one_line(reason)}" for reason in result.get("reasons", ())]


@click.command()
@user_option
@click.option("--as-of", help="As they stood at this time.")
@pass_api
def projects(api: Api, user: str, as_of: str | None) -> None:
    """List a user's ongoing subjects, each with its state."""
    found = list(api.paginate("/v1/projects", "projects", user_id=user, as_of=as_of))
    api.show({"projects": found}, lambda _: [line for each in found for line in _project_lines(each)], "no projects")


def _project_lines(project: dict[str, Any]) -> list[str]:
    state = (each for part in ("goal", "decisions", "plan", "next_step") for each in project[part])
    lines = (f"    {each['timestamp'][:10]}  {each['type']:<9}  {one_line(each['text'], 200)}" for each in state)
    return [f"{project['last_active_at'][:10]}  {one_line(project['title'])}", *lines]
