import asyncio
import json
import socket
from pathlib import Path

import pytest

from tests.support.api import SessionApi
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_NAMES, program
from tests.support.processes import names_running_in, running_in
from tests.support.waiting import until


async def test_a_second_hub_on_the_same_folder_is_refused(bare_env):
    async with served(bare_env) as api:
        second = await bridge(bare_env, "serve", "--port", "0", "--no-open")
        assert (second.code, f"at {api.url}" in second.err) == (1, True)
        assert "running" in (await bridge(bare_env, "doctor")).out.splitlines()[1].split()[2]
    assert api.process.returncode == 0


async def test_a_port_in_use_is_explained(bare_env):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = await bridge(bare_env, "serve", "--port", taken.getsockname()[1], "--no-open")
    assert (result.code, "is in use. Pick another with --port" in result.err) == (1, True)


async def test_the_token_is_private_and_outlasts_a_restart(bare_env, tmp_path):
    tokens = []
    for _ in range(2):
        async with served(bare_env) as api:
            tokens.append(api.token)
    assert tokens[0] == tokens[1]
    assert (tmp_path / "data" / "token").stat().st_mode & 0o777 == 0o600


@pytest.mark.hosts
@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_after_a_crash_the_next_start_clears_up_and_the_conversation_resumes(machine, workspace, host):
    async with served(machine.env) as api:
        session = await api.session(host, workspace)
        await session.turn([{"say": "the word is heron"}])
        await session.send([{"shell": "setsid sleep 300 >/dev/null 2>&1 & sleep 0.5"}, {"shell": "touch lost"}])
        await session.answer(await session.card())
        card = await session.card()
        await until(lambda: "sleep" in names_running_in(machine.home))
        api.process.kill()

    async with served(machine.env) as api:
        assert [process.pid for process in running_in(machine.home)] == [api.process.pid]
        session = SessionApi(api, session.id)
        assert [(await session.ended())["status"] for _ in range(2)] == ["completed", "failed"]
        assert session.of("card.closed")[-1]["outcome"] == "expired"
        assert (await api.request("POST", f"cards/{card['id']}", {"answer": "allow"}))[0] == 409
        await session.set_mode("plan")
        await session.turn([{"shell": "touch refused"}])
        assert "the word is heron" in machine.last_request()
    assert list(workspace.iterdir()) == []
    assert running_in(machine.home) == []


@pytest.mark.hosts
@pytest.mark.parametrize("host", ["opencode", "opencode2"])
@pytest.mark.release
async def test_the_demo_fixes_the_sample_project_on_each_host_with_no_account(machine, tmp_path, host):
    env = {key: machine.env[key] for key in ("PATH", "BRIDGE_HOME")} | {"HOME": str(tmp_path / "empty")}
    env["PATH"] = f"{Path(program(host)).parent}:{env['PATH']}"
    async with served(env, "--demo") as api:
        assert "The model is scripted" in api.printed
        listed = (await api.ok("GET", "sessions"))["sessions"]
        assert [each["host"] for each in listed] == list(HOST_NAMES)
        for each in listed:
            session = SessionApi(api, each["id"])
            await session.send("fix the bug")
            await session.card()
            await session.stop()
            await session.ended()
            await session.send("ask me")
            assert (await session.card())["kind"] == "question"
            await session.stop()
            await session.ended()
            await session.send("/plan a fix")
            await session.answer(await session.card(), mode="full")
            await session.completed()
            assert "OK" in session.of("tool.finished")[-1]["output"]
            assert session.said()[-1].startswith("**Scripted model.**")
    assert json.loads((await bridge(env, "ls", "--json")).out) == {"sessions": []}


@pytest.mark.hosts
@pytest.mark.release
async def test_the_demos_workers_report_and_fix_the_bug_in_a_worktree(machine, tmp_path):
    env = {key: machine.env[key] for key in ("PATH", "BRIDGE_HOME")} | {"HOME": str(tmp_path / "empty")}
    async with served(env, "--demo") as api:
        for each in (await api.ok("GET", "sessions"))["sessions"]:
            session = SessionApi(api, each["id"])
            await session.set_mode("workspace")
            await session.send("dispatch workers")
            explorer, coder = await session.worker(0), await session.worker(1)
            assert "works out the discount" in (await explorer.result())["summary"]
            assert (await coder.result())["files_changed"] == ["cart.py"]
            assert any("\nOK" in each["output"] for each in coder.of("tool.finished")), coder.of("tool.finished")


async def test_grant_adds_and_revokes_folders_and_ports(bare_env, workspace, tmp_path):
    async with served(bare_env) as api:
        session = (await api.session("codex", workspace)).id
        added = await bridge(bare_env, "grant", session, "--port", 5432, "--port", 80, "--folder", tmp_path)
        assert added.out == f"Folders: {tmp_path}\nPorts: 80, 5432\n"
        revoked = await bridge(bare_env, "grant", session, "--revoke", "--port", 80, "--folder", tmp_path)
        assert revoked.out == "Folders: none\nPorts: 5432\n"
        assert (await bridge(bare_env, "grant", session, "--folder", tmp_path / "nope")).code == 2
        assert (await bridge(bare_env, "ports", "--grant", 5432, workspace)).out == f"Granted to {workspace}: 5432\n"
        assert (await bridge(bare_env | {"BRIDGE_COMMAND": "x"}, "ports", "--grant", 80, workspace)).code != 0
        assert (await bridge(bare_env, "ps", session)).out == "Nothing runs in the background.\n"


async def test_the_browser_gets_the_token_in_a_private_file_and_not_in_its_arguments(bare_env, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$@" >> {opened}\n')
    browser.chmod(0o755)
    env = bare_env | {"BROWSER": str(browser)}
    async with served(env):
        pass
    assert not opened.exists()
    async with served(env, open_browser=True) as api:
        await until(lambda: opened.exists() and opened.read_text())
        page = tmp_path / "data" / "run" / "open.html"
        assert (opened.read_text(), page.stat().st_mode & 0o777) == (f"{page.as_uri()}\n", 0o600)
        assert f"url={api.url}/#token={api.token}" in page.read_text()
    assert not page.exists()


async def test_conversations_that_cannot_be_carried_on_are_refused(bare_env, workspace, tmp_path):
    id = "11111111-2222-4333-8444-555555555555"
    folder = tmp_path / "home" / ".claude" / "projects" / "project"
    folder.mkdir(parents=True)
    row = {"type": "user", "uuid": "u", "parentUuid": None, "cwd": str(workspace), "message": {"content": "Hello"}}
    (folder / f"{id}.jsonl").write_text(json.dumps(row) + "\n")
    (folder / f"{id.replace('1', '6')}.jsonl").write_bytes(b"\xff{broken")
    async with served(bare_env) as api:

        async def status(**changes):
            body = {"host": "claude", "cwd": str(workspace), "conversation": id} | changes
            return (await api.request("POST", "sessions", body))[0]

        assert [each["id"] for each in (await api.ok("GET", "conversations"))["conversations"]] == [id]
        for host in HOST_NAMES:
            assert [await status(host=host, conversation=each) for each in ("", "*", "../x", "a\0")] == [404] * 4
        assert [await status(cwd=str(tmp_path)), await status(worktree=True)] == [400, 400]
        assert sorted(await asyncio.gather(status(), status())) == [201, 409]
