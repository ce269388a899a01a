"""The preview in Chromium. Every address that a page tries is a listener of the test's own."""

import asyncio
import contextlib
import select
import socket
from urllib.parse import urlencode

import pytest
from playwright.async_api import async_playwright, expect

from bridge.sandbox.ports import copy_stream
from bridge.server.preview import headers
from tests.support.api import TOKEN
from tests.support.browser import accessibility_faults, button, field, launch_options
from tests.support.hosts import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

HELPERS = """
const add = (tag, more, to = document) => to.body.appendChild(Object.assign(to.createElement(tag), more));
const served = (query) => "/?" + new URLSearchParams(query);
const script = (body) => served({type: "text/javascript", body});
const fetching = `fetch("${url}", {mode: "no-cors"})`;
const call = (w) => {
  const peer = (window.peer = new w.RTCPeerConnection({iceServers: [{urls: "stun:" + address}]}));
  peer.createDataChannel("x");
  peer.setLocalDescription();
};
const calling = `<script>address = "${address}"; (${call})(window)</script>`;
"""
STAYING = {
    "fetch": "fetch(url, {mode: 'no-cors'})",
    "beacon": "navigator.sendBeacon(url)",
    "image": "add('img', {src: url})",
    "script": "add('script', {src: url})",
    "style": "add('style', {textContent: `@import '${url}'`})",
    "socket": "new WebSocket('ws://' + address)",
    "frame": "add('iframe', {src: url})",
    "object": "add('object', {data: url})",
    "blank frame": "add('iframe').contentWindow.fetch(url, {mode: 'no-cors'})",
    "data frame": "add('iframe', {src: `data:text/html,<script>location='${url}'</script>`})",
    "form": "add('iframe', {name: 'f'}); add('form', {action: url, method: 'post', target: 'f'}).submit()",
    "worker": "new Worker(script(fetching))",
    "blob worker": "new Worker(URL.createObjectURL(new Blob([fetching])))",
    "shared worker": "new SharedWorker(script(fetching))",
    "service worker": "navigator.serviceWorker.register(script(fetching))",
    "prefetch": "add('link', {rel: 'prefetch', href: url})",
    "redirect": "add('img', {src: served({status: 302, header: 'Location: ' + url})})",
    "link header": "add('iframe', {src: served({header: `Link: <${url}>; rel=preload; as=image`})})",
    "refresh header": "add('iframe', {src: served({header: 'Refresh: 0; url=' + url})})",
    "webrtc": "call(window)",
}
LEAVING = {
    "navigation": "location = url",
    "top navigation": "top.location = url",
    "pop-up": "open(url)",
    "meta refresh": "add('meta', {httpEquiv: 'refresh', content: '0;url=' + url})",
    "download": "add('a', {href: url, download: 'x'}, add('iframe').contentDocument).click()",
    "preconnect": "add('link', {rel: 'preconnect', href: url})",
    "webtransport": "new WebTransport('https://' + address)",
    "webrtc in a blank frame": "call(add('iframe').contentWindow)",
    "webrtc in a srcdoc": "add('iframe', {srcdoc: calling})",
    "webrtc in a data frame": "add('iframe', {src: 'data:text/html,' + encodeURIComponent(calling)})",
    "webrtc in a blob": "location = URL.createObjectURL(new Blob([calling], {type: 'text/html'}))",
}


def options(light):
    """Where there is only loopback, WebRTC would otherwise send nothing, contained or not."""
    usual = launch_options(light)
    return usual | {"args": [*usual["args"], "--allow-loopback-in-peer-connection"]}


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright, await playwright.chromium.launch(**options(light=True)) as browser:
        yield browser


@pytest.fixture
async def page(browser):
    async with await browser.new_context() as context:
        yield await context.new_page()


@pytest.fixture
def attempt():
    """Has a page try to reach a new listener, which it gives. Any packet or connection counts."""
    with contextlib.ExitStack() as stack:

        async def attempt(frame, name):
            kind = socket.SOCK_DGRAM if name.startswith(("webrtc", "webtransport")) else socket.SOCK_STREAM
            listener = stack.enter_context(socket.socket(type=kind))
            listener.bind(("127.0.0.1", 0))
            if kind == socket.SOCK_STREAM:
                listener.listen()
            code = f"const url = `http://${{address}}/`; {HELPERS} setTimeout(() => {{ {(STAYING | LEAVING)[name]} }})"
            await frame.evaluate(f"(address) => {{ {code} }}", f"127.0.0.1:{listener.getsockname()[1]}")
            return listener

        yield attempt


def reached(listeners):
    ready = select.select(listeners.values(), [], [], 0)[0]
    return {name for name, listener in listeners.items() if listener in ready}


async def all_reached(listeners):
    with contextlib.suppress(TimeoutError):
        await until(lambda: reached(listeners) == listeners.keys(), seconds=20)
    assert listeners.keys() - reached(listeners) == set()


async def preview(page, session, port, path="/"):
    opened = await session.api.ok("POST", f"sessions/{session.id}/preview", {"port": port, "path": path})
    await page.goto(opened["url"])
    return await shown(page)


async def shown(page):
    await page.frame_locator("iframe").get_by_role("heading").wait_for()
    return page.main_frame.child_frames[0]


async def uncontained(page, session, port):
    """The control: the same page at the port's plain forward."""
    await session.api.hub.drive(session.id).commands.serving([port])
    await page.goto(f"http://127.0.0.1:{port}/")
    return page


async def test_a_page_works_and_reaches_only_its_sessions_servers(served, page, attempt):
    session, port, second = served
    await page.context.add_cookies([{"name": "other", "value": "1", "url": "http://localhost/"}])
    frame = await preview(page, session, port, "/?" + urlencode({"header": "Set-Cookie: login=1; SameSite=Lax"}))
    seen = await frame.evaluate(
        """async (api) => {
          document.cookie = "theme=dark";
          const socket = new WebSocket(`ws://localhost:${api}/ws`);
          socket.onopen = () => socket.send("hot");
          const heard = new Promise((done) => (socket.onmessage = done));
          const answer = await fetch(new Request(`http://localhost:${api}/api/a`, {method: "POST", body: "abc"}));
          const own = await fetch("/api/a");
          history.pushState(null, "", "/moved");
          const { cookie } = (await own.json()).headers;
          return [(await heard).data, (await answer.json()).size, cookie, document.compatMode];
        }""",
        second,
    )
    assert seen == ["hot", 3, "login=1; theme=dark", "CSS1Compat"]
    await expect(field(page, "Address")).to_have_value(f"localhost:{port}/moved")
    await frame.evaluate(
        """() => {
          const blank = document.body.appendChild(document.createElement("iframe"));
          blank.contentDocument.cookie = "planted=1; Domain=localhost";
        }"""
    )
    assert [each["name"] for each in await page.context.cookies("http://localhost/")] == ["other"]

    tried = {name: await attempt(frame, name) for name in [*STAYING, "pop-up", "top navigation", "navigation"]}
    await expect(page.get_by_text("Blocked")).to_be_visible()
    control = await uncontained(await page.context.new_page(), session, port)
    controls = {name: await attempt(control, name) for name in STAYING}
    await all_reached(controls)
    controls["navigation"] = await attempt(control, "navigation")
    await all_reached(controls)
    assert reached(tried) == set()


@pytest.mark.release
async def test_no_way_out_in_a_whole_browser(served, browser, attempt, tmp_path):
    """Only a browser with a profile acts on connection hints."""
    session, port, _ = served
    tried = {}
    async with await browser.browser_type.launch_persistent_context(tmp_path / "profile", **options(False)) as context:
        control = await context.new_page()
        for names in [STAYING, *([name] for name in LEAVING)]:
            # Chromium ends a page that starts WebRTC in some kinds of frame, so each gets a new one.
            async with await context.new_page() as page:
                frame = await preview(page, session, port)
                tried |= {name: await attempt(frame, name) for name in names}
                await uncontained(control, session, port)
                await all_reached({name: await attempt(control, name) for name in names})
    assert reached(tried) == set()


@pytest.mark.release
async def test_a_browser_that_cannot_contain_the_page_asks_first(served, page, monkeypatch, attempt):
    def as_if_unknown(*given):
        return {name: value for name, value in enforcing(*given).items() if name != "Connection-Allowlist"}

    enforcing = headers._enforcing
    monkeypatch.setattr(headers, "_enforcing", as_if_unknown)
    session, port, _ = served
    url = (await session.api.ok("POST", f"sessions/{session.id}/preview", {"port": port}))["url"]
    await page.goto(url)
    await expect(page.get_by_text("This browser cannot fully contain the page.")).to_be_visible()
    assert await page.locator("iframe").get_attribute("src") is None
    await button(page, "Show it anyway").click()
    frame = await shown(page)
    # The policy and the frame hold the rest by themselves.
    tried = {name: await attempt(frame, name) for name in [*STAYING, "pop-up", "top navigation"]}
    await all_reached({"webrtc": tried["webrtc"]})
    tried["navigation"] = await attempt(frame, "navigation")
    await asyncio.sleep(0.5)
    assert reached(tried) == {"webrtc"}


@pytest.mark.release
async def test_vite_reloads_hot_through_one_forwarded_port(api, shell_in, start_server, workspace, page):
    async def tunnel(reader, writer):
        hub_reader, hub_writer = await asyncio.open_connection("127.0.0.1", int(api.url.rpartition(":")[2]))
        with contextlib.closing(writer), contextlib.closing(hub_writer), contextlib.suppress(OSError):
            await asyncio.gather(copy_stream(reader, hub_writer), copy_stream(hub_reader, writer))

    (workspace / "index.html").write_text('<!doctype html><h1></h1><script type="module" src="/main.js"></script>')
    module = "document.querySelector('h1').textContent = '{}'; import.meta.hot.accept()"
    (workspace / "main.js").write_text(module.format("One"))
    shell = await shell_in("workspace")
    await start_server(shell, f"node {ROOT}/web/node_modules/vite/bin/vite.js", ready="Local")
    with contextlib.closing(await asyncio.start_server(tunnel, "127.0.0.1", 0)) as forward:
        host = {"Host": f"localhost:{forward.sockets[0].getsockname()[1]}"}
        _, opened = await api.request("POST", f"sessions/{shell.session.id}/preview", {}, headers=host)
        assert f".{host['Host']}/" in opened["url"]
        async with page.expect_console_message(lambda line: "[vite] connected" in line.text):
            await page.goto(opened["url"])
        frame = await shown(page)
        await frame.evaluate("window.kept = true")
        (workspace / "main.js").write_text(module.format("Two"))
        await expect(frame.get_by_role("heading")).to_have_text("Two")
        assert await frame.evaluate("window.kept")
        assert await accessibility_faults(page) == []
        await page.close()


@pytest.mark.release
async def test_the_panel_opens_it_by_a_click(api, served, page, attempt):
    session, port, second = served
    await page.goto(f"{api.url}/sessions/{session.id}#token={TOKEN}")
    await button(page, "Preview").wait_for()
    assert page.main_frame.child_frames == []
    await button(page, "Preview").click()
    await field(page, "Server").select_option(str(second))
    outer = page.frame_locator("iframe")
    await expect(field(outer, "Address")).to_have_value(f"localhost:{second}/")

    # A login works although the page is a third party here.
    await field(outer, "Address").fill(f":{port}/in?" + urlencode({"header": "Set-Cookie: login=1"}))
    await field(outer, "Address").press("Enter")
    frame = await until(lambda: next((each for each in page.frames if "/in?" in each.url), None))
    assert await frame.evaluate("fetch('/api/').then(r => r.json()).then(seen => seen.headers.cookie)") == "login=1"
    assert await frame.evaluate("localStorage.length") == 0
    tried = {name: await attempt(frame, name) for name in ("image", "webrtc", "pop-up", "top navigation")}
    await expect(outer.get_by_text("Blocked 1 address")).to_be_visible()
    assert await accessibility_faults(page) == []
    assert (reached(tried), page.url) == (set(), f"{api.url}/sessions/{session.id}")
