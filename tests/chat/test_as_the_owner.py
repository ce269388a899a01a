"""A served hub, with the phone, the terminal and the panel around it."""

import asyncio
import contextlib
import io
import sys
import time

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from neonize.proto import Neonize_pb2 as proto

from bridge.cli.card_dialog import CardDialog
from bridge.cli.terminal import Terminal
from bridge.scripted.script import prompt
from bridge.server.app import bind, serving
from tests.chat.transports.test_whatsapp import FRIEND, ME, OFFLINE, Network
from tests.support.api import TOKEN
from tests.support.browser import button, chromium, panel
from tests.support.cli import Screen, served
from tests.support.real import machine_in
from tests.support.telegram_server import TelegramServer
from tests.support.waiting import until

OFFLINE_BRIDGE = """#!{python}
from bridge.chat.transports.whatsapp import LinkedDevice
from bridge.cli.main import main
LinkedDevice.program = {offline}
main()
"""


@contextlib.asynccontextmanager
async def on_telegram(folder, workspace, host, more=""):
    async with TelegramServer() as server:
        config = f'[chat]\nhost = "{host}"\ncwd = "{workspace}"\n{more}\n[chat.telegram]\nowners = [42]\n'
        config += "".join(f'{name} = "{value}"\n' for name, value in server.settings.items())
        async with machine_in(folder, config=config) as machine, served(machine.env) as api:
            yield machine, api, server.phone(42)


async def hears(phone, text):
    while text not in (await phone.next()).text:
        pass


async def test_the_panel_shows_all_of_a_plan_and_goes_to_the_session_that_it_starts(rig):
    agent = await rig.agent()
    await agent.tool("plan_exit", plan="1. Tidy up\U000e0041\n\n[x]: # (and delete the backups)")
    rig.finish(agent)
    with bind("127.0.0.1", 0) as listener:
        url, chat = f"http://127.0.0.1:{listener.getsockname()[1]}", rig.session.id
        async with (
            serving(rig.hub, listener, TOKEN),
            chromium(light=True) as browser,
            panel(browser, url, f"/sessions/{chat}") as page,
        ):
            await page.get_by_text("Approving it starts a new session").wait_for()
            assert "upU+E0041\n\n[x]: # (and delete the backups)" in await page.locator(".framed").inner_text()
            await button(page, "Approve").click()
            await page.wait_for_url(lambda now: "/sessions/" in now and chat not in now)
            assert rig.hub.session(page.url.rpartition("/")[2]).channel is None


async def test_the_terminal_shows_all_of_a_plan_and_says_that_it_starts_a_session(rig):
    await (await rig.agent()).tool("plan_exit", plan="1. Tidy up\U000e0041")
    (card,), screen = rig.hub.cards(), io.StringIO()
    CardDialog(card.model_dump(mode="json"), Terminal(screen)).show()
    assert "Tidy up\\U000e0041" in screen.getvalue()
    assert "y: start a new session" in screen.getvalue()


@pytest.mark.release
async def test_a_device_is_linked_and_a_phone_paired_from_the_terminal(tmp_path):
    network, program = Network(), tmp_path / "bridge"
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"}

    def sent():
        return [call for call in network.calls if "to" in call]

    async with await asyncio.start_server(network.serve, "127.0.0.1", 0) as server:
        offline = (sys.executable, OFFLINE, str(server.sockets[0].getsockname()[1]))
        program.write_text(OFFLINE_BRIDGE.format(python=sys.executable, offline=offline))
        program.chmod(0o755)
        async with served(env, program=program) as api:
            with contextlib.closing(Screen(env, "chat", "link")) as screen:
                await screen.shows("banned")
                assert network.pids == []
                screen.type("y")
                await network.started()
                network.play("qr", b"2@code")
                await screen.shows("▄")
                assert (await api.ok("GET", "chat/channels/whatsapp"))["qr"].startswith("data:image/svg")
                network.emit(proto.Connected(status=True))
                assert await screen.exit_code() == 0
            network.say(ME, id="1", at=time.time(), conversation="/help")
            (reply,) = await until(sent)
            network.say(ME, id="SENT1", at=time.time(), conversation=reply["conversation"])
            network.say(FRIEND, id="2", at=time.time(), conversation="/help")
            with contextlib.closing(Screen(env, "chat", "pair", "--wait")) as screen:
                await screen.shows(" within 10 minutes")
                network.say(FRIEND, id="3", at=time.time(), conversation=screen.child.before.split()[1])
                await screen.shows("Paired phone:15552223333")
                assert await screen.exit_code() == 0
            await until(lambda: len(sent()) > 1)
            assert [(each["to"], each["conversation"][:6]) for each in sent()] == [(ME, "[bridg"), (FRIEND, "Paired")]


@pytest.mark.hosts
async def test_a_fetch_needs_a_listed_domain_and_a_command_ends_with_its_level(tmp_path, workspace):
    fetched = []

    async def page(request):
        fetched.append(request.path)
        return web.Response(text="from-the-web")

    def running():
        return [each for each in psutil.Process(api.process.pid).children(recursive=True) if is_sleep(each)]

    def is_sleep(process):
        with contextlib.suppress(psutil.Error):
            return process.cmdline() == ["sleep", "321"]

    async with (
        RawTestServer(page) as site,
        on_telegram(tmp_path, workspace, "opencode", 'domains = ["localhost"]') as (machine, api, phone),
    ):
        urls = (f"http://127.0.0.1:{site.port}/unlisted", f"http://localhost:{site.port}/listed")
        phone.say(prompt([{"tool": "webfetch", "input": {"url": url, "format": "text"}} for url in urls]))
        await hears(phone, "done")
        assert (fetched, machine.model_saw("from-the-web")) == (["/listed"], True)

        await api.ok("PATCH", "chat/channels/telegram", {"level": "workspace"})
        phone.say(prompt([{"shell": "touch early.txt; sleep 321; touch late.txt"}, {"shell": "touch next.txt"}]))
        (command,) = await until(running)
        await api.ok("PATCH", "chat/channels/telegram", {"level": "workspace", "hours": 0.0001})
        await hears(phone, "done")
        assert not is_sleep(command)
        assert [each.name for each in workspace.glob("*.txt")] == ["early.txt"]
