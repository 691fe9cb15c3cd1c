"""API keys: who is calling, and what they may do."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from memstream.api.errors import Forbidden, TooMany, Unauthorized
from memstream.concurrency.token_bucket import TokenBucket
from memstream.errors import Misconfigured, Unprocessable
from memstream.memory.ids import DEFAULT_TENANT
from memstream.memory.input.fields import Id
from memstream.memory.input.turns import read_json
from memstream.memory.wire import describe
from memstream.settings import Settings
from memstream.telemetry import metrics

Right = Literal["read", "write", "admin"]  # each includes those before it
Need = Literal[Right, "manage"]  # an admin manages every user, and a bound key with that mark its own
_RIGHTS: tuple[str, ...] = get_args(Right)
_MARKS = ("sensitive", "manage")
MAX_SHARED_PER_KEY = 10_000


class Caller(BaseModel):
    """The defaults describe any caller of a service that has no keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tenant: Id = DEFAULT_TENANT
    rights: Right = "admin"
    user_id: Id | None = None
    shared: frozenset[Id] = Field(frozenset(), max_length=MAX_SHARED_PER_KEY)  # what a bound key may name in `shared`
    sensitive: bool = False
    manage: bool = False
    name: str | None = None

    @property
    def sees_sensitive(self) -> bool:
        return self.sensitive or self.rights == "admin"

    @property
    def manages(self) -> bool:
        return self.manage or self.rights == "admin"

    def require(self, right: Need) -> None:
        if right == "manage":
            if not self.manages:
                _forbid("this call needs a key with admin rights, or one that is bound to this user and has +manage")
        elif _RIGHTS.index(self.rights) < _RIGHTS.index(right):
            _forbid(f"this call needs a key with {right} rights")

    def require_user(self, user_id: str | None) -> None:
        """Refuses a key that is bound to another user. None stands for all of the tenant's users."""
        if self.user_id not in (None, user_id):
            _forbid("this key is bound to one user, and the call is not about that user alone")

    def may_read_shared(self, user_id: str) -> bool:
        return self.user_id in (None, user_id) or user_id in self.shared

    def require_shared(self, user_id: str) -> None:
        if not self.may_read_shared(user_id):
            _forbid(f"this key is bound to one user, and its own `shared` list does not have {user_id!r}")


def _forbid(reason: str) -> None:
    metrics.REFUSED.labels("rights").inc()
    raise Forbidden(reason)


class _Entry(Caller):
    key: str = Field(pattern=r"^[!-~]+$", repr=False)

    @model_validator(mode="after")
    def _shares_only_if_bound(self) -> Self:
        if self.shared and self.user_id is None:
            raise ValueError("shared needs user_id: a key that is bound to no user reads every id of its tenant")
        if self.manage and self.user_id is None:
            raise ValueError("manage needs user_id: only an admin key may manage every user")
        return self


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._callers: dict[bytes, tuple[Caller, TokenBucket]] = {}
        for number, entry in enumerate(_entries(settings), start=1):
            if (hashed := _hash(entry.key)) in self._callers:
                raise Misconfigured(f"API key {number} is given twice")
            caller = Caller(**entry.model_dump(exclude={"key"}) | {"name": entry.name or f"key-{hashed.hex()[:6]}"})
            self._callers[hashed] = caller, TokenBucket(settings.rate_limit, max(settings.rate_limit, 1))

    @property
    def tenants(self) -> set[str]:
        return {caller.tenant for caller, _ in self._callers.values()} or {DEFAULT_TENANT}

    def __bool__(self) -> bool:
        return bool(self._callers)

    def authenticate(self, headers: Mapping[str, Any]) -> Caller:
        """The caller with this request's key. Keys are looked up by hash, so timing reveals nothing about them."""
        if not self._callers:
            return Caller()
        scheme, _, given = str(headers.get("authorization", "")).partition(" ")
        key = given.strip() if scheme.lower() in ("bearer", "token") else str(headers.get("x-api-key", ""))
        if (hashed := _hash(key)) not in self._callers:
            metrics.REFUSED.labels("key").inc()
            raise Unauthorized("this API key is not known" if key else "send an API key: Authorization: Bearer KEY")
        caller, bucket = self._callers[hashed]
        if wait := bucket.wait():
            metrics.REFUSED.labels("rate").inc()
            raise TooMany("this key is over its limit of calls a second", retry_after=wait)
        bucket.take(1)
        return caller


def _hash(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _entries(settings: Settings) -> list[_Entry]:
    texts = {"--api-keys": settings.api_keys} if settings.api_keys else {}
    if file := settings.api_keys_file:
        try:
            texts["--api-keys-file"] = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise Misconfigured(f"--api-keys-file: cannot read {file} as UTF-8 ({type(error).__name__})") from None
    entries = []
    for option, text in texts.items():
        try:
            listed = _listed(text.strip())
            for number, fields in enumerate(listed, start=1):
                try:
                    entries.append(_Entry.model_validate(fields))
                except ValidationError as error:  # neither message quotes the text, which holds the keys
                    raise Unprocessable(f"key {number}: {describe(error)}") from None
        except Unprocessable as error:
            raise Misconfigured(f"{option}: {error}") from None
        if not listed:
            raise Misconfigured(f"{option} holds no key; leave it out to serve loopback without keys")
    return entries


def _listed(text: str) -> list[Any]:
    if text.startswith(("[", "{")):
        found = read_json(text)
        return found if isinstance(found, list) else [found]
    entries = []
    for entry in filter(str.strip, re.split(r"[,\n]", re.sub(r"(?m)^\s*#.*", "", text))):
        parts = (part.strip() for part in entry.split(":", 3))
        fields: dict[str, Any] = dict(zip(("key", "tenant", "rights", "user_id"), parts, strict=False))
        if "rights" in fields:
            rights, *marks = (part.strip() for part in fields["rights"].lower().split("+"))
            if set(marks).issubset(_MARKS):  # otherwise it is refused as a right that does not exist
                fields |= {"rights": rights} | dict.fromkeys(marks, True)
        entries.append(fields)
    return entries
