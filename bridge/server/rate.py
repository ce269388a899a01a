"""Holding back a client that has run away, so that the sessions keep their share of the hub."""

import time

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from bridge.server.errors import TooManyRequests
from bridge.server.guard import needs_token

REQUESTS_A_SECOND = 1000
REQUESTS_IN_BURST = 10_000


def is_stop(request: web.Request) -> bool:
    return request.method == "POST" and request.path.endswith("/stop")


def _counts(request: web.Request) -> bool:
    """A person can always watch, answer a card and stop. Callers with no token cannot use up the allowance."""
    return needs_token(request) and not (is_stop(request) or request.path.startswith(("/api/cards/", "/api/stream")))


def rate_limit() -> Middleware:
    """Goes behind the guard."""
    allowance, counted_at = float(REQUESTS_IN_BURST), time.monotonic()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal allowance, counted_at
        if _counts(request):
            now = time.monotonic()
            allowance, counted_at = min(REQUESTS_IN_BURST, allowance + (now - counted_at) * REQUESTS_A_SECOND), now
            if allowance < 1:
                raise TooManyRequests(f"The hub takes {REQUESTS_A_SECOND:,} requests a second. Wait, then try again.")
            allowance -= 1
        return await handler(request)

    return check
