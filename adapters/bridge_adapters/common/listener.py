"""A private loopback endpoint, for hosts whose hooks and MCP clients reach the hub over HTTP."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from aiohttp import web

from bridge.model import jsontext

Handler = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]


class Listener:
    """Each handler gets an address that cannot be guessed. It is cancelled when the host hangs up on it."""

    def __init__(self) -> None:
        self._handlers: dict[str, Handler] = {}
        app = web.Application(client_max_size=256 << 20)
        app.router.add_post("/{key}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)

    async def start(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()

    def add(self, handler: Handler) -> str:
        """Returns the URL at which JSON objects can be posted to `handler`. It answers None with an empty 202."""
        key = secrets.token_urlsafe(24)
        self._handlers[key] = handler
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}/{key}"

    def remove(self, url: str) -> None:
        self._handlers.pop(url.rpartition("/")[2], None)

    async def close(self) -> None:
        await self._runner.cleanup()

    async def _serve(self, request: web.Request) -> web.Response:
        handler = self._handlers.get(request.match_info["key"])
        if handler is None:
            raise web.HTTPNotFound
        try:
            body = jsontext.loads(await request.read())
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise web.HTTPBadRequest(text="Expected a JSON object.")
        answer = await handler(body)
        if answer is None:
            return web.Response(status=202)
        return web.Response(body=orjson.dumps(answer), content_type="application/json")
