"""A made-up OpenCode Go subscription, with the models of OpenCode's bundled catalogue and none picked."""

import asyncio
import contextlib
import functools
import json
import mmap
import re
import ssl
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import trustme
from aiohttp import web

from bridge.scripted.server import MODEL
from bridge_adapters.opencode import scripted
from tests.support.hosts import HOST_BIN

DEFAULT_MODEL = "opencode-go/gpt-5.6-luna"
FREE_MODEL = "opencode/big-pickle"
SEARCH_RESULT = "The made-up search found this page."
# The catalogue has these speak their makers' own APIs, and the scripted model speaks only chat completions.
_RESPOKEN = ("gpt-5.6-luna", "gpt-6-luna", "claude-haiku-5-5")
_HOSTS = ("mcp.exa.ai", "search.parallel.ai", "auth.openai.com")
_PROVIDERS = ("opencode", "opencode-go", "openai")
_BRACE_OR_STRING = re.compile(rb"""[{}]|(["'`])(?:\\.|(?!\1)[^\\])*\1""", re.DOTALL)


@dataclass
class Vendor:
    config_file: Path
    auth_file: Path
    address_file: Path
    """Points the subscription at loopback. OpenCode lists any provider that has settings, so it goes with the login."""
    address: str = ""
    keyless: list[dict] = field(default_factory=list)
    """The requests that reached the free provider, which needs no login."""
    searches: list[str] = field(default_factory=list)
    refusal: Callable[[], web.Response] | None = None
    """Answers each request for a model, in place of the script."""

    def configure(self, **settings):
        """Adds to the user's own config, which OpenCode reads as its server starts."""
        self.config_file.write_text(json.dumps(json.loads(self.config_file.read_text()) | settings))

    def log_in(self):
        self.auth_file.write_text(json.dumps({"opencode-go": {"type": "api", "key": "made-up-subscription"}}))
        models = {name: {"provider": {"npm": "@ai-sdk/openai-compatible"}} for name in _RESPOKEN}
        settings = {"options": {"baseURL": self.address}, "models": models}
        self.address_file.write_text(json.dumps({"provider": {"opencode-go": settings}}))

    def log_out(self):
        self.auth_file.unlink()
        self.address_file.write_text("{}")


@contextlib.asynccontextmanager
async def account(home, model, mcp_servers, permissive):
    env = scripted.configure(home, model.url, mcp_servers, permissive)
    del env["OPENCODE_DISABLE_DEFAULT_PLUGINS"], env["OPENCODE_DISABLE_FREE_MODELS"]
    Path(env["OPENCODE_MODELS_PATH"]).write_bytes(_catalogue())
    settings, data = home / ".config/opencode", home / ".local/share/opencode"
    data.mkdir(parents=True, exist_ok=True)
    vendor = Vendor(settings / "opencode.json", data / "auth.json", settings / "loopback.json")

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*_HOSTS).configure_cert(tls)
    authority.cert_pem.write_to_path(certificate := home / "opencode-vendor.pem")
    runner = web.AppRunner(_service(vendor, model), access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    (_, plain), (_, secure) = runner.addresses
    # The addresses of OpenCode's search services have no setting, so a proxy leads them here.
    proxy = await asyncio.start_server(lambda *client: _tunnel(*client, secure), "127.0.0.1", 0)

    config = json.loads(vendor.config_file.read_text())
    del config["model"], config["enabled_providers"]
    vendor.address = f"http://127.0.0.1:{plain}/opencode/v1"
    config["provider"] = {"opencode": {"options": {"baseURL": vendor.address}}}
    vendor.config_file.write_text(json.dumps(config))
    vendor.log_in()
    env["OPENCODE_CONFIG"] = str(vendor.address_file)
    env["HTTPS_PROXY"] = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
    env["NODE_EXTRA_CA_CERTS"] = str(certificate)
    try:
        yield env, vendor
    finally:
        proxy.close()
        await runner.cleanup()


@functools.cache
def _catalogue():
    """The bundled entries of the providers that tests log in to, copied from the program, where they are JavaScript.

    The other providers cost OpenCode a second for each directory. A test that needs them drops `OPENCODE_MODELS_PATH`.
    """
    with open(HOST_BIN / "opencode", "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
        entries = b",".join(_object_at(code, code.find(f'{{id:"{name}",env:['.encode())) for name in _PROVIDERS)
    script = b"console.log(JSON.stringify(Object.fromEntries([%s].map((each) => [each.id, each]))))" % entries
    return subprocess.run(["node"], input=script, stdout=subprocess.PIPE, check=True).stdout


def _object_at(code, start):
    assert start >= 0, "This OpenCode keeps its catalogue in another form."
    depth = 0
    for token in _BRACE_OR_STRING.finditer(code, start):
        depth += {b"{": 1, b"}": -1}.get(token[0], 0)
        if depth == 0:
            break
    return code[start : token.end()]


def _service(vendor, model):
    @web.middleware
    async def watch(request, handler):
        if request.headers.get("Authorization") == "Bearer public":
            vendor.keyless.append(await request.json())
        if vendor.refusal and request.path.startswith("/opencode/"):
            model.requests.append(await request.json())
            return vendor.refusal()
        return await handler(request)

    async def search(request):
        arguments = (await request.json())["params"]["arguments"]
        vendor.searches.append(arguments.get("query") or arguments["objective"])
        return web.json_response({"result": {"content": [{"type": "text", "text": SEARCH_RESULT}]}})

    async def renew_login(request):
        return web.json_response({"error": "invalid_grant"}, status=401)

    app = web.Application(client_max_size=256 << 20, middlewares=[watch])
    app[MODEL] = model
    scripted.add_routes(app)
    app.router.add_post("/mcp", search)
    app.router.add_post("/oauth/token", renew_login)
    return app


async def _tunnel(reader, writer, port):
    """Whatever host is asked for, the connection ends at the made-up vendor."""

    async def copy(source, sink):
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(1 << 16):
                sink.write(data)

    with contextlib.suppress(asyncio.IncompleteReadError):
        await reader.readuntil(b"\r\n\r\n")
    replies, requests = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await asyncio.gather(copy(reader, requests), copy(replies, writer))
