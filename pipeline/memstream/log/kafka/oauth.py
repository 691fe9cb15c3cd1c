"""Tokens for SASL OAUTHBEARER. A client asks for one whenever it connects, from whichever thread it runs in."""

import asyncio
import ssl
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote_plus

import httpx
from aiokafka.abc import AbstractTokenProvider

_MAX_REUSE_SECONDS = 300.0  # so that a revoked token is soon replaced
_RETRY_SECONDS = 1.0
_TIMEOUT = 10.0


class NoToken(ConnectionError):
    """To aiokafka this is a failed connection, which it tries again."""


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, extensions: Mapping[str, str] | None) -> None:
        self._extensions = dict(extensions or {})

    def extensions(self) -> dict[str, str]:
        return self._extensions


class TokenFile(_Tokens):
    """A token that something else keeps fresh, such as Kubernetes. The file is read for every connection."""

    def __init__(self, path: Path | str, *, extensions: Mapping[str, str] | None = None) -> None:
        super().__init__(extensions)
        self._path = Path(path)

    async def token(self) -> str:
        try:
            token = self._path.read_text().strip()
        except (OSError, ValueError) as error:
            raise NoToken(f"cannot read the OAuth token file {self._path}: {type(error).__name__}") from None
        if not token:
            raise NoToken(f"the OAuth token file {self._path} is empty")
        return token


class ClientCredentials(_Tokens):
    """OAuth 2's client credentials grant. A token is replaced at half of its life, or kept for as long as that fails.

    `ca_file` holds certificates to trust besides the system's.
    """

    def __init__(
        self,
        token_url: str,
        client_id: str,
        client_secret: str,
        *,
        scope: str | None = None,
        extensions: Mapping[str, str] | None = None,
        ca_file: Path | str | None = None,
    ) -> None:
        super().__init__(extensions)
        self._url, self._ca_file = token_url, ca_file
        self._credentials = (quote_plus(client_id), quote_plus(client_secret))  # RFC 6749, section 2.3.1
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._lock = threading.Lock()
        self._token = self._failure = ""
        self._renew_at = self._expires_at = 0.0

    async def token(self) -> str:
        is_due = time.monotonic() >= self._renew_at
        is_being_renewed = self._lock.locked() and time.monotonic() < self._expires_at
        if is_due and not is_being_renewed:
            await asyncio.to_thread(self._renew)
        if time.monotonic() >= self._expires_at:
            raise NoToken(f"the OAuth token URL gave no token: {self._failure or 'it had expired'}")
        return self._token

    def _renew(self) -> None:
        with self._lock:
            if (asked_at := time.monotonic()) < self._renew_at:
                return
            try:
                self._token, seconds = self._fetch()
            except NoToken as error:
                self._failure, self._renew_at = str(error), time.monotonic() + _RETRY_SECONDS
            else:
                self._failure, self._expires_at = "", asked_at + seconds
                self._renew_at = asked_at + min(seconds / 2, _MAX_REUSE_SECONDS)

    def _fetch(self) -> tuple[str, float]:
        """The token and its life in seconds. No error quotes the reply, which may hold a secret."""
        try:
            trust = ssl.create_default_context()
            if self._ca_file:
                trust.load_verify_locations(self._ca_file)
            reply = httpx.post(self._url, data=self._form, auth=self._credentials, verify=trust, timeout=_TIMEOUT)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            raise NoToken(str(error) or type(error).__name__) from None
        if not reply.is_success:
            raise NoToken(f"it answered {reply.status_code}")
        try:
            fields = reply.json()
            return fields["access_token"].strip(), float(fields.get("expires_in") or 60)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise NoToken("its reply has no access_token") from None
