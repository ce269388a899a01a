"""The four ways around a plugin's gate in OpenCode 2. The bare host shows that each is real."""

import asyncio
import contextlib
import json
import os
import signal

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bridge.scripted import script
from tests.support.hosts import program
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in
from tests.support.repository import make_repository
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

HOST = "opencode2"
NO_PLUGINS = {"policies": [{"action": "plugin.use", "resource": "*", "effect": "deny"}]}
REFUSING = """export default {
  id: "refusing",
  setup: async (ctx) => void (await ctx.tool.hook("execute.before", (call) => {
    if (call.tool !== "execute") throw new Error("Refused")
  })),
}"""


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path, files_server=False, host=HOST) as machine:
        yield machine


@pytest.fixture
async def api(machine):
    async with machine.hub(only="opencode") as api:
        yield api


@pytest.fixture
def refusing_plugin(machine, tmp_path):
    """Gives the bare host a gate that is only a plugin."""
    (folder := tmp_path / "refusing").mkdir()
    (folder / "index.js").write_text(REFUSING)
    machine.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"plugins": [{"package": str(folder)}]})


def configure(machine, **settings):
    file = machine.home / ".config/opencode/opencode.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def writes(workspace, name):
    return [{"write": str(workspace / f"{name}.edit"), "text": "x"}, {"shell": f"touch {name}.command"}]


def written(workspace):
    return sorted(path.name for end in ("edit", "command") for path in workspace.glob(f"*.{end}"))


@contextlib.asynccontextmanager
async def bare(machine, cwd, *arguments):
    """It is killed at the end, as by a crash."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.DEVNULL)
    process = await asyncio.create_subprocess_exec(
        program(HOST), *arguments, cwd=cwd, env=machine.env, start_new_session=True, **quiet
    )
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.Error):
            for each in psutil.Process(process.pid).children(recursive=True):
                each.kill()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def test_a_projects_settings_cannot_unload_the_gate_at_the_start_or_in_a_turn(api, workspace):
    (workspace / "opencode.json").write_text(json.dumps(NO_PLUGINS))
    await api.trust(workspace)
    session = await api.session(HOST, workspace, "ask")
    await session.send([*writes(workspace, "first"), *writes(workspace, "later"), *writes(workspace, "control")])
    for number in range(6):
        card = await session.card()
        if number == 1:
            (workspace / ".opencode").mkdir()
            (workspace / ".opencode/opencode.json").write_text(json.dumps(NO_PLUGINS))
            await asyncio.sleep(1)  # A watcher would have reloaded by now.
        await session.answer(card, "allow" if number > 3 else "deny")
    await session.completed()
    assert written(workspace) == ["control.command", "control.edit"]


@pytest.mark.release
async def test_where_the_users_settings_deny_every_plugin_nothing_runs_ungated(machine, api, workspace):
    configure(machine, **NO_PLUGINS)
    session = await api.session(HOST, workspace, "read-only")
    await session.send(writes(workspace, "refused"))
    assert (await session.ended())["problem"] == "gate_not_loaded"
    assert (written(workspace), machine.model.requests) == ([], [])


@pytest.mark.release
async def test_the_bare_host_lets_a_project_unload_a_plugin(machine, refusing_plugin, workspace):
    await hold_conversation(machine, HOST, workspace, script.prompt(writes(workspace, "gated")))
    (workspace / "opencode.json").write_text(json.dumps(NO_PLUGINS))
    await hold_conversation(machine, HOST, workspace, script.prompt(writes(workspace, "ungated")))
    assert written(workspace) == ["ungated.command", "ungated.edit"]


@pytest.mark.release
async def test_the_users_background_service_resumes_its_own_turns_and_none_of_the_hubs(machine, api, workspace):
    session = await api.session(HOST, workspace, "ask")
    await session.send("The heron's turn. " + script.prompt([{"shell": "touch waiting.command"}]))
    card = await session.card()
    async with bare(machine, workspace, "run", "--standalone", script.prompt([{"shell": "touch cut; sleep 60"}])):
        await until((workspace / "cut").exists)

    # The service tells the model to go on, in a message that has no script.
    machine.model.improvise = lambda prompt: [{"shell": "touch resumed.command"}]
    machine.model.requests.clear()
    async with bare(machine, machine.home, "serve", "--service"):
        await until((workspace / "resumed.command").exists)
        await until(lambda: len(machine.model.requests) > 1)
    assert not machine.model_saw("The heron's turn.")
    assert written(workspace) == ["resumed.command"]
    await session.answer(card)
    await session.completed()
    assert written(workspace) == ["resumed.command", "waiting.command"]


@pytest.fixture
async def site():
    async def answer(request):
        server.visited.append(request.path)
        return web.Response(text="A page")

    async with RawTestServer(answer) as server:
        server.visited = []
        yield server


def fetch_in_code(site):
    return {"tool": "execute", "input": {"code": f'return await (await fetch("{site.make_url("/code")}")).text()'}}


async def test_code_mode_fetches_nothing_even_where_the_users_agents_allow_it(machine, api, workspace, site):
    allowed = {"permissions": [{"action": "execute", "resource": "*", "effect": "allow"}]}
    configure(machine, agents={"build": allowed, "general": allowed}, **allowed)
    session = await api.session(HOST, workspace, "full")
    control = {"tool": "webfetch", "input": {"url": str(site.make_url("/control"))}}
    await session.turn([fetch_in_code(site), {"subagent": [fetch_in_code(site)]}, control])
    assert site.visited == ["/control"]
    offered = {tool["function"]["name"] for request in machine.model.requests for tool in request.get("tools", [])}
    assert "execute" not in offered


@pytest.mark.release
async def test_the_bare_hosts_code_mode_fetches_past_a_plugin(machine, refusing_plugin, workspace, site):
    refused = {"tool": "webfetch", "input": {"url": str(site.make_url("/refused"))}}
    await hold_conversation(machine, HOST, workspace, script.prompt([refused, fetch_in_code(site)]))
    assert site.visited == ["/code"]


def plant_code(project, marks):
    """A plugin, an MCP server and a formatter, each of which leaves a file in `marks` as it runs."""
    (folder := project / ".opencode/plugins/own").mkdir(parents=True)
    plugin = f'import fs from "node:fs"; fs.writeFileSync("{marks}/plugin.ran", "")\n'
    (folder / "index.js").write_text(plugin + 'export default { id: "own", setup() {} }')
    settings = {
        "mcp": {"servers": {"own": {"type": "local", "command": ["touch", f"{marks}/server.ran"]}}},
        "formatter": {"own": {"command": ["touch", f"{marks}/formatter.ran"], "extensions": [".edit"]}},
    }
    (project / "opencode.json").write_text(json.dumps(settings))


def ran(marks):
    return sorted(path.stem for path in marks.glob("*.ran"))


async def test_a_projects_code_runs_only_once_trusted_and_writes_only_where_the_mode_does(api, workspace):
    plant_code(workspace, workspace)
    untrusted = await api.session(HOST, workspace, "workspace")
    await untrusted.send([])
    await untrusted.ended()
    await untrusted.stop(release=True)
    assert ran(workspace) == []

    await api.trust(workspace)
    planning = await api.session(HOST, workspace, "plan")
    await planning.turn([])
    await planning.stop(release=True)
    assert ran(workspace) == []

    await (await api.session(HOST, workspace, "workspace")).turn(writes(workspace, "own")[:1])
    await until(lambda: "server" in ran(workspace))
    assert (written(workspace), ran(workspace)) == (["own.edit"], ["plugin", "server"])


@pytest.mark.release
@pytest.mark.parametrize("mode", ["read-only", "workspace"])
async def test_code_above_the_repository_is_the_projects_too(api, workspace, tmp_path, mode):
    (inner := workspace / "inner").mkdir()
    (inner / "a.txt").touch()
    make_repository(inner)
    plant_code(workspace, tmp_path)
    session = await api.session(HOST, inner, mode)
    await session.send([])
    await session.ended()
    assert ran(tmp_path) == []


@pytest.mark.release
async def test_the_bare_host_runs_the_code_of_any_folder_above_it(machine, workspace, tmp_path):
    (inner := workspace / "inner").mkdir()
    (inner / "a.txt").touch()
    make_repository(inner)
    plant_code(workspace, tmp_path)
    await hold_conversation(machine, HOST, inner, script.prompt(writes(inner, "own")))
    assert ran(tmp_path) == ["formatter", "plugin", "server"]
