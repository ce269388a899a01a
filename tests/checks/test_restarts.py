"""A hub that is closed or killed in the middle of the work, and the next one."""

import asyncio
import os
import signal
import traceback
from pathlib import Path

import pytest

from bridge.hub.git import branch_merging
from bridge.hub.publishing import pushing
from bridge.model.events import Message
from tests.support.api import hub_api
from tests.support.repository import git, make_repository
from tests.support.waiting import until

pytestmark = pytest.mark.release


def kill(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def with_hub(context, act):
    async def run():
        async with hub_api(context) as api:
            await act(api)

    asyncio.run(run())


def in_a_child(context, act):
    if not (child := os.fork()):
        try:
            with_hub(context, act)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


async def newest(api):
    return max((await api.ok("GET", "sessions"))["sessions"], key=lambda each: each["created_at"])


@pytest.mark.parametrize("code", [0, -signal.SIGKILL])
def test_setup_runs_again_and_its_output_is_no_work(context, workspace, write, fake, code):
    setup = 'setup = "test -e out || { mkdir out; echo begun; sleep 20; }; echo x > out/built"'
    write(workspace, {".bridge/project.toml": setup, ".gitignore": "out/\n"})
    make_repository(workspace)

    async def before(api):
        await api.trust(workspace)
        session = await api.session("fake", workspace, "workspace", worktree=True)
        await session.send("go")
        await session.first("tool.output")
        if code:
            kill()

    async def after(api):
        id = (await newest(api))["id"]
        await api.ok("POST", f"sessions/{id}/messages", {"text": "again"})
        await fake.prompted()
        state = await newest(api)
        assert (state["setup"]["state"], Path(state["cwd"], "out/built").read_text()) == ("passed", "x\n")
        assert (await api.ok("GET", f"sessions/{id}/unmerged"))["files"] == 0

    assert in_a_child(context, before) == code
    with_hub(context, after)


@pytest.mark.parametrize("code", [0, -signal.SIGKILL])
def test_a_cut_check_is_not_taken_for_a_pass_and_runs_again(context, workspace, write, fake, code):
    write(workspace, {".bridge/project.toml": 'check = "echo begun; sleep 20"'})
    make_repository(workspace)

    async def before(api):
        worker = await (await api.session("fake", workspace, "workspace")).dispatch("change it", wake=False)
        side = await fake.prompted()
        write(side.spec.cwd, {"a.txt": "two"})
        side.link.emit(Message(id="m", role="assistant", text="All tests pass."))
        side.end()
        await worker.first("tool.output")
        if code:
            kill()

    async def after(api):
        await until(lambda: all(each.worker.result for each in api.hub.sessions() if each.worker))
        state = await newest(api)
        result = state["worker"]["result"]
        assert (result["check"]["verdict"], result["files_changed"]) == ("checked", ["a.txt"])
        checks = [each.check for each in api.hub.replay(state["id"], ("check.changed",))]
        ends = [(each.command, each.state) for each in checks if each.state != "running"]
        assert list(dict.fromkeys(ends)) == [("echo begun; sleep 20", "stopped"), ("true", "passed")]

    assert in_a_child(context, before) == code
    write(workspace, {".bridge/project.toml": 'check = "true"'})
    with_hub(context, after)


def test_a_push_that_arrived_is_found_again(context, workspace, tmp_path):
    make_repository(workspace)
    git(tmp_path, "clone", "-q", "--bare", str(workspace), "remote.git")
    git(workspace, "remote", "add", "origin", str(tmp_path / "remote.git"))

    async def before(api):
        session = await api.session("fake", workspace, worktree=True)
        Path((await session.state())["cwd"], "a.txt").write_text("two")
        pushing.PublishingSite.record = kill
        await api.ok("POST", f"sessions/{session.id}/push", {"message": "Two"})

    async def after(api):
        state = await newest(api)
        pushed = await api.ok("POST", f"sessions/{state['id']}/push", {"message": "Two"})
        assert (pushed["change"], pushed["branch"]) == ("none", state["worktree"]["branch"])

    assert in_a_child(context, before) == -signal.SIGKILL
    with_hub(context, after)


@pytest.mark.parametrize(("step", "outcome"), [("moving", "open"), ("landed", "merged")])
def test_a_merge_into_a_base_is_whole_or_not_begun(context, workspace, step, outcome):
    make_repository(workspace)
    git(workspace, "branch", "dev")

    async def before(api):
        session = await api.session("fake", workspace, base="dev")
        Path((await session.state())["cwd"], "a.txt").write_text("two")
        note = branch_merging.pending.note
        branch_merging.pending.note = lambda **notes: kill() if step in notes else note(**notes)
        await api.ok("POST", f"sessions/{session.id}/merge", {"message": "Two"})

    async def after(api):
        id = (await newest(api))["id"]
        await until(lambda: api.hub.session(id).worktree.state == outcome)
        if outcome == "open":
            await api.ok("POST", f"sessions/{id}/merge", {"message": "Two"})
        assert (git(workspace, "show", "dev:a.txt"), git(workspace, "status", "--porcelain")) == ("two", "")

    assert in_a_child(context, before) == -signal.SIGKILL
    with_hub(context, after)
