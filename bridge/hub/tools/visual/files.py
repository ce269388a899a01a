"""Serving a page its files. Chromium gets no file:// access, so each one passes the session's policy."""

import asyncio
import contextlib
import mimetypes
import os
import stat
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from bridge.model.calls import Read
from bridge.model.decisions import Decision, Ruling
from bridge.model.errors import BridgeError, InvalidInput, NotFound, TooLarge
from bridge.model.places import Places, is_within

FILES_HOST = "workspace.localhost"
_MAX_FILE_BYTES = 50 << 20
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".webp": "image/webp", ".avif": "image/avif"}


class Files:
    """The site around one page. Its `/` is the top of the workspace, and failing that the page's own folder."""

    def __init__(
        self, page: str, places: Places, judge: Callable[[Read], Decision], mask: Callable[[bytes], bytes]
    ) -> None:
        self._mask = mask
        self._judge = judge
        self._allowed(page)
        self._page = os.path.join(page, "index.html") if os.path.isdir(page) else page
        self._folder = os.path.dirname(self._page)
        roots = (places.workspace, *places.folders, places.scratch_folder)
        self._top = next((root for root in roots if is_within(self._page, root)), self._folder)
        self._reading = asyncio.Semaphore(4)

    @property
    def url(self) -> str:
        return f"http://{FILES_HOST}/{quote(os.fsencode(os.path.relpath(self._page, self._top)))}"

    def check_page(self) -> None:
        self._read(self._page)

    def _allowed(self, path: str) -> str:
        """The real path."""
        if "\0" in path:
            raise NotFound("A file's name cannot hold a NUL.")
        real = os.path.realpath(path)
        decision = self._judge(Read((path, real)))
        if decision.ruling is not Ruling.ALLOW:
            raise InvalidInput(f"The browser loads only files that need no approval. {decision.reason}")
        return real

    def _read(self, path: str) -> tuple[str, bytes]:
        """The real path, and the content."""
        real = self._allowed(path)
        try:
            with open(_open_without_links(real), "rb") as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    raise NotFound(f"{path} is not a regular file.")
                data = file.read(_MAX_FILE_BYTES + 1)
        except OSError as error:
            raise NotFound(f"Cannot read {path}: {error.strerror}.") from None
        if len(data) > _MAX_FILE_BYTES:
            raise TooLarge(f"{path} is larger than {_MAX_FILE_BYTES >> 20} MiB.")
        return real, data

    def _respond(self, url_path: str) -> web.Response:
        name = os.path.normpath("/" + url_path.lstrip("/")).lstrip("/")
        for folder in (self._top, self._folder):
            path = os.path.join(folder, name)
            path = os.path.join(path, "index.html") if os.path.isdir(path) else path
            try:
                real, data = self._read(path)
            except NotFound:
                continue
            except TooLarge:
                return web.Response(status=413, reason="blocked: the file is too large")
            except BridgeError:
                return web.Response(status=403, reason="blocked: the session cannot read this file unasked")
            body = data if _is_media(real, data) else self._mask(data)
            return web.Response(body=body, headers={"Content-Type": _content_type(path, data)})
        # Chromium asks for an icon by itself, and that is no fault of the page.
        return web.Response(status=204 if name == "favicon.ico" else 404)

    async def respond(self, url_path: str) -> web.Response:
        async with self._reading:
            return await asyncio.to_thread(self._respond, url_path)


@contextlib.asynccontextmanager
async def serving(socket_path: Path, respond: Callable[[str], Awaitable[web.Response]]) -> AsyncIterator[None]:
    async def handle(request: web.BaseRequest) -> web.Response:
        return await respond(request.path) if request.method in ("GET", "HEAD") else web.Response(status=405)

    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.UnixSite(runner, socket_path).start()
        yield
    finally:
        await runner.cleanup()


def _content_type(path: str, data: bytes) -> str:
    kind = _TYPES.get(Path(path).suffix.lower()) or mimetypes.guess_type(path)[0] or "text/plain"
    if kind.startswith("text/"):
        with contextlib.suppress(UnicodeDecodeError):  # A file in another encoding names it itself.
            data.decode()
            return f"{kind}; charset=utf-8"
    return kind


def _is_media(real: str, data: bytes) -> bool:
    """Masking could damage such a file. Its name alone cannot tell, since a key file can be given a picture's."""
    kind = _content_type(real, data)
    is_named_so = kind.startswith(("image/", "font/", "audio/", "video/", "application/wasm")) and "svg" not in kind
    return is_named_so and b"\0" in data


def _open_without_links(real: str) -> int:
    """A command may have put a link in the path's way since it was judged."""
    with folder_of(real) as folder:
        return os.open(os.path.basename(real), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)


@contextlib.contextmanager
def folder_of(real: str, make: bool = False) -> Iterator[int]:
    """Opens the folder that holds `real`, through no link."""
    folder = os.open("/", os.O_RDONLY)
    try:
        for each in real.strip("/").split("/")[:-1]:
            if make and not os.access(each, os.F_OK, dir_fd=folder):
                os.mkdir(each, dir_fd=folder)
            flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
            outer, folder = folder, os.open(each, flags, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)
