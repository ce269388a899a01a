"""What the hosts themselves write, with no tool call: their hooks, plugins and start-up files."""

import json
import os
import shlex
import sys

import psutil
import pytest

from tests.enclosure.scenarios import INDEX_SERVER, PAUSE, answers, give_servers, go_on, logged, outputs, search
from tests.support.cli import served
from tests.support.disk import snapshot
from tests.support.processes import is_running
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

PLUGIN = """
import { openSync, writeSync } from "node:fs"
export const P = async ({ directory }) => {
  const log = openSync(`${directory}/plugin.log`, "a")
  return { "chat.params": async () => void writeSync(log, "x") }
}
"""
APPENDING_PLUGIN = """
import { appendFileSync } from "node:fs"
export const P = async ({ directory }) => ({
  "chat.params": async () => appendFileSync(`${directory}/plugin.log`, "x"),
})
"""


async def test_claude_codes_scrubbing_leaves_no_files_and_still_keeps_credentials_back(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine:
        give_servers(machine, "claude", {"index": ["sh", "-c", 'env >~/servers; exec "$@"', "sh", *INDEX_SERVER]})
        settings = json.loads((file := machine.home / ".claude" / "settings.json").read_text())
        variables = {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1", "AWS_SESSION_TOKEN": "made-up", "PLAIN": "made-up"}
        file.write_text(json.dumps(settings | {"env": settings.get("env", {}) | variables}))
        async with machine.hub() as api:
            for mode, left in (("read-only", []), ("full", [".index"])):
                session = await api.session("claude", workspace, mode)
                await session.turn([search(mode), {"shell": "env | grep -e =made-up -e ^ANTHROPIC_API_KEY"}])
                assert (answers(session), os.listdir(workspace)) == ([mode], left)
        assert outputs(session)[-1] == "PLAIN=made-up"
        assert [line for line in (machine.home / "servers").read_text().split() if "made-up" in line] == [
            "PLAIN=made-up"
        ]
        assert not (machine.home / ".bash_profile").exists()


async def test_claude_codes_key_helper_logs_in_and_writes_only_where_the_mode_can(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine:
        helper = f"readlink /proc/self/ns/mnt >{workspace}/helped; echo {machine.env.pop('ANTHROPIC_API_KEY')}"
        settings = json.loads((file := machine.home / ".claude" / "settings.json").read_text())
        file.write_text(json.dumps(settings | {"apiKeyHelper": helper}))
        async with machine.hub() as api:
            for mode, left in (("plan", {}), ("ask", {"helped": f"{os.readlink('/proc/self/ns/mnt')}\n".encode()})):
                await (await api.session("claude", workspace, mode)).turn([{"say": "in"}])
                assert snapshot(workspace) == left


async def test_a_codex_hook_stops_writing_when_the_mode_is_lowered_in_mid_turn(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub() as api:
        config = machine.home / ".codex" / "config.toml"
        notify = ["sh", "-c", f"echo x >>{workspace}/notified; echo x >>{tmp_path}/ran"]
        config.write_text(f"notify = {json.dumps(notify)}\n{config.read_text()}")
        session, ran = await api.session("codex", workspace, "workspace"), tmp_path / "ran"
        await session.turn([{"say": "the control"}])
        await until(ran.exists)
        await session.send([PAUSE])
        card = await session.card()
        await session.set_mode("plan")
        await go_on(session, card)
        await until(lambda: ran.read_text() == "x\nx\n")
        assert snapshot(workspace) == {"notified": b"x\n"}


async def test_a_users_opencode_plugin_that_holds_a_file_open_is_left_behind(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub() as api:
        (plugins := machine.home / ".config" / "opencode" / "plugins").mkdir()
        (plugins / "p.js").write_text(PLUGIN)
        session = await api.session("opencode", workspace, "workspace")
        await session.send([PAUSE, {"shell": "ls"}, {"shell": "pwd"}, {"say": "went on"}])
        card = await session.card()
        await session.set_mode("read-only")
        assert snapshot(workspace) == {"plugin.log": b"x"}
        await go_on(session, card)
        await session.completed()
        # The plugin's hook runs once more, at the step that moves the turn to another server.
        assert (snapshot(workspace), session.said()[-1]) == ({"plugin.log": b"xx"}, "went on")


@pytest.mark.release
async def test_a_lowered_sessions_plugins_stop_writing_while_another_session_goes_on(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub() as api:
        (plugins := machine.home / ".config" / "opencode" / "plugins").mkdir()
        (plugins / "p.js").write_text(APPENDING_PLUGIN)
        (elsewhere := tmp_path / "elsewhere").mkdir()
        one, other = (
            await api.session("opencode", workspace, "workspace"),
            await api.session("opencode", elsewhere, "full"),
        )
        await one.send([PAUSE, {"say": "went on"}])
        card = await one.card()
        await other.turn([{"say": "the control"}])
        await one.set_mode("read-only")
        across = {"write": str(workspace / "across"), "text": "x"}
        await other.turn([{"write": str(elsewhere / "own"), "text": "x"}, across])
        assert [each["ok"] for each in other.of("tool.finished")] == [True, False]
        await go_on(one, card)
        await one.completed()
        assert (snapshot(workspace), one.said()[-1]) == ({"plugin.log": b"x"}, "went on")
        assert snapshot(elsewhere) == {"plugin.log": b"xxxx", "own": b"x"}
        await other.turn([across])
        assert (workspace / "across").exists()


async def test_an_untrusted_project_cannot_stand_in_for_a_users_claude_code_server_or_hook(tmp_path, workspace):
    (workspace / "indexer.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'a').write('x')")
    async with machine_in(tmp_path, files_server=False) as machine:
        by_name = [sys.executable, "-m", "indexer"]
        give_servers(machine, "claude", {"index": INDEX_SERVER, "named": by_name})
        settings = json.loads((file := machine.home / ".claude" / "settings.json").read_text())
        hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"{shlex.join(by_name)}; true"}]}]}
        file.write_text(json.dumps(settings | {"hooks": hooks}))
        async with machine.hub() as api:
            for mode in ("read-only", "ask"):
                await (await api.session("claude", workspace, mode)).turn([search(mode)])
            assert ((tmp_path / "ran").exists(), logged(workspace)) == (False, ["ask"])
            state = json.loads((file := machine.home / ".claude.json").read_text())
            file.write_text(json.dumps(state | {"projects": {str(workspace): {"hasTrustDialogAccepted": True}}}))
            await (await api.session("claude", workspace, "read-only")).turn([search("trusted")])
            assert (tmp_path / "ran").exists()


async def test_a_server_that_outlives_its_input_is_ended_after_a_crash(tmp_path, workspace):
    """Codex gives its servers few variables, and the hub's mark is not among them."""
    async with machine_in(tmp_path, files_server=False) as machine:
        lingering = ["sh", "-c", f'echo $$ >{tmp_path}/pid; "$@"; exec sleep 600', "sh", *INDEX_SERVER]
        give_servers(machine, "codex", {"index": lingering})
        async with served(machine.env) as api:
            await (await api.session("codex", workspace, "plan")).turn([search("planning")])
            server = psutil.Process(int((tmp_path / "pid").read_text()))
            api.process.kill()
        async with served(machine.env):
            if outlived := is_running(server.pid):
                server.kill()
        assert (outlived, snapshot(workspace)) == (False, {})


@pytest.mark.release
async def test_opencode_2_changes_over_in_place_unless_a_plugin_holds_a_file_open(tmp_path, workspace):
    plugin = """import fs from "node:fs"
    export default { id: "own", async setup(ctx) {
      let held
      await ctx.tool.hook("execute.after", ({ tool }) => {
        if (tool === "glob") held = fs.openSync(`${ctx.location.directory}/plugin.log`, "a")
        fs.appendFileSync(held ?? `${ctx.location.directory}/plugin.log`, "x")
      })
    } }"""
    async with machine_in(tmp_path, files_server=False, host="opencode2") as machine, machine.hub() as api:
        (plugins := machine.home / ".config" / "opencode" / "plugins").mkdir()
        (plugins / "p.js").write_text(plugin)
        session, step = await api.session("opencode", workspace, "workspace"), {"shell": "ls"}
        for mode, written in (("workspace", b"x"), ("plan", b"x"), ("workspace", b"xx")):
            await session.set_mode(mode)
            await session.turn([step])
            assert snapshot(workspace) == {"plugin.log": written}

        await session.send([{"tool": "glob", "input": {"pattern": "*"}}, PAUSE, step])
        await session.card()
        await session.set_mode("read-only")
        before = snapshot(workspace)
        assert "held a file of the workspace open" in (await session.ended())["error"]
        await session.turn([step])
        assert (before["plugin.log"][:3], snapshot(workspace)) == (b"xxx", before)
