"""What a stop spares, the list of background processes, and ports, with the real sandbox and a host that we play."""

import asyncio
import socket
from pathlib import Path

import pytest

from bridge.hub.network.ports import note_panel_port, outside_port
from bridge.model.sessions import Session
from tests.sandbox.conftest import Shell
from tests.support.waiting import until


async def leave(shell, command):
    """Runs a command as a host does, through the filter, and reports the end of its call."""
    verdict, _ = await shell.verdict(command)
    argv = (*verdict.launch.filter, "bash", "-c", verdict.launch.shell_line(command))
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.DEVNULL)
    process = await asyncio.create_subprocess_exec(*argv, cwd=shell.agent.spec.cwd, env=shell.env, **quiet)
    assert await process.wait() == 0


async def next_turn(shell):
    shell.agent.end()
    await shell.session.ended()
    prompts = len(shell.agent.prompts)
    await shell.session.send("go on")
    await until(lambda: len(shell.agent.prompts) > prompts)


async def listed(shell):
    return (await shell.session.api.ok("GET", f"sessions/{shell.session.id}/processes"))["processes"]


def sleepers(shell):
    found = shell.session.api.hub.drive(shell.session.id).commands.background.processes()
    return sorted(each.cmdline()[1] for group in found.values() for each in group if each.name() == "sleep")


async def test_a_stop_spares_earlier_commands_and_none_that_pass_for_them(shell_in):
    shell = await shell_in("workspace")
    await leave(shell, "echo $BRIDGE_COMMAND > mark; env -i setsid sleep 301 &")
    await next_turn(shell)
    await leave(shell, "BRIDGE_COMMAND=$(cat mark) setsid sleep 302 & env -i setsid sleep 303 &")
    await until(lambda: sleepers(shell) == ["301", "302", "303"])
    unstarted, _ = await shell.verdict("touch late")
    await shell.session.stop()
    assert sleepers(shell) == ["301"]
    assert (await shell.start(unstarted, "touch late"))[0] != 0
    await shell.session.stop()  # A second press, when the turn is over.
    assert [each["confined"] for each in await listed(shell)] == [True]
    assert (await shell.session.state())["processes"] == 1
    await shell.session.set_mode("read-only")
    assert (await listed(shell), (await shell.session.state())["processes"]) == ([], 0)


async def test_a_process_shows_its_masked_output_and_can_be_stopped_alone(shell_in, workspace, api):
    (workspace / ".env").write_text("API_KEY=q7Zp3vX9kLm2Rt8wYb4N\n")
    shell = await shell_in("workspace")
    await leave(shell, "(printf '\\033[1mup\\033[0m '; cat .env; exec sleep 301) &")
    await leave(shell, "(cat .env; exec sleep 302) > dev.log 2>&1 &")
    await until(lambda: sleepers(shell) == ["301", "302"])
    await next_turn(shell)
    path = f"sessions/{shell.session.id}/processes"
    piped, logged = [f"{path}/{each['id']}" for each in await listed(shell)]
    assert (await api.ok("GET", f"{logged}/output"))["text"].startswith("API_KEY=[hidden key")
    assert len((await api.ok("POST", f"{piped}/stop"))["processes"]) == 1
    assert sleepers(shell) == ["302"]
    output = await api.ok("GET", f"{piped}/output")
    assert (output["text"][:22], output["running"]) == ("up API_KEY=[hidden key", False)
    assert (await api.request("POST", f"{path}/none/stop"))[0] == 404
    await shell.session.stop(all=True)
    assert await listed(shell) == []


@pytest.fixture
def database():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


async def test_worktrees_have_their_own_ports_and_share_what_the_project_was_granted(
    api, fake, context, workspace, git, database
):
    (workspace / ".bridge").mkdir()
    (workspace / ".bridge/project.toml").write_text('ports = ["PORT", "API_PORT", "BASH_ENV"]\n')
    sessions = [await api.session("fake", workspace, "workspace", worktree=each) for each in (True, True, False)]
    ours, theirs, none = [(await api.ok("GET", f"sessions/{each.id}/processes"))["variables"] for each in sessions]
    assert (list(ours), len({*ours.values(), *theirs.values()}), none) == (["PORT", "API_PORT"], 4, {})
    await sessions[0].send("begin")
    shell = Shell(sessions[0], await fake.prompted(1), context.env)
    assert (await shell.script("echo $PORT $API_PORT")).output == f"{ours['PORT']} {ours['API_PORT']}\n"

    usual = 3000
    await leave(shell, f"python3 -m http.server --bind 127.0.0.1 {usual} &")
    await until(lambda: (ports := api.hub.drive(sessions[0].id).commands.ports()) and ports.forwards)
    [port] = (await listed(shell))[0]["ports"]
    assert port["port"] == usual
    assert port["local"] in set(range(20_000, 30_000)) - {*ours.values(), *theirs.values()}

    connect = f"exec 3<>/dev/tcp/127.0.0.1/{database}"
    assert (await shell.script(connect)).code != 0
    granted = await api.ok("PUT", "ports", {"cwd": (await sessions[1].state())["cwd"], "granted": [database]})
    assert granted == {"project": str(workspace), "granted": [database]}
    assert (await shell.script(connect)).code == 0
    await leave(shell, "sleep 301 &")
    await until(lambda: sleepers(shell) == ["301"])
    await api.ok("PUT", "ports", {"cwd": str(workspace), "granted": []})
    assert sleepers(shell) == []
    assert (await shell.script(connect)).code != 0
    assert (await api.request("PUT", "ports", {"cwd": str(workspace), "granted": [0]}))[0] == 400


async def test_no_server_is_forwarded_to_an_address_that_has_the_panels_token(api, context, workspace):
    session = Session(**await (await api.session("fake", workspace)).state())
    note_panel_port(context, 9100)
    assert [outside_port(context, session, port) for port in (8787, 9100, 9101)] == [0, 0, 9101]


async def test_no_link_among_the_dependencies_lets_a_command_write_to_an_original(api, fake, context, workspace, git):
    for name in ("library", "tool"):
        (workspace.parent / name).mkdir()
    (workspace / "node_modules/left").mkdir(parents=True)
    (workspace.parent / "tool/back").symlink_to(workspace / "node_modules/left")
    links = {"linked": "../../library", "up": "../..", "round": "../../tool/back"}
    for name, target in links.items():
        (workspace / "node_modules" / name).symlink_to(target)
    session = await api.session("fake", workspace, "workspace", worktree=True)
    await session.send("begin")
    shell = Shell(session, await fake.prompted(1), context.env)
    await shell.script(f"cd node_modules; for to in linked up/{workspace.name} round; do touch $to/written; done")
    copy = Path((await session.state())["cwd"])
    assert [*workspace.rglob("written"), *workspace.parent.glob("library/*")] == []
    assert (copy / "node_modules/left/written").exists()
