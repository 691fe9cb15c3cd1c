"""The inspector: static files that call the HTTP API from the browser, with the key of whoever opens them."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import FastAPI, Response

from memstream.api.errors import NotFound

PAGE = "index.html"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to parse any string as markup, so stored text can only be text.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # a browser must not mix modules of two releases
}


def mount(app: FastAPI) -> None:
    """Adds the inspector's routes. Files are read here once, so a name from a request never reaches the file system."""
    static = files(__name__) / "static"
    contents = _contents(static) | _contents(static / "panels", "panels/")
    page = contents.pop(PAGE)  # its links are relative to the root

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def inspector() -> Response:
        return _reply(PAGE, page)

    @app.api_route("/inspector/{name:path}", methods=["GET", "HEAD"], include_in_schema=False)
    async def inspector_file(name: str) -> Response:
        if name not in contents:
            raise NotFound("name", "the inspector has no such file")
        return _reply(name, contents[name])


def _contents(folder: Traversable, prefix: str = "") -> dict[str, bytes]:
    return {prefix + file.name: file.read_bytes() for file in folder.iterdir() if PurePath(file.name).suffix in _TYPES}


def _reply(name: str, content: bytes) -> Response:
    return Response(content, headers=_HEADERS, media_type=_TYPES[PurePath(name).suffix])
