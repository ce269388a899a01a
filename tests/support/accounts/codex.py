"""A made-up ChatGPT login, and a loopback copy of the parts of the service that Codex calls with one."""

import base64
import contextlib
import json
import secrets
import ssl
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import trustme
from aiohttp import web

from bridge.scripted.server import MODEL
from bridge_adapters.codex import scripted
from tests.support.images import PNG

ACCOUNT = "made-up-account"
SEARCH_RESULT = "A page that the search found."
APP_TOOLS = {"search_issues": {"readOnlyHint": True}, "create_issue": {"readOnlyHint": False}}


@dataclass
class Vendor:
    url: str = ""
    searches: list = field(default_factory=list)
    """The bodies of the web tool's requests."""
    images: list = field(default_factory=list)
    image_data: bytes = PNG
    app_calls: list = field(default_factory=list)
    unanswered: list = field(default_factory=list)
    expired: bool = False
    """The login is refused, and so is its renewal."""
    limit_resets_at: int | None = None
    """If set, the plan's usage limit has been reached."""
    windows: tuple | None = None
    """The percentage used and the reset time of the five hours, and of the seven days."""

    @web.middleware
    async def refusals(self, request, handler):
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return web.Response(status=426)
        if self.expired:
            code = "refresh_token_expired" if request.path == "/oauth/token" else "token_expired"
            return web.json_response({"error": {"message": "Your token has expired.", "code": code}}, status=401)
        if self.limit_resets_at and request.path.endswith("/responses"):
            error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": self.limit_resets_at}
            return web.json_response({"error": error}, status=429)
        return await handler(request)

    def _windows(self):
        return zip(("primary", "secondary"), (300, 10080), self.windows or (), strict=False)

    async def add_windows(self, request, response):
        for name, minutes, (used, resets_at) in self._windows() if request.path.endswith("/responses") else ():
            told = {"used-percent": used, "window-minutes": minutes, "reset-at": resets_at}
            response.headers.update({f"x-codex-{name}-{key}": str(value) for key, value in told.items()})

    async def usage(self, request):
        limit = {"allowed": not self.limit_resets_at, "limit_reached": bool(self.limit_resets_at)}
        for name, minutes, (used, resets_at) in self._windows():
            times = {"reset_at": resets_at, "reset_after_seconds": resets_at - int(time.time())}
            limit[f"{name}_window"] = {"used_percent": used, "limit_window_seconds": minutes * 60, **times}
        return web.json_response({"plan_type": "plus", "rate_limit": limit})

    async def accounts(self, request):
        account = {"id": ACCOUNT, "structure": "personal", "workspace_backend_origin": self.url}
        account["account_routing_override"] = "NO_CONSTRAINT"
        return web.json_response({"accounts": [account], "account_ordering": [ACCOUNT], "default_account_id": ACCOUNT})

    async def search(self, request):
        self.searches.append(await request.json())
        if "refuse this" in await request.text():
            return web.json_response({"error": {"message": "Refused."}}, status=403)
        found = {"type": "text_result", "ref_id": "turn0search0", "url": "https://found.example/page"}
        return web.json_response({"output": SEARCH_RESULT, "results": [found]})

    async def image(self, request):
        self.images.append(await request.json())
        if "refuse this" in await request.text():
            return web.json_response({"error": {"message": "Against the rules."}}, status=400)
        return web.json_response({"created": 1, "data": [{"b64_json": base64.b64encode(self.image_data).decode()}]})

    async def apps(self, request):
        message = await request.json()
        if "id" not in message:
            return web.Response(status=202)
        match message["method"]:
            case "initialize":
                result = {"capabilities": {"tools": {}}, "serverInfo": {"name": "apps", "version": "1"}}
                result["protocolVersion"] = message["params"]["protocolVersion"]
            case "tools/list":
                result = {"tools": [_app_tool(name, hints) for name, hints in APP_TOOLS.items()]}
            case "tools/call":
                self.app_calls.append(message["params"]["name"])
                result = {"content": [{"type": "text", "text": "The app's answer."}]}
            case _:
                result = {"resources": [], "resourceTemplates": []}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})

    async def anything_else(self, request):
        self.unanswered.append(f"{request.method} {request.path}")
        return web.Response(status=404)


def _app_tool(name, hints):
    app = {"connector_id": "connector_github", "connector_name": "GitHub", "connector_description": "Issues"}
    app["openai/fileParams"] = ["attachment"]
    schema = {"type": "object", "properties": {"query": {"type": "string"}, "attachment": {"type": "object"}}}
    return {"name": f"github_{name}", "description": name, "inputSchema": schema, "annotations": hints, "_meta": app}


def login():
    plan = {"chatgpt_plan_type": "plus", "chatgpt_account_id": ACCOUNT, "chatgpt_user_id": "made-up-user"}
    claims = {"email": "user@example.invalid", "exp": int(time.time()) + 86400, "https://api.openai.com/auth": plan}
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "unsigned")
    token = ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    tokens = {"id_token": token, "access_token": token, "refresh_token": secrets.token_hex(8), "account_id": ACCOUNT}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}


@contextlib.asynccontextmanager
async def account(home, model, mcp_servers, permissive):
    vendor, authority = Vendor(), trustme.CA()
    app = web.Application(client_max_size=256 << 20, middlewares=[vendor.refusals])
    app[MODEL] = model
    app.on_response_prepare.append(vendor.add_windows)
    scripted.add_routes(app)
    app.router.add_get("/backend-api/wham/accounts/check", vendor.accounts)
    app.router.add_get("/backend-api/wham/usage", vendor.usage)
    app.router.add_post("/backend-api/ps/mcp", vendor.apps)
    app.router.add_post("/codex/v1/alpha/search", vendor.search)
    app.router.add_post("/codex/v1/images/{kind}", vendor.image)
    app.router.add_route("*", "/{path:.*}", vendor.anything_else)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        url = vendor.url = f"https://127.0.0.1:{runner.addresses[0][1]}"
        provider = [f'openai_base_url = "{url}/codex/v1"', f'chatgpt_base_url = "{url}/backend-api"']
        provider += ["[features]", "enable_request_compression = false"]
        folder = scripted.write_settings(home, provider, mcp_servers, permissive)
        (folder / "auth.json").write_text(json.dumps(login()))
        authority.cert_pem.write_to_path(home / "vendor.pem")
        variables = {"CODEX_HOME": str(folder), "CODEX_CA_CERTIFICATE": str(home / "vendor.pem")}
        yield variables | {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{url}/oauth/token"}, vendor
    finally:
        await runner.cleanup()
