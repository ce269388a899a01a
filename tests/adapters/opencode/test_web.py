"""`webfetch` and redirects, through the hub. `localhost` and `127.0.0.1` stand for two hosts."""

import gzip
import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bridge.scripted import script
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

PIXEL = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")


@pytest.fixture(scope="module")
async def site():
    asked = []

    async def answer(request):
        asked.append(f"{request.url.host}{request.path}")
        match request.path:
            case "/go":
                return web.Response(status=int(request.query["status"]), headers={"Location": request.query["to"]})
            case "/loop":
                return web.Response(status=302, headers={"Location": "/loop"})
            case "/page":
                headers = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
                return web.Response(body=gzip.compress(b"<h1>The page</h1>"), headers=headers)
            case "/image":
                return web.Response(body=PIXEL, content_type="image/gif")
            case "/large":
                return web.Response(text="x" * 6_000_000)
            case "/guarded" if request.headers["User-Agent"] != "opencode":
                return web.Response(status=403, headers={"cf-mitigated": "challenge"})
            case "/guarded":
                return web.Response(text="let in")
            case "/catalog/api.json":
                return web.Response(status=302, headers={"Location": f"{there}/models"})
            case "/models":
                return web.json_response({})
        return web.Response(status=404)

    async with RawTestServer(answer) as server:
        here, there = f"http://localhost:{server.port}", f"http://127.0.0.1:{server.port}"
        yield SimpleNamespace(here=here, there=there, asked=asked)


@pytest.fixture(scope="module")
async def hub(site, tmp_path_factory):
    """As for a user, OpenCode fetches its catalog of models, and so has used its HTTP client before any plugin."""
    catalog = {"OPENCODE_DISABLE_MODELS_FETCH": "0", "OPENCODE_MODELS_URL": f"{site.here}/catalog"}
    async with machine_in(tmp_path_factory.mktemp("web")) as machine:
        del machine.env["OPENCODE_MODELS_PATH"]
        async with machine.hub(**catalog) as api:
            yield machine, api


async def fetch(session, *urls):
    before = len(session.of("tool.finished"))
    steps = [{"tool": "webfetch", "input": {"url": url, "format": "markdown"}} for url in urls]
    await session.turn(f"Read {' '.join(urls)} {script.prompt(steps)}")
    return [(each["ok"], each["output"]) for each in session.of("tool.finished")[before:]]


@pytest.mark.parametrize(
    "sandboxed", [False, pytest.param(True, marks=pytest.mark.release)], ids=["main server", "sandboxed server"]
)
async def test_a_redirect_to_another_host_comes_to_the_gate(hub, site, tmp_path, sandboxed):
    machine, api = hub
    if sandboxed:
        (tmp_path / ".opencode" / "plugins").mkdir(parents=True)
        (tmp_path / ".opencode" / "plugins" / "p.js").write_text("export const P = async () => ({})")
    session = await api.session("opencode", tmp_path, "read-only")
    rule = {"decision": "deny", "kind": "domain", "pattern": "127.0.0.1", "session": session.id}
    listed = (await api.ok("POST", "rules", rule))["rules"]
    (rule,) = (each for each in listed if each["session"] == session.id)
    site.asked[:] = [each for each in site.asked if not each.endswith("/page")]
    target = f"{site.there}/page"
    ways = [f"{site.here}/go?status={status}&to={to}" for status, to in ((301, target), (307, target[5:]))]
    ways.append(f"{site.here}/go?status=302&to=/go%3Fstatus=303%26to={target}")

    *redirected, direct = await fetch(session, *ways, target)
    told = f"Not fetched: this redirects to another host. To go on, call webfetch with {target}"
    assert redirected == [(True, told)] * 3
    assert "deny rule" in direct[1]
    assert "127.0.0.1/page" not in site.asked
    calls = [call for message in machine.model.requests[-1]["messages"] for call in message.get("tool_calls", [])]
    assert [json.loads(call["function"]["arguments"])["url"] for call in calls] == [*ways, target]

    await api.ok("DELETE", f"rules/{rule['id']}")
    assert await fetch(session, target) == [(True, "# The page")]
    assert "127.0.0.1/page" in site.asked
    await session.stop(release=True)


@pytest.mark.release
async def test_all_else_is_fetched_as_before(hub, site, tmp_path):
    machine, api = hub
    (tmp_path / "a.txt").write_text("words on the disk")
    session = await api.session("opencode", tmp_path, "plan")
    paths = ("/go?status=308&to=/page", "/guarded", "/image")
    assert await fetch(session, *(site.here + path for path in paths)) == [
        (True, "# The page"),
        (True, "let in"),
        (True, "Image fetched successfully"),
    ]
    failures = {
        "/missing": "the server answered with status 404",
        "/loop": "it redirects too many times",
        "/large": "the page is larger than 5 MB",
        f"/go?status=302&to=file://{tmp_path}/a.txt": "it redirects to something other than a web address",
    }
    assert await fetch(session, *(site.here + path for path in failures), f"file://{tmp_path}/a.txt") == [
        *((False, f"Could not fetch {site.here}{path}: {why}") for path, why in failures.items()),
        (False, "The address must be a whole http:// or https:// URL."),
    ]
    assert not machine.model_saw("words on the disk")
    # OpenCode's own request was redirected to the other host too, and went there.
    await until(lambda: "127.0.0.1/models" in site.asked)
