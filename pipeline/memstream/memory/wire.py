"""How messages and records become bytes, and the format version that they carry."""

from collections.abc import Iterable
from typing import Any, Literal, Self, TypeVar

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from memstream.errors import NewerFormat, Unprocessable
from memstream.memory.ids import owner_of

FORMAT_VERSION = 4
GENERATION_SPAN = 10**10  # each generation of a topic numbers its offsets from a multiple of this

StageName = Literal[
    "indexer", "committer", "extractor", "resolver", "summarizer", "reflector", "backfill", "sweeper", "mapper",
    "notifier",
]  # fmt: skip


class Frozen(BaseModel):
    """An immutable model that ignores fields added by a later release.

    A field at its default is left out when encoded, so the defaults are part of the format.
    """

    model_config = ConfigDict(frozen=True, extra="ignore")


class Counts(Frozen):
    """A model whose fields are all numbers that add up."""

    @classmethod
    def summed(cls, counts: Iterable[Self]) -> Self:
        parts = list(counts)
        return cls(**{name: sum(getattr(each, name) for each in parts) for name in cls.model_fields})


def omitted_if_none(description: str | None = None) -> Any:
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Owned(Frozen):
    tenant: str
    user_id: str
    owner_hash: str = Field("", description="Stands in for an empty `user_id` on whatever may outlive an erasure.")

    @property
    def owner(self) -> str:
        return self.owner_hash or owner_of(self.tenant, self.user_id)

    @property
    def ownership(self) -> dict[str, Any]:
        """The fields that give another message the same owner."""
        return {"tenant": self.tenant, "user_id": self.user_id, "owner_hash": self.owner_hash}


def hashed_owner(tenant: str, owner: str) -> dict[str, Any]:
    """Ownership fields without the user id, for messages and records that outlive an erasure."""
    return {"tenant": tenant, "user_id": "", "owner_hash": owner}


class Position(Frozen):
    """Where and when the log appended a message. The topic is named without its namespace."""

    topic: str
    partition: int
    offset: int
    time: AwareDatetime

    def __str__(self) -> str:
        return f"{self.topic}-{self.partition}-{self.offset}"


Model = TypeVar("Model", bound=BaseModel)


def encode(message: BaseModel, **more: object) -> bytes:
    fields = message.model_dump(mode="json", exclude_defaults=True)
    return orjson.dumps({"format_version": FORMAT_VERSION, **fields, **more})


def decode(model: type[Model] | TypeAdapter[Model], data: bytes | str) -> Model:
    return validate(model, parse(data))


def parse(data: bytes | str) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Unprocessable(f"not JSON: {error}") from None


def validate(model: type[Model] | TypeAdapter[Model], fields: Any) -> Model:
    if not isinstance(fields, dict):
        raise Unprocessable("not a JSON object")
    version = fields.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormat(f"format version {version} needs a later release; this one reads up to {FORMAT_VERSION}")
    try:
        return model.validate_python(fields) if isinstance(model, TypeAdapter) else model.model_validate(fields)
    except ValidationError as error:
        raise Unprocessable(describe(error)) from None


def describe(error: ValidationError) -> str:
    """The first few validation errors, by field. Pydantic's own message would quote the input."""
    return "; ".join(
        ": ".join(
            filter(
                None, [".".join(str(part)[:50] for part in fault["loc"]), fault["msg"].removeprefix("Value error, ")]
            )
        )
        for fault in error.errors()[:5]
    )
