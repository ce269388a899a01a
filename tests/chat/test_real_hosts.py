"""From a phone, through the loopback services, to the real hosts."""

import asyncio
import json
import subprocess
import sys

import pytest

from bridge.chat.transports.whatsapp_cloud import WhatsAppCloud
from bridge.scripted.script import prompt
from bridge.server.app import bind
from tests.support.api import SessionApi
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in
from tests.support.telegram_server import TelegramServer
from tests.support.whatsapp_server import WhatsAppServer


async def ready(api, path):
    async with asyncio.timeout(30):
        while (await api.ok("GET", path))["state"] != "ready":
            await asyncio.sleep(0.05)


@pytest.mark.one_host("claude")
@pytest.mark.hosts
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_telegram_changes_nothing_until_the_panel_approves_its_plan(host, tmp_path, workspace):
    (workspace / "unread.txt").write_text("not-for-a-mention")
    writes = [{"write": str(workspace / "a.txt"), "text": "x\n"}, {"shell": "touch b.txt"}]
    async with TelegramServer() as server:
        config = f'[chat]\nhost = "{host}"\ncwd = "{workspace}"\n[chat.telegram]\nowners = [42]\n'
        config += "".join(f'{name} = "{value}"\n' for name, value in server.settings.items())
        async with machine_in(tmp_path, config=config) as machine, machine.hub() as api:
            phone = server.phone(42)
            steps = [*writes, {"mcp": ["bridge", "plan_exit", {"plan": "1. Write them"}]}, {"say": "**Planned.**"}]
            phone.say(f"/new /init @unread.txt {prompt(steps)}")
            replies = [(await phone.next()).text for _ in range(3)]
            assert ("Write them" in replies[0], "in the panel" in replies[1], replies[2]) == (True, True, "Planned.")
            assert [each.name for each in workspace.glob("*.txt")] == ["unread.txt"]
            assert not machine.model_saw("not-for-a-mention")
            (card,) = (await api.ok("GET", "cards"))["cards"]
            approval = {"answer": "allow", "mode": "workspace", "plan": prompt(writes)}
            machine.model.requests.clear()
            await SessionApi(api, (await api.ok("POST", f"cards/{card['id']}", approval))["started"]).completed()
            assert {each.name for each in workspace.glob("*.txt")} == {"unread.txt", "a.txt", "b.txt"}
            assert not machine.model_saw("@unread.txt")


@pytest.mark.one_host("codex")
@pytest.mark.hosts
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_a_message_forwarded_on_whatsapp_writes_only_after_a_tap(host, tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(WhatsAppCloud, "seconds_between_messages", 0)
    path = "chat/channels/whatsapp_cloud"
    with bind("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    async with WhatsAppServer(0) as server, machine_in(tmp_path) as machine, machine.hub() as api:
        await api.ok("PUT", "chat/defaults", {"host": host, "cwd": str(workspace)})
        await api.ok("PUT", path, server.settings | {"port": port, "owners": ["+1 555 222 3333"]})
        await ready(api, path)
        assert "dummy" not in json.dumps(await api.ok("PATCH", path, {"level": "workspace"}))
        await server.subscribe(port)
        phone = server.phone("15552223333")
        await server.redeliver(await phone.say(prompt([{"write": str(workspace / "own.txt"), "text": "x\n"}])))
        assert ((await phone.next()).text, (workspace / "own.txt").exists()) == ("done", True)
        await phone.say(prompt([{"write": str(workspace / "forwarded.txt"), "text": "x\n"}]), forwarded=True)
        card = await phone.next()
        assert not (workspace / "forwarded.txt").exists()
        await phone.tap(card, "Allow once")
        assert [(await phone.next()).text for _ in range(2)] == ["Allowed, once.", "done"]
        assert (workspace / "forwarded.txt").exists()


@pytest.mark.release
async def test_the_commands_manage_a_served_channel(tmp_path):
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"}
    async with TelegramServer() as server, served(env) as api:
        await api.ok("PUT", "chat/channels/telegram", server.settings)
        await ready(api, "chat/channels/telegram")
        phone = server.phone(42)
        phone.say((await bridge(env, "chat", "pair")).out.split()[1])
        assert "Paired" in (await phone.next()).text
        assert (await bridge(env, "chat", "test")).code == 0
        assert "test message" in (await phone.next()).text
        assert "then read-only" in (await bridge(env, "chat", "level", "workspace", "--hours", 2)).out
        assert (await bridge(env, "chat", "pause")).code == 0
        assert "paused\n  Owners: telegram:42 (Owner)" in (await bridge(env, "chat", "status")).out
        unasked = await bridge(env, "chat", "link")
        assert (unasked.code, "banned" in unasked.out, (tmp_path / "data/chat/whatsapp").exists()) == (2, True, False)


def test_a_hub_with_no_channel_imports_no_chat(tmp_path):
    program = """
import asyncio, os, sys
import bridge.cli.main
from bridge.cli.serve import Context, bind, open_hub, serving
async def main():
    async with open_hub(Context.of(os.environ)) as hub, serving(hub, bind("127.0.0.1", 0), "t", chat=True):
        print([name for name in sys.modules if name.startswith("bridge.chat")])
asyncio.run(main())
"""
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data")}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True) == "[]\n"
