"""The preview as a browser's requests meet it."""

import gzip
import json
import os
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest
from yarl import URL

from bridge.server.address import Address, announce, sole_server
from bridge.server.preview.documents import fitted
from bridge.server.preview.origins import Origins
from tests.support.api import TOKEN
from tests.support.cli import bridge

ORIGINS = Origins("a" * 32, 7000)
SCRIPT = b'<script src="/__bridge__/page.js"></script>'


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield http


class Visitor:
    def __init__(self, http, api, opened):
        self.http, self.hub, self.host = http, api.url, urlsplit(opened["url"]).netloc

    def ask(self, port, path="/", method="GET", dest="empty", headers=(), **more):
        headers = {"Host": f"{port}.{self.host}", **({"Sec-Fetch-Dest": dest} if dest else {}), **dict(headers)}
        return self.http.request(
            method, URL(self.hub + path, encoded=True), headers=headers, allow_redirects=False, **more
        )

    async def status(self, *arguments, **more):
        async with self.ask(*arguments, **more) as answer:
            return answer.status

    def socket(self, port, **more):
        return self.http.ws_connect(f"{self.hub}/ws", headers={"Host": f"{port}.{self.host}"}, **more)


@pytest.fixture
def visit(api, http):
    async def visit(session, port):
        return Visitor(http, api, await api.ok("POST", f"sessions/{session.id}/preview", {"port": port}))

    return visit


@pytest.mark.slow
async def test_requests_reach_the_sessions_server_and_never_the_hub(api, served, visit, shell_in):
    session, port, second = served
    assert await api.ok("GET", f"sessions/{session.id}/preview") == {"own": sorted([port, second]), "granted": []}
    visitor = await visit(session, port)
    origin = f"http://{port}.{visitor.host}"

    sent = {"Origin": origin, "Authorization": f"Bearer {TOKEN}"}
    async with visitor.ask(second, "/api/sessions?a=%2F+b", "POST", headers=sent, data=b"x" * 70_000) as answer:
        seen = await answer.json(content_type=None)
    assert (seen["path"], seen["size"]) == ("/api/sessions?a=%2F+b", 70_000)
    assert (seen["headers"]["host"], seen["headers"]["origin"]) == (f"localhost:{second}", f"http://localhost:{port}")
    assert answer.headers["Access-Control-Allow-Origin"] == origin
    packed = {"data": gzip.compress(b"x" * 999), "headers": {"Content-Encoding": "gzip"}}
    async with visitor.ask(port, "/api/", "PUT", **packed) as answer:
        assert (await answer.json(content_type=None))["size"] == 999

    async with visitor.ask(port, "/stream") as answer:
        assert await answer.content.readline() == b"first\n"
    async with visitor.ask(port, "/stream?cut") as answer:
        with pytest.raises(aiohttp.ClientPayloadError):
            await answer.read()
    async with visitor.socket(port, protocols=["other", "hmr"]) as socket:
        await socket.send_bytes(b"\0\xff")
        assert (socket.protocol, await socket.receive_bytes()) == ("hmr", b"\0\xff")
        await socket.send_str("bye")
        assert (await socket.receive())[1:] == (4001, "asked")

    risky = ["Link: <x>; rel=preconnect", "Refresh: 0", "Report-To: {}", "NEL: {}", "Alt-Svc: clear", "Novel: 1"]
    risky += ["X-Frame-Options: DENY", "X-Accel-Redirect: /", "Content-Security-Policy-Report-Only: x"]
    given = [*risky, "Content-Security-Policy: default-src *", "Connection-Allowlist: x", "X-Total: 3"]
    async with visitor.ask(port, params=[("header", each) for each in given]) as answer:
        assert [each for each in risky if each.partition(":")[0] in answer.headers] == []
        assert answer.headers["X-Total"] == "3"
        for name in ("Content-Security-Policy", "Connection-Allowlist"):
            assert [visitor.host in each for each in answer.headers.getall(name)] == [True]

    for location, wanted in {"next": f"{origin}/a/next", api.url.replace("http", "https"): None}.items():
        async with visitor.ask(port, "/a/b", params={"status": 302, "header": f"Location: {location}"}) as answer:
            assert (answer.status, answer.headers.get("Location")) == (302 if wanted else 403, wanted)
    async with visitor.ask(port, "/a?b", dest="document") as answer:
        assert answer.headers["Location"] == f"http://{visitor.host}/#{port}/a?b"
    for refused in ({"dest": "serviceworker"}, {"dest": None}, {"headers": {"Origin": api.url}}):
        assert await visitor.status(port, **refused) == 403
    assert await visitor.status(URL(api.url).port, "/api/health") == 502
    assert (await api.request("GET", "health", headers={"Origin": origin}))[0] == 403

    neighbour = (await shell_in("full")).session
    for asker, body, status in [(neighbour, {"port": port}, 409), (neighbour, {}, 409), (session, {}, 400)]:
        assert (await api.request("POST", f"sessions/{asker.id}/preview", body))[0] == status
    await session.set_mode("read-only")
    assert await visitor.status(port) == 502
    visitor.host = f"{'0' * 32}.localhost"
    assert await visitor.status(port) == 404


@pytest.fixture
def persons_server():
    argv = ["node", Path(__file__).with_name("dev_server.mjs")]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env={"PATH": os.environ["PATH"]}) as server:
        yield map(int, server.stdout.readline().split())
        server.kill()


@pytest.mark.slow
async def test_a_granted_port_is_reached_only_while_it_is_granted(api, session, visit, persons_server):
    port, ungranted = persons_server
    path, hub_port = f"sessions/{session.id}", URL(api.url).port
    assert (await api.request("POST", f"{path}/preview", {"port": port}))[0] == 409
    await api.ok("PATCH", path, {"ports": [port, hub_port]})
    visitor = await visit(session, port)
    assert [await visitor.status(each) for each in (port, ungranted, hub_port)] == [200, 502, 502]
    async with visitor.ask(port, "/stream") as quiet:
        await api.ok("PATCH", path, {"ports": []})
        assert await visitor.status(port) == 502
        with pytest.raises(aiohttp.ClientPayloadError):
            await quiet.read()


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["off"])
async def test_the_command_line_previews_a_server_outside_the_sandbox(api, context, served, http):
    session, port, second = served
    with sole_server(context.data):
        announce(context.data, Address(api.url, TOKEN))
        env = {"BRIDGE_HOME": str(context.data.root)}
        opened = json.loads((await bridge(env, "preview", session.id[:6], port, "--path", "a b", "--json")).out)
        unsure = await bridge(env, "preview", session.id)
    assert opened["url"].endswith(f"/#{port}/a%20b")
    assert (unsure.code, str(second) in unsure.err) == (2, True)
    assert [await Visitor(http, api, opened).status(each) for each in (port, second)] == [200, 200]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("/a?b#c", "3.K/a?b#c"),
        ("http://127.0.0.1:4/é", "4.K/%C3%A9"),
        ("//[::1]:4", "4.K/"),
        ("/\\elsewhere.invalid", "3.K/%5Celsewhere.invalid"),
        ("http://localhost:4//elsewhere.invalid", "4.K//elsewhere.invalid"),
        (f"http://4.{ORIGINS.host}/a", "4.K/a"),
        ("//elsewhere.invalid", None),
        ("http://localhost:4@elsewhere.invalid", None),
        ("http://localhost.elsewhere.invalid", None),
        (ORIGINS.frame, None),
        ("javascript:1", None),
        ("http://[", None),
    ],
)
def test_an_address_stays_in_the_preview_or_is_refused(given, wanted):
    assert ORIGINS.for_browser(given, 3) == (wanted and f"http://{wanted.replace('K', ORIGINS.host)}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"\xef\xbb\xbf<!DOCTYPE html>\r\n<!-- <a> -->\r\n<HTML lang=en><head>", b"<title>t</title>"),
        (b"", b"<header>h</header>"),
        (b"", b"1 < 2"),
        (b"<!doctype html>", b"<p>http://localhost:5173<script src='http://localhost:5173/a.js'></script>"),
    ],
)
async def test_a_page_is_fitted_alike_however_it_is_cut(before, after):
    async def pieces(size):
        for start in range(0, len(before + after), size):
            yield (before + after)[start : start + size]

    wanted = before + SCRIPT + after.replace(b"'http://localhost:5173", f"'{ORIGINS.server(5173)}".encode())
    for size in range(1, len(before + after) + 1):
        assert b"".join([each async for each in fitted(pieces(size), ORIGINS)]) == wanted, size
