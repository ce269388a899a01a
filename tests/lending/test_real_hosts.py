"""A day's git on each real host: pull over SSH, a signed commit, and a push that is one card."""

import asyncio

import pytest

from bridge_adapters.opencode.v1.time_limit import LIFTED_MS
from tests.lending.project import Project
from tests.lending.servers import new_key
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.mark.one_host("claude")
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_pull_sign_and_push(host, tmp_path, workspace):
    async with (
        machine_in(tmp_path, files_server=False) as machine,
        Project(tmp_path / "forge", workspace, machine.env).served_over("ssh") as project,
        machine.hub(only=host) as api,
    ):
        new_key(machine.home / ".ssh/signing")
        for setting in (("gpg.format", "ssh"), ("user.signingKey", "~/.ssh/signing"), ("commit.gpgSign", "true")):
            project.git("config", "--global", *setting)
        project.colleague_commits("second")
        session = await api.session(host, workspace, "workspace")
        steps = ["git pull", "git switch -c topic && git commit --allow-empty -m Mine", "git push -u origin HEAD"]
        await session.send([{"shell": step} for step in steps])
        card = await session.card()
        assert f"push branch topic (new, 1 commit) to origin ({project.url})" in card["permission"]["reason"]
        await session.answer(card)
        await session.completed()
        assert len(session.of("card.opened")) == 1
        assert machine.model_saw("[new branch]")
        assert project.on_remote() == {"main": "second", "topic": "Mine"}
        assert "SSH SIGNATURE" in project.git("cat-file", "commit", "topic", cwd=project.remote)


@pytest.mark.release
@pytest.mark.parametrize(("host", "tool"), [("claude", "Bash"), ("opencode", "bash")])
async def test_the_hosts_time_limit_does_not_end_a_push_that_waits(host, tool, tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub(only=host) as api:
        project = Project(tmp_path / "forge", workspace, machine.env)
        session = await api.session(host, workspace, "workspace")
        push = {"command": "git push origin HEAD:topic", "description": "Push", "timeout": 2000}
        await session.send([{"tool": tool, "input": push}])
        card = await session.card()
        await asyncio.sleep(4)
        await session.answer(card)
        await session.completed()
        assert machine.model_saw("[new branch]")
        assert "topic" in project.on_remote()


@pytest.mark.release
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_a_scripts_card_outlasts_the_time_limit(host, tmp_path, workspace):
    def step(command):
        if host == "codex":
            return {"tool": "exec_command", "input": {"cmd": command, "yield_time_ms": 3000}}
        given = {"command": command, "description": "Run", "timeout": 3000}
        return {"tool": "Bash" if host == "claude" else "bash", "input": given}

    async with machine_in(tmp_path, files_server=False) as machine, machine.hub(only=host) as api:
        project = Project(tmp_path / "forge", workspace, machine.env)
        (workspace / "ship.sh").write_text("git push origin HEAD:topic; touch pushed; sleep 100")
        session = await api.session(host, workspace, "workspace")
        await session.send([step("sh ship.sh")])
        card = await session.card()
        await asyncio.sleep(5)
        await session.answer(card)
        await until((workspace / "pushed").exists)
        assert "topic" in project.on_remote()
        if host == "opencode":  # The others leave a command running at its limit.
            await session.completed()
            assert machine.model_saw("ended at its time limit of 3 s")
            assert not machine.model_saw(str(LIFTED_MS + 3000))
