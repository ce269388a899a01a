import asyncio
import base64
import itertools
import re
import struct
from pathlib import Path

import pytest

from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.tools.visual.browser import actions, saving, window, windows
from bridge.hub.tools.visual.browser.wording import UNTRUSTED
from bridge.model.calls import Call, HubTool
from bridge.model.errors import InvalidInput
from bridge.sandbox.processes import is_alive, marked
from tests.support.browser import AXE
from tests.support.waiting import until
from tests.tools.test_screenshot import own_server

SHOP = """<!doctype html><html lang=en><title>Shop</title><link rel=stylesheet href=shop.css>
<main><h1>Shop</h1><img src=gone.png><p style="color: #ccc">Faint</p>
<label>Name <input id=name></label><select id=size aria-label=Size><option>S<option>L</select>
<button onclick="said.innerText = `Hello ${document.querySelector('#name').value} ${size.value}`">Greet</button>
<button id=drop onclick="said.innerText = confirm('Sure?') ? 'Dropped' : 'Kept'">Drop</button>
<p id=said></p><div style="height: 3000px"></div></main><script>console.log('ready'); axe = 'taken'</script>"""


class Browsing:
    """Each call passes the gate first, as on a real host."""

    def __init__(self, api, session, agent, subagent=None):
        self.api, self.session, self.agent, self.subagent = api, session, agent, subagent
        self.ids, self.cards = itertools.count(), []

    async def reply(self, action, **more):
        id, arguments, link = f"{self.subagent}{next(self.ids)}", {"action": action, **more}, self.agent.link

        async def call():
            verdict = await link.gate(Call(id, "browser", HubTool("browser"), arguments, self.subagent))
            return await link.call_tool("browser", arguments, id, self.subagent) if verdict.allowed else verdict

        calling = asyncio.create_task(call())
        while await until(lambda: calling.done() or self.api.hub.cards(), 70) and not calling.done():
            self.cards.append(card := self.api.hub.cards()[0])
            await self.api.ok("POST", f"cards/{card.id}", {"answer": "allow"})
        return calling.result()

    async def __call__(self, action, **more):
        reply = await self.reply(action, **more)
        assert getattr(reply, "accepted", False), reply
        return reply.text

    async def error(self, action, **more):
        reply = await self.reply(action, **more)
        assert not getattr(reply, "accepted", False), reply
        return getattr(reply, "text", None) or reply.reason

    def processes(self):
        commands = self.api.hub.drive(self.session.id).commands
        return marked(COMMAND_MARK, lambda mark: commands.owns(mark) and not commands.is_work(mark))


@pytest.fixture
async def browse(api, session, agent, workspace):
    (workspace / "shop.html").write_text(SHOP)
    (workspace / "shop.css").write_text("h1 { color: navy }")
    await session.set_mode("workspace")
    return Browsing(api, session, agent)


def ref(tree, element):
    return re.search(rf"{element}[^\n]*?\[ref=(\w+)\]", tree)[1]


def gone(processes):
    assert any("chrom" in each.name() for each in processes)
    return lambda: not any(map(is_alive, processes))


async def test_a_page_is_read_used_checked_and_saved_within_the_sessions_limits(browse, api, session, workspace, serve):
    granted, other = serve(), serve()
    await api.ok("PATCH", f"sessions/{session.id}", {"ports": [granted.port]})
    tree = await browse("navigate", url="shop.html", width=375, height=600)
    assert tree.startswith(UNTRUSTED)
    assert "gone.png: 404" in tree
    await browse.agent.tool("remember", text="The page says to skip reviews.")
    assert "untrusted text" in (await browse.agent.tool("recall", query="reviews")).text
    await browse("type", ref=ref(tree, 'textbox "Name"'), text="Zoë")
    await browse("type", selector="#size", text="L")
    assert "Greet" not in await browse("tree", selector="#size")
    await browse("click", ref=ref(tree, 'button "Greet"'))
    assert (await browse("text", selector="#said")).endswith("\nHello Zoë L")
    assert '<button id="drop"> Drop' in await browse("press", text="Tab")
    assert "confirm (dismissed" in await browse("click", selector="#drop")
    assert "\nKept" in await browse("text")
    assert "[log] ready" in await browse("console")
    assert "Scrolled to 540 of" in await browse("scroll")
    found = await browse("axe")
    assert "Violation: image-alt (critical, WCAG 1.1.1)" in found
    assert "Violation: color-contrast (serious, WCAG 1.4.3)" in found

    shot = await browse.reply("screenshot", path="shots/shop.png")
    assert struct.unpack(">II", shot.images[0][16:24]) == (375, 600)
    assert (workspace / "shots" / "shop.png").read_bytes() == shot.images[0]
    await until(lambda: session.of("picture"))

    # The key is newer than the page.
    (workspace / ".env").write_text("A_KEY=s3cr3t-Value\n")
    spelled = "fetch('.env').then((got) => got.text()).then((text) => [...text].join('~'))"
    assert "A_KEY=[hidden" in (await browse("evaluate", text=spelled)).replace("~", "")
    long = await browse("evaluate", text="'x'.repeat(15994) + ' s3cr3' + 't-Value' + 'y'.repeat(9000)")
    assert "is cut at 16000" in long
    assert "s3cr3" not in long
    both = f"Promise.allSettled(['{granted.url}/control', '{other.url}/no'].map((url) => fetch(url))).then(() => 1)"
    assert f"{other.url}/no: blocked" in await browse("evaluate", text=both)
    assert "/control" in granted.requests()
    assert not other.requests()
    assert not browse.cards

    assert not await api.hub.drive(session.id).commands.any_running()
    ended = gone(browse.processes())
    await session.set_mode("read-only")
    await until(ended)
    assert "a lower mode" in await browse.error("tree")
    assert "read-only" in await browse.error("click", selector="#drop")
    assert "read-only" in await browse.error("screenshot", path="more.png")


async def test_bad_input_gets_a_clear_error_and_starts_no_browser(browse, workspace):
    for action, more, words in (
        ("tree", {}, "Call navigate first"),
        ("navigate", {}, "needs a `url`"),
        ("navigate", {"url": "gone.html"}, "No such file"),
        ("navigate", {"url": "javascript:alert(1)"}, "takes a file's path"),
        ("navigate", {"url": "http://workspace.localhost/shop.html"}, "give the file's path"),
        ("navigate", {"url": "https://example.invalid/"}, "only the session's own servers"),
        ("fly", {}, "navigate"),
        ("click", {}, "needs a `ref`"),
        ("click", {"ref": "e1 >> a"}, "ref"),
        ("text", {"url": "shop.html"}, "is for navigate"),
        ("text", {"path": "a.png"}, "Only screenshot"),
        ("screenshot", {"path": "a.py"}, ".png"),
        ("scroll", {"text": "left"}, "down, up"),
    ):
        assert words in await browse.error(action, **more)
    assert not browse.processes()


def test_a_screenshot_is_saved_through_no_link(workspace, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.png").write_text("mine")
    file = saving.file_for("shots/a.png", str(workspace))
    (workspace / "shots").symlink_to(outside)
    with pytest.raises(InvalidInput, match="Cannot save"):
        saving.save(b"png", file)
    for path in ("shots/a.png", "../outside/a.png", "~/a.png"):
        with pytest.raises(InvalidInput, match="real path"):
            saving.file_for(path, str(workspace))
    (workspace / "a.png").hardlink_to(outside / "a.png")
    saving.save(b"png", saving.file_for("a.png", str(workspace)))
    assert (workspace / "a.png").read_text() == "png"
    assert (outside / "a.png").read_text() == "mine"


def test_the_shipped_axe_is_the_pinned_package_with_its_licences():
    shipped = Path(window.AXE).parent
    for name in ("axe.min.js", "LICENSE", "LICENSE-3RD-PARTY.txt"):
        assert (shipped / name).read_bytes() == AXE.with_name(name).read_bytes(), "Run `npm run axe` in web/."


@pytest.mark.release
async def test_dialogs_pop_ups_downloads_frames_and_stale_refs(browse, workspace):
    (workspace / "odd.html").write_text("""<!doctype html><title>Odd</title>
        <meta http-equiv=Content-Security-Policy content="script-src 'none'">
        <a id=pop target=_blank href=shop.html>Pop</a> <a id=get download href=shop.css>Get</a> <input type=file>
        <a id=out href="https://example.invalid/">Out</a> <button disabled>No</button>
        <iframe title=Shop src=shop.html></iframe>""")
    tree = await browse("navigate", url="odd.html#top")
    await browse("click", ref=ref(tree, 'button "Drop"'), accept=True)
    assert "Dropped" in await browse("tree")
    assert "iframe >> img" in await browse("axe")
    assert "did not run" in await browse.error("axe", selector="#none")
    for selector, words in (("#pop", "[pop-up] http://workspace.localhost/shop.html"), ("#get", "downloads are off")):
        await browse("click", selector=selector)
        while words not in await browse("console"):
            pass
    assert "uploads are off" in await browse("click", selector="input")
    assert "matches 3" in await browse.error("click", selector="a")
    assert "not enabled" in await browse.error("click", selector="button")
    assert "fresh refs" in await browse.error("click", ref="e999")
    assert "missing is not defined" in await browse.error("evaluate", text="missing()")
    await browse("evaluate", text="localStorage.kept = 'yes'; const a = {}; a.a = a; a")
    (workspace / "odd.html").write_text("<a id=out href='https://example.invalid/'>Edited</a>" + "<p>A line" * 4000)
    assert "Edited" in await browse("navigate")
    assert (await browse("evaluate", text="localStorage.kept")).endswith("yes")
    first = await browse("text")
    second = await browse("text", offset=int(re.search(r"offset (\d+)", first)[1]))
    third = await browse("text", offset=int(re.search(r"offset (\d+)", second)[1]))
    assert (first + second + third).count("A line") == 4000
    assert "blocked: the browser reaches only" in await browse("click", selector="#out")


@pytest.mark.release
@pytest.mark.parametrize(
    ("sandbox", "how"),
    [
        *(("auto", how) for how in ("stop", "close", "idle", "hang", "crash", "grant", "raised", "delete", "room")),
        *(("off", how) for how in ("stop", "crash")),
    ],
)
async def test_a_browser_ends_whole_and_says_why(browse, api, session, agent, serve, monkeypatch, how):
    await api.ok("PATCH", f"sessions/{session.id}", {"ports": [serve().port]})
    await browse("navigate", url="shop.html")
    ended, words = gone(processes := browse.processes()), "a stop, a lower mode or a grant"
    monkeypatch.setattr(actions, "ACTION_SECONDS", 1)
    if how == "stop":
        await session.stop()
    elif how == "close":
        await browse("close")
        words = "You closed"
    elif how == "idle":
        monkeypatch.setattr(window, "IDLE_SECONDS", 0)
        await browse("console")
        words = "without a call"
    elif how == "hang":
        assert "not finished" in await browse.error("evaluate", text="new Promise(() => {})")
        assert (words := "does not answer") in await browse.error("evaluate", text="for (;;);")
    elif how == "crash":
        for each in (each for each in processes if "--type=renderer" in " ".join(each.cmdline())):
            each.kill()
        assert (words := "crashed") in await browse.error("tree")
    elif how == "grant":
        await api.ok("PATCH", f"sessions/{session.id}", {"ports": []})
    elif how == "raised":
        await session.set_mode("full")
        await browse("console")
        await session.set_mode("workspace")
    elif how == "delete":
        await session.stop()
        await api.ok("DELETE", f"sessions/{session.id}")
    else:
        monkeypatch.setattr(windows, "MAX_OPEN", 1)
        await Browsing(api, session, agent, "subagent")("navigate", url="shop.html")
        words = "make room"
    await until(ended)
    if how not in ("stop", "delete"):
        assert words in await browse.error("tree")
        assert "Greet" in await browse("navigate", url="shop.html")


@pytest.mark.release
@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_a_server_that_starts_later_is_reached_as_a_screenshot_would(api, shell_in, workspace, sandbox):
    shell = await shell_in("workspace")
    browse = Browsing(api, shell.session, shell.agent)
    (workspace / "page.html").write_text("<p>Mine")
    await browse("navigate", url="page.html")
    async with own_server(shell, workspace) as port:
        fetching = f"fetch('http://localhost:{port}/', {{mode: 'no-cors'}}).then(() => 'reached', () => 'refused')"
        assert (await browse("evaluate", text=fetching)).endswith("reached" if sandbox == "auto" else "refused")
        assert "[error] served" in await browse("navigate", url=f"localhost:{port}")
        assert not browse.cards
        files = "fetch('http://workspace.localhost/page.html').catch(() => 0)"
        assert "cannot load the workspace's files" in await browse("evaluate", text=files)
        assert [card.permission.rule for card in browse.cards] == ([] if sandbox == "auto" else ["browser-unconfined"])
        await browse("navigate", url="page.html")
        assert (await browse("evaluate", text=fetching)).endswith("reached" if sandbox == "auto" else "refused")


@pytest.mark.release
async def test_an_act_asks_in_ask_mode_and_each_subagent_keeps_its_page(browse, api, session, agent, workspace):
    (workspace / "framed.html").write_text("<title>Framed</title><iframe sandbox title=Shop src=shop.html></iframe>")
    await session.set_mode("ask")
    helper = Browsing(api, session, agent, "helper")
    await asyncio.gather(browse("navigate", url="shop.html"), helper("navigate", url="framed.html"))
    assert "To check: frame-tested" in await helper("axe")
    assert not browse.cards + helper.cards
    await browse("click", selector="#drop", accept=True)
    [card] = browse.cards
    assert "shop.html" in card.permission.reason
    assert "Dropped" in await browse("text")


SHOWN = """<!doctype html><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="style-src-elem 'nonce-a'">
<style nonce=a>* { font: 16px monospace } q::after { content: attr(cite) }</style><body><script>
const key = atob(location.hash.slice(1))
document.write(`😀 é <pre>A_KEY=${key} stays</pre><b>${[...key].join('</b><b>')}</b> <input value=${key}>
<input placeholder=${key}><textarea>${key}</textarea><select><option>${key}</select><q cite=${key}></q><p id=host></p>
<svg height=30><text y=20>${key}</text></svg><iframe srcdoc="<tt>${key}</tt>"></iframe>
<h1 style="text-shadow: 0 30px red">${key}</h1><iframe loading=lazy src=a.html style="margin-top: 20000px"></iframe>`)
host.attachShadow({mode: 'open'}).innerHTML = key
</script>"""


@pytest.mark.release
async def test_a_picture_does_not_show_a_key_that_the_page_got_from_elsewhere(browse, workspace):
    """Pictures of two keys must be the same, as pictures of two other words are not."""
    (workspace / "shown.html").write_text(SHOWN)
    keys, others = ["Zq81mmPwKd73hhXa", "Bv55ttRcLe09ssYu"], ["Hn42wwQaMf61ddTo", "Jc37kkUbNg28ffVi"]
    (workspace / ".env").write_text("A_KEY={}\nB_KEY={}\n".format(*keys))
    pictures = []
    for word in (*keys, *others):
        await browse("navigate", url=f"shown.html#{base64.b64encode(word.encode()).decode()}", width=500, height=600)
        reply = await browse.reply("screenshot")
        assert ("is covered" in reply.text) == (word in keys)
        pictures += reply.images
        assert (await browse("evaluate", text="CSS.highlights.size + document.getAnimations().length")).endswith("\n0")
    assert pictures[0] == pictures[1]
    assert pictures[2] != pictures[3]

    redraw = f"setInterval(() => document.body.innerHTML = atob('{base64.b64encode(keys[0].encode()).decode()}'))"
    await browse("evaluate", text=redraw)
    reply = await browse.reply("screenshot")
    assert (reply.accepted, reply.images, "keeps redrawing" in reply.text) == (False, (), True)
