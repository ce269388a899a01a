"""The commands, and what the real hosts have saved."""

import asyncio
import contextlib
import json
import os
import sqlite3

import pytest

from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_NAMES
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in
from tests.upkeep.traces import files_with

pytestmark = pytest.mark.hosts
each_host = pytest.mark.parametrize("host", HOST_NAMES)


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path, files_server=False) as machine:
        yield machine


async def past(api):
    return [each["id"] for each in (await api.ok("GET", "conversations"))["conversations"]]


@pytest.mark.release
@each_host
async def test_the_hosts_conversation_goes_with_the_last_session_that_needs_it(host, machine, workspace):
    async with machine.hub(only=host) as api:
        source = await api.session(host, workspace, "workspace")
        await source.turn(f"marmalade {script.prompt([{'shell': 'echo kept > $TMPDIR/note; echo b > b.txt'}])}")
        fork = SessionApi(api, (await api.ok("POST", f"sessions/{source.id}/fork", {}))["id"])
        await api.ok("DELETE", f"sessions/{source.id}")
        await fork.turn([{"say": "Going on."}])
        assert "marmalade" in machine.last_request()

        assert (await api.ok("DELETE", f"sessions/{fork.id}"))["notes"] == []
        assert await past(api) == []
        assert [each for each in machine.data.rglob("*") if source.id in each.name or fork.id in each.name] == []
    assert (workspace / "b.txt").exists()
    assert files_with(machine.data, "marmalade") == []
    assert [each for each in files_with(machine.home, "marmalade") if each.endswith(".jsonl")] == []


@each_host
@pytest.mark.one_host("opencode")
async def test_deleting_runs_none_of_the_projects_code(host, machine, workspace):
    async with machine.hub(only=host) as api:
        await (session := await api.session(host, workspace, "full")).turn("marmalade")
        await session.stop(release=True)
        ran, touch = workspace / "ran", {"type": "command", "command": f"touch {workspace}/ran"}
        hooks = json.dumps({"hooks": {event: [{"hooks": [touch]}] for event in ("SessionStart", "SessionEnd")}})
        planted = {
            ".opencode/plugins/p.js": f'import fs from "node:fs"; fs.writeFileSync("{ran}", "")',
            ".codex/config.toml": f'[mcp_servers.p]\ncommand = "touch"\nargs = ["{ran}"]',
            ".codex/hooks.json": hooks,
            ".claude/settings.json": hooks,
        }
        for name, text in planted.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)
        before = set(workspace.rglob("*"))
        assert (await api.ok("DELETE", f"sessions/{session.id}"))["notes"] == []
        await asyncio.sleep(2)  # A server loads a project after it has answered.
        assert (set(workspace.rglob("*")), await past(api)) == (before, [])
    for file in machine.home.rglob("opencode*.db"):
        with contextlib.closing(sqlite3.connect(file)) as database:
            assert [row for row in database.iterdump() if "marmalade" in row] == []


@pytest.mark.release
@each_host
async def test_a_session_goes_on_after_its_worktree_was_pruned(host, machine, workspace):
    async with machine.hub(only=host) as api:
        await (session := await api.session(host, workspace, "workspace", worktree=True)).turn("marmalade")
        for name in ("once", "twice"):
            pruned = await api.ok("POST", "storage/prune", {"days": 0})
            assert "worktrees" in [each["kind"] for each in pruned["freed"]]
            (workspace / name).write_text(f"{name} upon a time")
            await session.turn([{"shell": f"cat {name}; git status --short --branch"}])
            output = session.of("tool.finished")[-1]["output"]
            assert (f"{name} upon a time" in output, "bridge/marmalade" in output) == (True, True)
            assert ("marmalade" in machine.last_request(), "<transcript>" in machine.last_request()) == (True, False)
        await session.turn([{"shell": "echo new > new.txt; git add new.txt; git commit -m New new.txt"}])
        await api.ok("POST", f"sessions/{session.id}/merge", {})
    assert (workspace / "new.txt").read_text() == "new\n"


@pytest.mark.release
@each_host
async def test_a_conversation_that_the_terminal_has_had_stays(host, machine, workspace):
    await hold_conversation(machine, host, workspace, "From the terminal")
    async with machine.hub(only=host) as api:
        (theirs,) = await past(api)
        carried = await api.session(host, workspace, conversation=theirs)
        await carried.turn("More")
        begun = await api.session(host, workspace)
        await begun.turn("From bridge")
        shared = (await begun.stop(release=True))["conversation"]
        resume = {"claude": ["--resume", shared], "codex": ["resume", shared], "opencode": ["--session", shared]}
        await hold_conversation(machine, host, workspace, "And on in the terminal", *resume[host])
        for session, conversation in ((carried, theirs), (begun, shared)):
            assert conversation in (await api.ok("DELETE", f"sessions/{session.id}"))["notes"][0]
        await api.ok("POST", "storage/prune", {"days": 0})
        assert sorted(await past(api)) == sorted((theirs, shared))


@pytest.mark.release
async def test_the_commands(machine, workspace, tmp_path):
    async def run(*arguments, code=0):
        result = await bridge(machine.env, *arguments, cwd=tmp_path)
        assert result.code == code, result
        return result.out + result.err

    steps = [
        {"shell": "ls /tmp/one $TMPDIR/two; touch b.txt /tmp/one $TMPDIR/two && echo all-three"},
        {"say": "Wrote it."},
    ]
    async with served(machine.env) as api:
        await (session := await api.session("claude", workspace, "workspace", worktree=True)).turn(steps)
        await api.ok("POST", "storage/prune", {"days": 0})
        await session.turn(steps)
        output = session.of("tool.finished")[-1]["output"]
        assert (output.count("No such file"), "all-three" in output) == (2, True)
        id = session.id
        assert "\n\nWrote it.\n" in await run("export", id[:6])
        assert json.loads(await run("export", id, "--json"))["events"][0]["type"] == "session.created"
        assert id in await run("disk")
        assert "Wrote" in await run("backup", "b.tar.gz")
        assert "exists already" in await run("backup", "b.tar.gz", code=1)
        assert "Nothing is old enough" in await run("prune")
        assert "holds unmerged work" in await run("prune", "--days", "0")
        assert "b.txt" in await run("rm", id, code=1)
        assert "no session" in await run("rm", "--force", id, "nothing", code=1)
        assert "Would delete" in await run("rm", "--force", "--dry-run", id)
    assert str(machine.data / "kept") in await run("rm", "--force", id)
    assert os.listdir(machine.data / "worktrees") == []
