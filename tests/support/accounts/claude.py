"""A made-up Claude subscription, with a loopback copy of the vendor's service.

The host is given no base URL, since with one it keeps back the tools that it offers only on the vendor's own API.
It reaches the copy through a proxy that leads nowhere else.
"""

import asyncio
import contextlib
import json
import ssl
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

import trustme
from aiohttp import web

from bridge.scripted.server import MODEL
from bridge_adapters.claude import scripted

_NAMES = ("api.anthropic.com", "platform.claude.com", "claude.ai")
_SCOPES = ["user:inference", "user:profile", "user:sessions:claude_code", "user:mcp_servers"]


@dataclass
class Vendor:
    seen: list = field(default_factory=list)
    """The method and URL of every request."""
    limit_resets_at: int | None = None
    """While this is set, the account is at its usage limit."""
    windows: tuple | None = None
    """The percentage used and the reset time of the five hours, and of the seven days."""
    login_expired: bool = False
    refusing_model: str | None = None
    """This model's safeguards refuse every request."""

    @web.middleware
    async def serve(self, request, handler):
        self.seen.append(f"{request.method} {request.url}")
        if self.login_expired and request.path == "/v1/oauth/token":
            return web.json_response({"error": "invalid_grant"}, status=400)
        if self.login_expired:
            return _error(401, "authentication_error", "OAuth token has expired.")
        if self.limit_resets_at and request.path == "/v1/messages":
            limit = {"status": "rejected", "reset": str(self.limit_resets_at), "representative-claim": "five_hour"}
            headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
            return _error(429, "rate_limit_error", "This request would exceed your account's rate limit.", headers)
        if request.path == "/v1/messages" and (await request.json())["model"] == self.refusing_model:
            return _refusal(self.refusing_model)
        if self.windows and request.path == "/api/oauth/usage":
            named = zip(("five_hour", "seven_day"), self.windows, strict=True)
            return web.json_response({name: {"utilization": used, "resets_at": _iso(at)} for name, (used, at) in named})
        return await handler(request)

    async def add_windows(self, request, response):
        if self.windows and request.path == "/v1/messages" and response.status == 200:
            told = {"status": "allowed", "reset": self.windows[0][1], "representative-claim": "five_hour"}
            for name, (used, resets_at) in zip(("5h", "7d"), self.windows, strict=True):
                told |= {f"{name}-utilization": used / 100, f"{name}-reset": resets_at}
            response.headers.update({f"anthropic-ratelimit-unified-{name}": str(each) for name, each in told.items()})


def _iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _refusal(model):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid.uuid4().hex, "role": "assistant", "model": model, "content": [], "usage": usage}
    stop = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "category": "cyber"}}
    events = {
        "message_start": {"message": message},
        "message_delta": {"delta": stop, "usage": usage},
        "message_stop": {},
    }
    text = "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n" for kind, fields in events.items()
    )
    return web.Response(text=text, content_type="text/event-stream")


def _error(status, kind, message, headers=None):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return web.json_response(body, status=status, headers=headers)


@contextlib.asynccontextmanager
async def account(home, model, mcp_servers, permissive):
    scripted.configure(home, model.url, mcp_servers, permissive)
    _log_in(home)
    vendor, authority, tls = Vendor(), trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*_NAMES).configure_cert(tls)
    authority.cert_pem.write_to_path(home / "vendor.pem")
    app = web.Application(client_max_size=256 << 20, middlewares=[vendor.serve])
    app[MODEL] = model
    app.on_response_prepare.append(vendor.add_windows)
    scripted.add_routes(app, prefix="")
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    proxy = await asyncio.get_running_loop().create_server(lambda: _Tunnel(runner.server, tls), "127.0.0.1", 0)
    variables = {
        "HTTPS_PROXY": f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
        "NO_PROXY": "127.0.0.1,localhost",
        "NODE_EXTRA_CA_CERTS": str(home / "vendor.pem"),
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
    }
    try:
        yield variables, vendor
    finally:
        proxy.close()
        await runner.cleanup()


def _log_in(home):
    tokens = {"accessToken": "made-up-access-token", "refreshToken": "made-up-refresh-token", "scopes": _SCOPES}
    login = tokens | {"expiresAt": int(time.time() + 86400) * 1000, "subscriptionType": "max"}
    (home / ".claude" / ".credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    person = {"accountUuid": str(uuid.uuid4()), "organizationUuid": str(uuid.uuid4())}
    state = json.loads((home / ".claude.json").read_text())
    state["oauthAccount"] = person | {"emailAddress": "person@example.invalid"}
    (home / ".claude.json").write_text(json.dumps(state))


class _Tunnel(asyncio.Protocol):
    """Answers a CONNECT to any address, and hands the connection to the vendor's copy."""

    def __init__(self, handler, tls):
        self._handler, self._tls, self._head = handler, tls, b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._head += data
        if self._head.endswith(b"\r\n\r\n"):
            self._transport.pause_reading()
            self._transport.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self._opening = asyncio.create_task(self._open())

    async def _open(self):
        handler = self._handler()
        with contextlib.suppress(OSError):
            loop = asyncio.get_running_loop()
            handler.connection_made(await loop.start_tls(self._transport, handler, self._tls, server_side=True))
