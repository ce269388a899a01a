"""A rewind on each real host, and from the command line."""

import pytest

from bridge.scripted import script
from tests.rewind.rig import rewind, state_of, tree_of, turn
from tests.support.api import SessionApi
from tests.support.cli import Screen, bridge, served
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in
from tests.support.repository import make_repository

pytestmark = pytest.mark.hosts


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path, files_server=False) as machine:
        yield machine


@pytest.mark.one_host("claude")
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_destroyed_work_comes_back_and_the_model_forgets_the_turn(host, machine, workspace):
    def remembered():
        return [word for word in ("heron", "egret", "stork") if word in machine.last_request()]

    make_repository(workspace)
    (workspace / "a.txt").write_text("uncommitted\n")
    (workspace / "notes.txt").write_text("untracked\n")
    async with machine.hub(only=host) as api:
        session = await api.session(host, workspace, "workspace")
        await turn(session, "heron")
        before = state_of(workspace)
        steps = [{"shell": "git checkout . && git clean -fd"}, {"write": str(workspace / "made.txt"), "text": "x\n"}]
        steps.append(
            {"shell": "setsid sh -c 'while :; do echo x >> log; sleep 0.005; done' >/dev/null 2>&1 & sleep 0.2"}
        )
        await turn(session, f"egret {script.prompt(steps)}")
        after = state_of(workspace)
        assert sorted(after[0]) == ["a.txt", "log", "made.txt"]

        preview = await rewind(session, "/preview")
        assert sorted(each["path"] for each in preview["files"]) == ["a.txt", "log", "made.txt", "notes.txt"]
        await rewind(session, text="stork", token=preview["token"])
        await session.completed()
        assert (state_of(workspace), remembered()) == (before, ["heron", "stork"])

        await rewind(session, "/undo", rewind=(await session.first("rewound"))["seq"])
        await turn(session, [{"say": "Hello."}])
        now = state_of(workspace)
        assert now[0].pop("log")[0].startswith(after[0].pop("log")[0])
        assert (now, remembered()) == (after, ["heron", "egret"])
        assert not [each for each in session.of("message") if each["imported"]]


@pytest.mark.release
async def test_a_rewind_reaches_back_through_a_move(machine, workspace):
    async with machine.hub() as api:
        old = await api.session("claude", workspace, "workspace")
        await turn(old, "heron " + script.prompt([{"shell": "echo x > first"}]))
        message = await turn(old, "egret " + script.prompt([{"shell": "echo x > second"}]))
        new = SessionApi(api, (await api.ok("POST", f"sessions/{old.id}/move", {"host": "codex"}))["id"])
        await turn(new, [{"shell": "echo x > third"}])
        assert (await rewind(new, "/preview", message=message))["irreversible"] == []
        await rewind(new, message=message)
        await turn(new, [{"say": "Hello."}])
        assert list(tree_of(workspace)) == ["first"]
        assert [word in machine.last_request() for word in ("heron", "egret")] == [True, False]


@pytest.mark.release
async def test_the_command_line_and_the_terminal(machine, workspace):
    async def undo(*options, code=0):
        result = await bridge(machine.env, "undo", session.id[:5], *options)
        assert result.code == code, result
        return result.out + result.err, sorted(tree_of(workspace))

    async with served(machine.env) as api:
        session = await api.session("claude", workspace, "workspace")
        for name in ("one", "two"):
            await turn(session, f"Make {name} " + script.prompt([{"shell": f"echo x > {name}"}]))
        assert "Make two" in (await undo("--list"))[0].splitlines()[1]
        shown, files = await undo("--to", "1", "--dry-run")
        assert ("delete one (+0 -1)" in shown, files) == (True, ["one", "two"])
        assert "no message 3" in (await undo("--to", "3", code=1))[0]
        (workspace / "two").write_text("mine\n")
        assert "--keep PATH" in (await undo(code=1))[0]
        (workspace / "two").write_text("x\n")

        screen = Screen(machine.env, "attach", session.id)
        try:
            await screen.shows("[WORKSPACE]")
            screen.type("/fork 2")
            await screen.shows(f"Forked here from session {session.id}")
            screen.close()
            screen = Screen(machine.env, "attach", session.id)
            await screen.shows("[WORKSPACE]")
            screen.type("/undo")
            await screen.shows("Rewind? y/n")
            screen.type("y")
            await screen.shows("Rewound the files")
            await screen.shows("Make two")
            screen.close()
            screen = Screen(machine.env, "attach", session.id)
            await screen.shows("Rewound the files and the conversation.")
            assert ("echo x > one" in screen.child.before, "echo x > two" in screen.child.before) == (True, False)
        finally:
            screen.close()
    assert list(tree_of(workspace)) == ["one"]
    assert (await undo())[1] == []
    assert (await undo("--redo"))[1] == ["one"]
