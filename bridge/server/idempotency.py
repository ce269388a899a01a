"""Carrying out a request once, however often a client that got no reply sends it with the same `Idempotency-Key`."""

import asyncio
import contextlib
import hashlib
import re
import time
from pathlib import Path
from weakref import WeakValueDictionary

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from bridge.model.errors import Conflict, InvalidInput
from bridge.model.textfiles import write_atomically

HEADER = "Idempotency-Key"
KEY_PATTERN = r"^[!-~]{1,255}$"
METHODS = ("POST", "PUT", "PATCH", "DELETE")
KEPT_DAYS = 7
_DAY_SECONDS = 86_400


class Interrupted(Conflict):
    code = "interrupted"


class Replies:
    """A file for each request: empty while the request runs, then the status and body of its reply.

    A failure to write one is ignored, since a person must be able to stop and refuse things on a full disk.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pruned_at = 0.0

    def find(self, request: str) -> web.Response | None:
        try:
            status, _, body = (self._folder / request).read_text().partition("\n")
        except FileNotFoundError:
            return None
        if not status:
            raise Interrupted(
                "The hub stopped while it was doing this, so it may have been done. Check before you do it again."
            )
        return web.json_response(text=body, status=int(status))

    def begin(self, request: str) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / request).touch(0o600)
            self._prune()

    def finish(self, request: str, reply: web.Response) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._folder / request, f"{reply.status}\n{reply.text}")

    def forget(self, request: str) -> None:
        with contextlib.suppress(OSError):
            (self._folder / request).unlink()

    def _prune(self) -> None:
        now = time.time()
        if now - self._pruned_at > _DAY_SECONDS:
            self._pruned_at = now
            for file in self._folder.iterdir():
                if now - file.stat().st_mtime > KEPT_DAYS * _DAY_SECONDS:
                    file.unlink()


def idempotency(replies: Replies) -> Middleware:
    """Goes behind the guard. A key holds for one method, path and body, and a failed request can be tried again."""
    locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @web.middleware
    async def once(request: web.Request, handler: Handler) -> web.StreamResponse:
        key = request.headers.get(HEADER)
        if key is None or request.method not in METHODS:
            return await handler(request)
        if not re.match(KEY_PATTERN, key):
            raise InvalidInput(f"`{HEADER}` takes 1 to 255 ASCII characters, with no spaces.")
        name = hashlib.sha256(
            ascii((key, request.method, request.raw_path)).encode() + await request.read()
        ).hexdigest()
        async with locks.setdefault(name, asyncio.Lock()):
            if (earlier := replies.find(name)) is not None:
                return earlier
            replies.begin(name)
            try:
                reply = await handler(request)
            except Exception:  # A cancellation passes, so a request that a shutdown cut stays marked as begun.
                replies.forget(name)
                raise
            assert isinstance(reply, web.Response)
            replies.finish(name, reply)
            return reply

    return once
