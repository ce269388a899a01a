"""The one address that a tunnel exposes. It reads nothing that Meta has not signed."""

import hashlib
import hmac
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio
import orjson
from aiohttp import web

from bridge.chat.transport import Undeliverable
from bridge.model.chat import WhatsAppCloudSettings

log = logging.getLogger(__name__)

_MAX_BODY_BYTES = 4 << 20
# aiohttp quotes a request line that it cannot parse, and the verify token travels there.
_UNHEARD = logging.Logger("webhook", logging.CRITICAL + 1)


@asynccontextmanager
async def webhook(
    settings: WhatsAppCloudSettings, deliver: Callable[[object], Awaitable[None]], signed: Callable[[bool], None]
) -> AsyncIterator[int]:
    """Listens on loopback and gives the port. `signed` hears whether each delivery's signature was right."""
    secret, token = (value.get_secret_value().strip() for value in (settings.app_secret, settings.verify_token))
    if not secret or not token:
        raise Undeliverable("app_secret and verify_token must not be empty.", "fix")

    async def verify(request: web.Request) -> web.Response:
        if request.query.get("hub.mode") != "subscribe" or not _same(request.query.get("hub.verify_token", ""), token):
            raise web.HTTPForbidden
        return web.Response(text=request.query.get("hub.challenge", ""))

    async def receive(request: web.Request) -> web.Response:
        if "X-Hub-Signature-256" not in request.headers:
            raise web.HTTPForbidden
        body = await request.read()
        expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        signed(right := _same(request.headers["X-Hub-Signature-256"], expected))
        if not right:
            raise web.HTTPForbidden
        try:
            content = orjson.loads(body)
        except orjson.JSONDecodeError:
            raise web.HTTPBadRequest from None
        try:
            await deliver(content)
        except Exception:
            log.exception("A WhatsApp delivery could not be stored. Meta will send it again.")
            raise web.HTTPServiceUnavailable from None
        return web.Response()

    app = web.Application(client_max_size=_MAX_BODY_BYTES)
    app.add_routes([web.get("/webhook", verify), web.post("/webhook", receive)])
    runner = web.AppRunner(app, access_log=None, logger=_UNHEARD, auto_decompress=False, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", settings.port).start()
        except OSError as error:
            raise Undeliverable(f"The webhook cannot listen on port {settings.port}: {error.strerror}", "fix") from None
        yield runner.addresses[0][1]
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
