import asyncio
import contextlib
import importlib.util
import os
import shutil
import socket
import struct
from pathlib import Path
from urllib.parse import quote

import pytest

from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.tools.visual import shots
from bridge.hub.tools.visual.proxy import Proxy
from bridge.hub.tools.visual.servers import Servers
from bridge.sandbox.processes import marked
from tests.support.waiting import until

both_ways = pytest.mark.parametrize("sandbox", ["auto", "off"])


def size(reply):
    assert reply.accepted, reply.text
    return struct.unpack(">II", reply.images[0][16:24])


def fetching(*urls):
    """A page that reports what it could read."""
    script = "fetch(url).then((got) => got.text()).then((text) => console.error('got', text), () => {})"
    return f"<script>for (const url of {list(urls)}) {script}</script>"


async def test_a_page_gets_a_key_file_masked(agent, workspace):
    (workspace / ".env").write_text("A_KEY=s3cr3t-Value\n")
    (workspace / "link.png").symlink_to(".env")
    (workspace / "twin.woff2").hardlink_to(workspace / ".env")
    spell = "fetch(url).then((got) => got.text()).then((text) => console.error(url, [...text].join('~')))"
    script = f"for (const url of {(names := ['.env', 'link.png', 'twin.woff2'])}) {spell}"
    shown = "document.write('s3cr3t' + '-Value')"
    cut_in_the_key = "console.error('x'.repeat(389) + ' s3cr3t' + '-Value')"
    (workspace / "index.html").write_text(f"<body><script>{script}; {cut_in_the_key}; {shown}</script>")
    reply = await agent.link.call_tool("screenshot", {"target": "index.html"}, "shot")
    assert [name for name in names if f"{name} A_KEY=[hidden" in reply.text.replace("~", "")] == names
    assert "xx [hidden" in reply.text
    assert "is covered in the picture" in reply.text


async def test_a_file_is_shown_with_its_errors_and_recorded(agent, session, workspace, context):
    (workspace / "dist").mkdir()
    (workspace / "top.css").write_text("@media (prefers-color-scheme: dark) { body { height: 2000px; margin: 0 } }")
    (workspace / "dist" / "app.js").write_text("console.error('héllo', location.hash); missing()")
    page = "<!doctype html><link rel=stylesheet href=/top.css><script type=module src=/app.js></script>"
    (workspace / "dist" / "a page.html").write_text(f'{page}<img src=gone.png><p style="width: 500px">Hi')
    reply = await agent.tool("screenshot", target="dist/a page.html#two", width=375, dark=True, full_page=True)
    assert size(reply)[0] == 375
    assert size(reply)[1] >= 2000
    for words in ("héllo #two", "ReferenceError", "dist/gone.png: 404", "500 px wide"):
        assert words in reply.text
    assert "sandbox" not in reply.text
    [picture] = await until(lambda: session.of("picture"))
    assert (context.data.attachments(session.id) / picture["image"]["id"]).read_bytes() == reply.images[0]


async def test_an_endless_page_is_cut(agent, workspace):
    (workspace / "index.html").write_text('<!doctype html><body style="height: 90000px; margin: 0">')
    reply = await agent.tool("screenshot", target=".", width=400, full_page=True)
    assert size(reply) == (400, 7800)
    assert "top 7800 of 90000 px" in reply.text


async def test_a_page_reads_only_what_the_session_can_unasked(agent, workspace, tmp_path):
    (tmp_path / "home" / ".ssh").mkdir()
    for name, path in (("key", "home/.ssh/id_rsa"), ("out", "outside"), ("in", "project/inside")):
        (tmp_path / path).write_text(f"the text of {name}")
        (workspace / name).symlink_to(tmp_path / path)
    os.mkfifo(workspace / "pipe")
    urls = ("in", "key", "out", "pipe", "..%2Foutside", (tmp_path / "outside").as_uri())
    (workspace / "page.html").write_text(fetching(*urls))
    reply = await agent.tool("screenshot", target="page.html")
    assert "got the text of in" in reply.text
    assert reply.text.count("the text of") == 1
    assert reply.text.count("403 blocked") == 2
    for target in ("key", "out", "../outside", (tmp_path / "outside").as_uri()):
        assert "need no approval" in (await agent.tool("screenshot", target=target)).text


@both_ways
async def test_nothing_reaches_a_server_that_was_not_granted(api, agent, session, workspace, serve):
    granted, other, elsewhere = serve(), serve(), serve("127.0.0.2")
    await api.ok("PATCH", f"sessions/{session.id}", {"ports": [granted.port]})
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        (workspace / "worker.js").write_text(f"fetch('{other.url}/worker')")
        (workspace / "page.html").write_text(f"""
            <img src="{granted.url}/control"><img src="{granted.url}/to/{quote(other.url, safe="")}/redirected">
            <img src="{elsewhere.url}/image"><iframe src="{other.url}/frame"></iframe><a download href=worker.js></a>
            <script>
              new WebSocket("ws://127.0.0.1:{granted.port}/socket"); new WebSocket("ws://127.0.0.1:{other.port}/socket")
              new Worker("worker.js"); navigator.sendBeacon("{other.url}/beacon"); document.querySelector("a").click()
              const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:127.0.0.1:{stun.getsockname()[1]}"}}]}})
              peer.createDataChannel(""); peer.setLocalDescription()
            </script>""")
        reply = await agent.tool("screenshot", target="page.html", wait_ms=300)
        with pytest.raises(BlockingIOError):
            stun.recv(1, socket.MSG_DONTWAIT)
    assert "/control" in granted.requests()
    assert "/socket" in granted.requests()
    assert other.requests() == elsewhere.requests() == ""
    for name in ("/redirected", "/image", "/frame", f"{other.port}/socket", "/worker", "/worker.js"):
        assert f"{name}: blocked" in reply.text
    assert "RTCPeerConnection is blocked" in reply.text


def test_only_loopback_names_have_a_route():
    proxy = Proxy(Servers({3000: print}, {}, "none"), None)
    assert [proxy.route(host, 3000) for host in ("localhost", "app.localhost", "::1")] == [print] * 3
    assert all(isinstance(proxy.route(host, 3000), str) for host in ("localhost.invalid", "notlocalhost", ""))


@contextlib.asynccontextmanager
async def own_server(shell, workspace):
    shutil.copy(Path(__file__).with_name("site_server.py"), workspace)
    (workspace / "index.html").write_text("<script>console.error('served')</script>")
    shell.env["SCRIPT"] = "python3 site_server.py . >port"
    verdict, _ = await shell.verdict('eval "$SCRIPT"')
    running = asyncio.create_task(shell.start(verdict, 'eval "$SCRIPT"'))
    try:
        yield int(await until(lambda: (workspace / "port").exists() and (workspace / "port").read_text()))
    finally:
        await shell.session.stop()
        await running


@pytest.mark.parametrize(
    ("sandbox", "mode", "files_reach_it"),
    [
        ("auto", "workspace", True),
        ("off", "workspace", False),
        *(pytest.param("auto", mode, True, marks=pytest.mark.release) for mode in ("ask", "full")),
    ],
)
async def test_a_session_sees_its_own_server_and_no_other_does(shell_in, workspace, mode, files_reach_it):
    shell, neighbour = await shell_in(mode), await shell_in("full")
    async with own_server(shell, workspace) as port:
        assert "- served" in (await shell.agent.tool("screenshot", target=f"localhost:{port}")).text
        assert (
            "no server of this session" in (await neighbour.agent.tool("screenshot", target=f"localhost:{port}")).text
        )
        (workspace / "page.html").write_text(f"<iframe src=http://localhost:{port}/missing></iframe>")
        reply = await shell.agent.tool("screenshot", target="page.html")
        assert ("missing: 404" if files_reach_it else "missing: blocked") in reply.text


async def test_a_grant_opens_neither_the_hub_nor_read_only_mode(api, shell_in, serve):
    shell, site = await shell_in("workspace"), serve()
    await api.ok("PATCH", f"sessions/{shell.session.id}", {"ports": [site.port, int(api.url.rpartition(":")[2])]})
    await shell.script("true")  # the granted ports now listen in the cell too
    assert "belongs to bridge" in (await shell.agent.tool("screenshot", target=api.url)).text
    await shell.session.set_mode("read-only")
    assert "has no network" in (await shell.agent.tool("screenshot", target=site.url)).text
    assert not site.requests()


@pytest.mark.parametrize(("sandbox", "how"), [("auto", "stop"), ("off", "stop"), ("off", "cancel"), ("auto", "time")])
@pytest.mark.release
async def test_a_page_that_hangs_leaves_nothing_running(api, agent, session, workspace, serve, monkeypatch, how):
    site = serve()
    await api.ok("PATCH", f"sessions/{session.id}", {"ports": [site.port]})
    (workspace / "page.html").write_text(f"<script src={site.url}/hang></script>")
    monkeypatch.setattr(shots, "SECONDS", 3 if how == "time" else 60)
    call = agent.tool("screenshot", target="page.html")
    await until(lambda: site.requests() or call.done())
    processes = marked(COMMAND_MARK, api.hub.drive(session.id).commands.owns)
    if how == "time":
        assert "No screenshot after 3 s" in (await call).text
    else:
        assert any("chrom" in each.name() for each in processes)
        await session.stop() if how == "stop" else call.cancel()
    await asyncio.wait([call])
    await until(lambda: not any(each.is_running() and each.status() != "zombie" for each in processes), 5)
    assert not session.of("picture")


async def test_bad_input_and_missing_parts_get_clear_errors(agent, context, workspace, monkeypatch):
    async def error(target="gone.html", **more):
        reply = await agent.tool("screenshot", target=target, **more)
        assert not reply.accepted
        return reply.text

    assert "No such file" in await error()
    assert "NUL" in await error("a\0b")
    assert "takes a file's path" in await error("data:text/html,hi")
    assert "not a valid address" in await error("http://localhost:99999")
    assert "width" in await error(width=5)
    (workspace / "chromium").write_text("#!/bin/sh\n")
    (workspace / "chromium").chmod(0o755)
    context.env["PATH"] = str(workspace)
    assert "install chromium" in await error()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "[design]" in await error()
