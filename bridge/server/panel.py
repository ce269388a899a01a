"""Serving the panel's built files. They hold no data, so they need no token."""

import functools
from importlib import resources
from pathlib import Path

from aiohttp import web

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
    "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "frame-src http://*.localhost:*"
)
# These are not left to `mimetypes`, which takes them from the machine's own settings.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".webmanifest": "application/manifest+json",
}


@functools.cache
def _root() -> Path:
    return Path(str(resources.files("bridge_web"))) / "static"


def _files() -> dict[str, Path]:
    return {file.relative_to(_root()).as_posix(): file for file in _root().rglob("*") if file.suffix in _TYPES}


async def serve_file(request: web.Request) -> web.Response:
    """A path with no extension is one of the panel's own pages."""
    path = request.match_info["path"]
    file = _files().get(path if "." in path else "index.html")
    if file is None:
        raise web.HTTPNotFound
    caching = "max-age=31536000, immutable" if path.startswith("assets/") and "." in path else "no-cache"
    response = web.Response(
        body=file.read_bytes(), content_type=_TYPES[file.suffix], headers={"Cache-Control": caching}
    )
    response.enable_compression()
    return response
