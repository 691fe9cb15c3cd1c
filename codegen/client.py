"""The client's calls and replies. They are plain copies, so that the client needs none of the server's libraries."""

import ast
import inspect
import textwrap
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.alias_generators import to_pascal
from pydantic.fields import FieldInfo

from codegen.models import alternatives, arguments, bases_of, is_model, is_nullable, with_dependencies
from memstream.api import calls
from memstream.api.calls import CALLS, Call
from memstream.memory.input.turns import Turn
from memstream.memory.records import SearchKind
from memstream.memory.values import FactType
from memstream.settings import Feature

_ALIASES = {"FactType": FactType, "Kind": SearchKind, "Feature": Literal[Feature, "none"]}
_SLOW_SECONDS = 600.0

# These are optional, but they are what the call is about, so they need no keyword.
_ALSO_POSITIONAL = {"search": "query", "context": "query", "list_proposals": "user_id", "call_tool": "arguments"}

_CALLS = '''"""Every call: its route, arguments and reply, and whether it may be sent twice.

The service checks the arguments and holds their defaults.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import EllipsisType
from typing import Any, Literal

from pydantic import BaseModel

from memstream.client import replies, special_calls
from memstream.client.methods import Method, Pager
from memstream.client.turns import Time, Turn
from memstream.client.wire import Call, Effect, Paging
'''

_REPLIES = '''"""What the service answers.

A later release may add fields, which are kept in `model_extra`, and values, so no field here is a closed set.
"""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

class Paged(Reply):
    next_cursor: str | None

class Fault(Reply):
    field: str
    detail: str

class Problem(Reply):
    """RFC 9457."""

    type: str = "about:blank"
    title: str = ""
    status: int
    detail: str
    field: str | None = None
    errors: list[Fault] = Field([])

class Export(Reply):
    lines: list[str]
'''


def calls_module() -> str:
    aliases = (f"{name} = Literal{list(get_args(literal))}" for name, literal in _ALIASES.items())
    methods = (f"    {line}" for name, call in CALLS.items() for line in _methods(name, call))
    return "\n".join([_CALLS, *aliases, *(_call_class(*each) for each in CALLS.items()), "class Methods:", *methods])


def replies_module() -> str:
    replies = with_dependencies((call.reply for call in CALLS.values() if call is not calls.export), bases=True)
    return "\n".join([_REPLIES, *map(_reply_class, replies)])


def iterator_name(name: str, call: Call[Any, Any]) -> str | None:
    is_paged = "cursor" in call.request.model_fields and call is not calls.export
    return f"iter_{name.removeprefix('list_')}" if is_paged else None


def _methods(name: str, call: Call[Any, Any]) -> list[str]:
    lines = [f"{name} = Method({to_pascal(name)})"]
    if iterator := iterator_name(name, call):
        items = next(field for field in call.reply.model_fields if field != "next_cursor")
        lines.append(f"{iterator} = Pager({to_pascal(name)}, lambda page: page.{items})")
    return lines


def _call_class(name: str, call: Call[Any, Any]) -> str:
    own, fields = to_pascal(name), arguments(call)
    reply = f"replies.{own if call is calls.export else call.reply.__name__}"
    base = f"{'Paging' if iterator_name(name, call) else 'Call'}[{reply}]"
    if call is calls.export or base.startswith("Paging"):
        fields = {field: info for field, info in fields.items() if field not in ("limit", "cursor")}
    settings = {
        "route": repr(call.route),
        "reply": reply,
        "in_query": call.body_model and repr(tuple(call.query_fields)),
        "effect": call.retry and f"Effect.{call.retry.upper()}",
        "guard": call.guard and repr(call.guard),
        "waits": call.slow and _SLOW_SECONDS,
    }
    declared = {field: _argument(call, field, info) for field, info in fields.items()}
    positional = [field for field in declared if "=" not in declared[field] or field == _ALSO_POSITIONAL.get(name)]
    by_keyword = [declared[field] for field in declared if field not in positional]
    lines = [
        _docstring(call.summary),
        *(f"{setting} = {value}" for setting, value in settings.items() if value),
        "",
        *(declared[field] for field in positional),
        *(["_: KW_ONLY", *by_keyword] if by_keyword else []),
    ]
    base = f"special_calls.{own}" if own in _special_calls() else base
    return f"@dataclass\nclass {own}({base}):\n" + textwrap.indent("\n".join(lines), "    ")


@cache
def _special_calls() -> set[str]:
    """Read from the source, since importing the client would need the files that are being generated."""
    source = (files("memstream") / "client" / "special_calls.py").read_bytes()
    return {node.name for node in ast.parse(source).body if isinstance(node, ast.ClassDef)}


def _argument(call: Call[Any, Any], name: str, field: FieldInfo) -> str:
    if (call, name) == (calls.import_lines, "lines"):
        return "lines: Iterable[str]"
    declared = f"{name}: {_argument_type(field.annotation)}"
    if name in getattr(call.request, "clearable", ()):
        return f"{declared} | EllipsisType | None = ..."
    return declared if field.is_required() else f"{declared} | None = None"


def _argument_type(annotation: Any) -> str:
    def one(type_: Any) -> str:
        origin, inner = get_origin(type_), get_args(type_)
        if origin is Literal:
            return next((name for name, each in _ALIASES.items() if each == type_), f"Literal{list(inner)}")
        if origin in (list, tuple):
            return "Iterable[Turn]" if inner[0] is Turn else f"Sequence[{_argument_type(inner[0])}]"
        if origin is dict or is_model(type_):
            return "Mapping[str, Any]" + " | BaseModel" * is_model(type_)
        return "Time" if type_ is datetime else str(type_.__name__)

    return " | ".join(map(one, alternatives(annotation)))


def _reply_class(model: type[BaseModel]) -> str:
    bases = [base.__name__ for base in bases_of(model)]
    own = {name: model.model_fields[name] for name in inspect.get_annotations(model)}
    lines = [_docstring(model.__doc__)] if model.__doc__ else []
    lines += [f"{name}: {_reply_type(field.annotation)}{_reply_default(field)}" for name, field in own.items()]
    bases += ["Paged"] if "next_cursor" in own else []
    return f"class {model.__name__}({', '.join(bases or ['Reply'])}):\n" + textwrap.indent(
        "\n".join(lines or ["pass"]), "    "
    )


def _reply_default(field: FieldInfo) -> str:
    if field.is_required():
        return ""
    if isinstance(field.default, BaseModel):
        return f" = Field(default_factory={type(field.default).__name__})"
    return f" = Field({field.default!r})" if field.default in ([], {}) else f" = {field.default!r}"


def _reply_type(annotation: Any) -> str:
    def one(type_: Any) -> str:
        if get_origin(type_) in (list, dict):
            return f"{type_.__name__}[{', '.join(map(_reply_type, get_args(type_)))}]"
        return "str" if get_origin(type_) is Literal else str(type_.__name__)

    types = list(map(one, alternatives(annotation)))
    if len(types) > 1:
        return f'Annotated[{" | ".join(types)}, Field(union_mode="left_to_right")]'
    return types[0] + " | None" * is_nullable(annotation)


def _docstring(text: str) -> str:
    return '"""' + "\n".join(textwrap.wrap(text, 110)) + '"""\n'
