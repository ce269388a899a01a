"""OpenCode 2 itself, with a made-up login whose provider cancels each refresh token once it is used."""

import asyncio
import contextlib
import json
import sqlite3
import time

import pytest
from aiohttp import web

from bridge.scripted.server import MODEL
from bridge_adapters.opencode import scripted
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.release]

PLUGIN = """export default { id: "made-up-login", async setup(ctx) {
  await ctx.integration.transform((integrations) => integrations.method.update({
    integrationID: "mock",
    method: { id: "oauth", type: "oauth", label: "Made up" },
    authorize: async () => { throw new Error("not in this test") },
    async refresh(login) {
      const answer = await fetch("URL/token", { method: "POST", body: login.refresh })
      if (!answer.ok) throw new Error("invalid_grant")
      return { ...login, ...(await answer.json()) }
    },
  }))
}}"""


class Provider:
    def __init__(self):
        self.renewals, self.refused, self.bearers, self.lasts = 0, 0, [], 3600

    async def renew(self, request):
        if await request.text() != f"refresh-{self.renewals}":
            self.refused += 1
            return web.Response(status=401)
        self.renewals += 1
        await asyncio.sleep(0.3)
        tokens = {name: f"{name}-{self.renewals}" for name in ("access", "refresh")}
        return web.json_response(tokens | {"expires": int(time.time() + self.lasts) * 1000})


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path, files_server=False, host="opencode2") as machine:
        provider = machine.vendor = Provider()

        @web.middleware
        async def watch(request, handler):
            provider.bearers += request.headers.getall("Authorization", [])
            return await handler(request)

        app = web.Application(middlewares=[watch])
        app[MODEL] = machine.model
        scripted.add_routes(app)
        app.router.add_post("/token", provider.renew)
        await (runner := web.AppRunner(app, shutdown_timeout=0.2)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url, folder = f"http://127.0.0.1:{runner.addresses[0][1]}", machine.home / ".config/opencode"
        config = json.loads((folder / "opencode.json").read_text())
        config["provider"]["mock"]["options"] = {"baseURL": f"{url}/opencode/v1"}
        (folder / "opencode.json").write_text(json.dumps(config))
        (folder / "plugins").mkdir()
        (folder / "plugins/login.js").write_text(PLUGIN.replace("URL", url))
        (machine.home / ".local/share/opencode").mkdir(parents=True, exist_ok=True)
        yield machine
        await runner.cleanup()


def login(seconds):
    return {"type": "oauth", "access": "access-0", "refresh": "refresh-0", "expires": int(time.time() + seconds) * 1000}


async def test_version_1s_login_works_and_gets_its_renewed_tokens(machine, workspace, tmp_path):
    file = machine.home / ".local/share/opencode/auth.json"
    other = {"type": "api", "key": "another-made-up-key"}
    file.write_text(json.dumps({"mock": login(-60) | {"accountId": "me"}, "other": other}))
    async with machine.hub(only="opencode") as api:
        await (await api.session("opencode", workspace, "full")).turn([])
        assert set(machine.vendor.bearers) == {"Bearer access-1"}
        stored = json.loads(file.read_text())
        assert (stored["mock"]["refresh"], stored["mock"]["accountId"], stored["other"]) == ("refresh-1", "me", other)
        shown = json.dumps([await api.ok("GET", "hosts/opencode/models"), await api.ok("GET", "hosts"), api.events])
        assert not any(secret in shown for secret in ("access-1", "refresh-1", other["key"]))
        await api.ok("POST", "storage/backup", {"file": str(backup := tmp_path / "backup.tar")})
        assert not any(secret in backup.read_bytes() for secret in (b"access-1", b"refresh-1", other["key"].encode()))
    assert not file.with_name("opencode.db").exists()
    kept = b"".join(each.read_bytes() for each in (machine.data / "conversations").rglob("*") if each.is_file())
    assert b"@@SCRIPT" in kept
    assert not any(secret in kept for secret in (b"access-1", b"refresh-1", other["key"].encode()))


async def test_sessions_and_the_terminal_share_one_renewal(machine, workspace):
    await hold_conversation(machine, "opencode2", workspace, "Hello.")
    users = machine.home / ".local/share/opencode/opencode.db"

    def store(value):
        with contextlib.closing(sqlite3.connect(users)) as db, db:
            row = "('cred_1', 'mock', 'Mine', ?, NULL, NULL, 1, 1, 1)"
            db.execute(f"INSERT OR REPLACE INTO credential VALUES {row}", [json.dumps(value | {"methodID": "oauth"})])

    store(login(3600))
    async with machine.hub(only="opencode") as api:
        sessions = [await api.session("opencode", workspace, "full") for _ in range(3)]
        await asyncio.gather(*(each.turn([]) for each in sessions))
        store(login(-60))
        await asyncio.sleep(2.5)
        await asyncio.gather(*(each.turn([]) for each in sessions))
        await hold_conversation(machine, "opencode2", workspace, "Hello.")
        assert (machine.vendor.renewals, machine.vendor.refused, machine.vendor.bearers[-1]) == (
            1,
            0,
            "Bearer access-1",
        )

        store(login(-60) | {"refresh": "refresh-1"})
        await hold_conversation(machine, "opencode2", workspace, "Hello.")
        await sessions[0].turn([])
        assert (machine.vendor.renewals, machine.vendor.refused, machine.vendor.bearers[-1]) == (
            2,
            0,
            "Bearer access-2",
        )
