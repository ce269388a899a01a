"""Each host with a made-up subscription, which runs out in the middle of a turn."""

import json
import re
import time
from dataclasses import replace

import pytest
from aiohttp import web

from bridge.hub.context import Context
from bridge.hub.settings.registry import host_named
from bridge.scripted import script
from bridge.scripted.server import wire_of
from tests.support.api import SessionApi, hub_api
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import subscribed_machine_in
from tests.support.repository import make_repository
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


def set_limit(vendor, resets_at):
    def refusal():
        wait = {"retry-after": str(round(resets_at - time.time()))}
        return web.json_response({"error": {"message": "You have used up your allowance"}}, status=429, headers=wait)

    vendor.limit_resets_at, vendor.refusal = resets_at, refusal if resets_at else None


@pytest.mark.release
@pytest.mark.parametrize("host", HOST_LABELS)
async def test_a_cut_turn_goes_on_at_the_reset(tmp_path, workspace, clock, pause_of, host):
    async with subscribed_machine_in(tmp_path, host) as machine:
        context, vendor, resets_at = Context.of(machine.env), machine.vendor, int(time.time()) + 9000
        vendor.windows = ((42, resets_at), (7, resets_at + 400_000))
        async with hub_api(replace(context, clock=clock, hosts=(host_named(Pinned(host), context.hosts),))) as api:
            session = await api.session(host, workspace, "ask")
            await session.send([{"shell": "echo once >> count"}])
            card = await session.card()
            await session.send([{"say": "The queued answer."}])
            set_limit(vendor, resets_at)
            await session.answer(card)
            pause = await pause_of(session)
            assert (await session.ended())["paused"]
            due = time.time() + 900 if host == "opencode2" else resets_at + 2  # It shortens every longer wait.
            assert pause["until"] == pytest.approx(due, abs=60 if "opencode" in host else 0)

            set_limit(vendor, None)
            clock.set(pause["until"])
            await session.completed()
            await session.completed()
            assert (session.said()[-1], (workspace / "count").read_text()) == ("The queued answer.", "once\n")
            assert any(
                "do not repeat them" in (sent := json.dumps(request)) and "echo once" in sent
                for request in machine.model.requests
            )

            week = (
                [] if "opencode" in host else [{"name": "7 days", "used_percent": 7, "resets_at": resets_at + 400_000}]
            )
            assert (await api.ok("GET", "limits"))["hosts"][0]["windows"][1:] == week
            vendor.windows = ((3, resets_at + 9000), (9, resets_at + 400_000))
            [asked] = (await api.ok("POST", "limits/refresh"))["hosts"]
            windows = [(each["name"], each["used_percent"], each["resets_at"]) for each in asked["windows"]]
            expected = [("5 hours", *vendor.windows[0]), ("7 days", *vendor.windows[1])] if week else []
            assert (windows, asked["error"], asked["reached"]) == (expected, None, [])


@pytest.mark.release
async def test_the_commands_at_a_limit_and_a_move_after_a_crash(tmp_path, workspace, pause_of):
    async with subscribed_machine_in(tmp_path, "claude") as machine:
        codex = wire_of(host_named("codex", Context.of(machine.env).hosts))
        env = machine.env | codex.configure(machine.home, machine.model.url, {}, True)
        set_limit(machine.vendor, int(time.time()) + 9000)
        task = script.prompt([{"shell": "echo once >> count"}])
        failed = await bridge(env, "run", "--host", "claude", "--cwd", workspace, task)
        assert (failed.code, "5-hour limit" in failed.err) == (1, True)

        async with served(env) as api:
            session = await api.session("claude", workspace, "workspace")
            await session.send(task)
            await pause_of(session)
            assert session.of("turn.started") == []  # The other process has met the limit already.
            assert (await bridge(env, "resume", session.id)).out == "It goes on.\n"
            await pause_of(session, 2)
            shown = (await bridge(env, "limits")).out
            assert re.search(r"claude +5 hours +100%.*codex +none given", shown, re.DOTALL)
            assert f"Paused on Claude Code: {session.id}." in shown
            api.process.kill()

        (machine.data / "config.toml").write_text('fallback_hosts = ["claude", "codex"]')
        async with served(env) as api:
            session = SessionApi(api, session.id)
            [update] = await until(lambda: [each for each in session.of("session.updated") if each["moved_to"]])
            await SessionApi(api, update["moved_to"]).completed()
        assert (workspace / "count").read_text() == "once\n"


@pytest.mark.release
async def test_a_dispatch_follows_its_worker_to_the_next_host(tmp_path, workspace):
    make_repository(workspace)
    async with subscribed_machine_in(tmp_path, "claude", config='fallback_hosts = ["claude", "codex"]') as machine:
        codex = wire_of(host_named("codex", Context.of(machine.env).hosts))
        env = machine.env | codex.configure(machine.home, machine.model.url, {}, True)
        set_limit(machine.vendor, int(time.time()) + 9000)
        task = script.prompt([{"shell": "echo once >> count"}])
        async with served(env):
            done = await bridge(env, "dispatch", "--host=claude", "--cwd", workspace, "--wait", "--json", task)
            [worker] = done.lines
            assert (done.code, worker["host"], worker["worker"]["result"]["files_changed"]) == (0, "codex", ["count"])
            assert (await bridge(env, "merge", worker["id"])).code == 0
            assert (await bridge(env, "rm", worker["parent"])).code == 0
        assert (workspace / "count").read_text() == "once\n"
