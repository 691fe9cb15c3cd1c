"""Reading the models of requests and replies."""

from collections.abc import Iterable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from memstream.api.calls import Call


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, other than None, without their validators."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for inner in get_args(annotation) for each in alternatives(inner)]
    return [] if annotation is NoneType else [annotation]


def is_nullable(annotation: Any) -> bool:
    return annotation is NoneType or (get_origin(annotation) is not list and NoneType in get_args(annotation))


def is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def models_in(annotation: Any) -> list[type[BaseModel]]:
    return (
        [annotation] if is_model(annotation) else [each for inner in get_args(annotation) for each in models_in(inner)]
    )


def choices_in(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [each for inner in get_args(annotation) for each in choices_in(inner)]


def bases_of(model: type[BaseModel]) -> list[type[BaseModel]]:
    """Without those that only hold settings."""
    return [base for base in model.__bases__ if issubclass(base, BaseModel) and base.model_fields]


def with_dependencies(models: Iterable[type[BaseModel]], *, bases: bool = False) -> list[type[BaseModel]]:
    """These models, each after the models of its fields and, if asked, after its bases."""

    def visit(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
        parents = bases_of(model) if bases else []
        for needed in [*parents, *(each for f in model.model_fields.values() for each in models_in(f.annotation))]:
            yield from visit(needed)
        yield model

    return list(dict.fromkeys(each for model in models for each in visit(model)))


def arguments(call: Call[Any, Any]) -> dict[str, FieldInfo]:
    """The request's fields: the user, those in the path, the other required ones, and then the options."""
    fields: dict[str, FieldInfo] = call.request.model_fields

    def place(name: str) -> tuple[bool, ...]:
        return not fields[name].is_required(), name != "user_id", name not in call.path_fields

    return {name: fields[name] for name in sorted(fields, key=place)}
