"""A server in another machine's sandbox, previewed at this hub's address."""

import shutil

import aiohttp
import pytest
from playwright.async_api import expect

from tests.preview.test_relay import SCRIPT, Visitor, http  # noqa: F401
from tests.support.api import SessionApi
from tests.support.browser import chromium
from tests.support.hosts import ROOT
from tests.support.remote.linked import linked
from tests.support.waiting import until

pytestmark = pytest.mark.release


async def serving(machine, session):
    shutil.copy(ROOT / "tests/preview/dev_server.mjs", machine.project)
    (log := machine.project / "log").write_text("")
    await session.send([{"shell": f"{shutil.which('node')} dev_server.mjs >log 2>&1"}])
    await until(lambda: "\n" in log.read_text())
    return map(int, log.read_text().split())


async def test_it_is_contained_here_and_outlasts_a_cut(tmp_path, context, http):  # noqa: F811
    async with linked(tmp_path, context, "ada", config="") as here:
        ada = here.fleet["ada"]
        ada.wire.delay = 0.01
        session = await (await ada.api()).session("light", ada.project, "workspace")
        port, second = await serving(ada, session)
        url = (await here.cli("preview", "--no-open", f"ada:{session.id}", port)).out.strip()
        assert url.endswith(f".localhost:{here.api.url.rpartition(':')[2]}/#{port}/")
        visitor = Visitor(http, here.api, {"url": url})

        async with visitor.ask(second, "/api/sessions", "POST", data=b"x" * 3_000_000) as answer:
            seen = await answer.json(content_type=None)
        assert (seen["size"], seen["headers"]["host"]) == (3_000_000, f"localhost:{second}")
        assert "authorization" not in seen["headers"]
        given = [("header", "Content-Security-Policy: default-src *"), ("header", "Refresh: 0")]
        async with visitor.ask(port, dest="iframe", params=given) as answer:
            assert (SCRIPT in await answer.read(), "Refresh" in answer.headers) == (True, False)
            assert [visitor.host in each for each in answer.headers.getall("Content-Security-Policy")] == [True]
        async with visitor.socket(port, protocols=["hmr"]) as socket:
            await socket.send_bytes(b"\0\xff")
            assert await socket.receive_bytes() == b"\0\xff"
            await socket.send_str("bye")
            assert (await socket.receive())[1:] == (4001, "asked")
        # These are sshd's port there and the hub's port here.
        assert [await visitor.status(each) for each in (2222, here.api.url.rpartition(":")[2])] == [502, 502]

        async with chromium(light=True) as browser:
            await (page := await browser.new_page()).goto(url)
            await expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Served", timeout=60_000)

        async with visitor.ask(port, "/stream") as answer:
            assert await answer.content.readline() == b"first\n"
            ada.wire.cut()
            with pytest.raises(aiohttp.ClientPayloadError):
                await answer.read()
        await here.is_now("ada", "down")
        async with visitor.ask(port, dest="iframe") as answer:
            assert (answer.status, "ada cannot be reached" in await answer.text()) == (502, True)
        await here.mend("ada")
        assert await visitor.status(port) == 200

        await ada.stop_hub()
        await here.is_now("ada", "down")
        await here.mend("ada")
        session = SessionApi(await ada.api(), session.id)
        port, _ = await serving(ada, session)
        assert await visitor.status(port) == 200
        await session.set_mode("read-only")
        assert await visitor.status(port) == 502
        await here.api.ok("DELETE", "machines/ada")
        assert await visitor.status(port) == 410
