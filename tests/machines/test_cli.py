"""The command line on another machine's sessions."""

import json
import re
import shlex

import click
import pytest
from click.testing import CliRunner

from bridge.cli import hints
from bridge.cli.machine_choice import choose_machine
from bridge.cli.main import main
from bridge.scripted import script
from tests.support.cli import Screen, bridge
from tests.support.remote.linked import linked
from tests.support.remote.machines import remote_machines
from tests.support.repository import git
from tests.support.waiting import until

ID = "0123456789ab"


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("run --machine ada --host codex hi", "Name a folder on ada, with '--cwd'"),
        ("new --cwd src --machine ada --host codex", "must begin with /"),
        ("grant ada:abc --folder ../x", "must begin with /"),
        ("diff --machine bob ada:abc", "both bob and ada"),
        ("rm abc ada:def", "two machines"),
        ("rm bob:abc ada:def", "both bob and ada"),
        ("dispatch --session abc --about ada:def task", "two machines"),
        ("ls --machine ../sessions", "no machine's name"),
        ("run --machine ada --cwd /there --host codex --allow ls hi", "Run it there"),
        ("handback --machine ada abc", "No such option"),
    ],
)
def test_an_unclear_machine_is_refused_before_anything_starts(tmp_path, line, wanted):
    result = CliRunner(env={"BRIDGE_HOME": str(tmp_path / "data")}).invoke(main, line.split())
    assert (result.exit_code, wanted in result.output, (tmp_path / "data").exists()) == (2, True, False), result.output


@pytest.mark.parametrize(
    ("hint", "wanted"),
    [
        (f"`bridge diff|merge {ID}`", f"`B diff|merge ada:{ID}`"),
        (f"`bridge run --resume {ID}`", f"`B run --resume ada:{ID}`"),
        (f"`bridge overrule {ID}-3` or `bridge ps ada:01`", f"`B overrule ada:{ID}-3` or `B ps ada:01`"),
        (f"`bridge schedule show {ID}`", f"`B schedule show {ID} --machine ada`"),
        ("`bridge hosts install codex`.", "`bridge hosts install codex` on ada."),
        ("`bridge machines list`", "`B machines list`"),
    ],
)
def test_a_hint_is_for_the_machine(monkeypatch, hint, wanted):
    monkeypatch.setattr(hints, "own_name", lambda: "B")
    with click.Context(main):
        choose_machine("ada")
        assert hints.runnable(hint) == wanted


@pytest.mark.release
async def test_work_is_started_reviewed_and_landed_from_here(tmp_path, context, workspace):
    async with linked(tmp_path, context, "ada") as here:
        cli, project = here.cli, here.fleet["ada"].project
        there = ("--machine", "ada", "--host", "light", "--cwd", project)
        local = await here.api.session("fake", workspace)
        (tmp_path / "notes.txt").write_text("from here")

        steps = script.prompt([{"write": "new.txt", "text": "two\n"}, {"say": "Changed."}])
        ran = await cli("run", *there, "--mode", "workspace", "--attach", tmp_path / "notes.txt", steps)
        name = shlex.split(re.search("`(.*undo.*)`", ran.err)[1])[-1]
        assert (ran.out, name[:4]) == ("Changed.\n", "ada:")
        assert "+two" in (await cli("diff", name)).out
        assert (await cli("files", "--machine", "ada", name[4:9], "new.txt")).out == "two\n"
        assert "notes.txt" in (await cli("export", name)).out
        assert f"undo {name} --redo" in (await cli("undo", name, "--yes")).out
        assert not (project / "new.txt").exists()
        resumed = (await cli("run", "--resume", name, "--json", "Again")).lines[-1]
        assert (resumed["machine"], resumed["text"]) == ("ada", "Again")
        assert (await cli("grant", name, "--folder", here.fleet["ada"].home)).out.startswith("Folders: /")
        forked = (await cli("fork", name)).out.strip()
        for line in (("ps", name), ("budget", name), ("audit", "--session", name), ("keys", name), ("stop", name)):
            await cli(*line)
        await cli("limits", "--cached", "--machine", "ada")
        await cli("ports", "--machine", "ada", project)
        schedule = (await cli("schedule", "add", *there, "--cron", "0 3 * * *", "Tidy")).out.strip()
        assert schedule in (await cli("schedule", "list", "--machine", "ada")).out
        assert (await here.api.ok("GET", "schedules"))["schedules"] == []

        task = script.prompt([{"write": "b.txt", "text": "new\n"}, {"say": "Added."}])
        worker = (await cli("dispatch", *there, "--wait", task, code=None)).out.split()[0]
        await here.view(
            "ada", lambda view: any(each["worker"] and each["worker"]["result"] for each in view["sessions"])
        )
        rows = {line.split()[0]: line for line in (await cli("ls")).out.splitlines()}
        assert ({local.id, name, forked} <= rows.keys(), "(to review)" in rows[worker]) == (True, True)
        assert local.id not in (await cli("ls", "--machine", "ada")).out
        listed = json.loads((await cli("ls", "--json")).out)
        assert [each["id"] for each in listed["sessions"]] == [local.id]

        await cli("diff", worker)
        await cli("send", "--wait", worker, script.prompt([{"write": "c.txt", "text": "late\n"}]))
        assert f"Look again: bridge diff {worker}" in (await cli("merge", worker, code=1)).err
        await cli("diff", worker)
        await cli("merge", worker, "-m", "Add two")
        assert git(project, "show", "--name-only", "--format=").split() == ["b.txt", "c.txt"]
        await cli("rm", forked, "--yes")

        assert "There is no session" in (await cli("diff", name[4:], code=1)).err
        assert "There is no machine bob" in (await cli("diff", "bob:abc", code=1)).err
        for line in (
            ("handback", name),
            ("open", name, "a.txt"),
            ("rules", "add", "allow", "--prefix", "ls", "--session", name),
        ):
            assert "Run it on ada" in (await cli(*line, code=2)).err
        agents = here.env | {"BRIDGE_COMMAND": "x"}
        assert "An agent cannot" in (await bridge(agents, "diff", name)).err
        assert "ada:" not in (await bridge(agents, "ls")).out


@pytest.mark.release
async def test_an_attached_terminal_says_that_the_link_is_down_and_catches_up(tmp_path, context):
    async with linked(tmp_path, context, "ada") as here:
        ada = here.fleet["ada"]
        screen = Screen(here.env, "new", "--machine", "ada", "--host", "light", "--cwd", ada.project)
        try:
            await screen.shows("[ASK]")
            screen.type(script.prompt([{"shell": "echo yes >> made"}, {"say": "Made it."}]))
            await screen.shows("On ada:")
            await screen.shows("Allow? [y/n]")
            ada.wire.cut()
            await screen.shows("The link to ada is down.")
            screen.type("y")
            await screen.shows("nothing was sent")
            await here.mend("ada")
            await screen.shows("The link to ada is back.")
            assert not (ada.project / "made").exists()
            screen.type("y")
            await screen.shows("Made it.")

            ada.wire.cut()
            await screen.shows("The link to ada is down.")
            there = await ada.api()
            session = (await there.ok("GET", "sessions"))["sessions"][0]["id"]
            await there.ok("POST", f"sessions/{session}/messages", {"text": script.prompt([{"say": "Meanwhile."}])})
            await until(lambda: sum(each["type"] == "turn.ended" for each in there.events) == 2)
            await here.mend("ada")
            await screen.shows("Meanwhile.")
            screen.type("/quit")
            await screen.shows(f"attach ada:{session}")
            assert "Meanwhile." not in screen.child.before
            assert await screen.exit_code() == 0
        finally:
            screen.close()


@pytest.mark.release
async def test_a_run_that_cannot_be_stopped_says_so(tmp_path, context):
    async with linked(tmp_path, context, "ada") as here:
        ada = here.fleet["ada"]
        (ada.home / "work").mkdir()
        where = ("--machine", "ada", "--host", "light", "--cwd", "~/work", "--mode", "full")
        screen = Screen(here.env, "run", *where, script.prompt([{"shell": "touch begun; sleep 600"}]))
        try:
            await screen.shows("touch begun")
            await until((ada.home / "work/begun").exists)
            ada.wire.cut()
            await screen.shows("The link to ada is down.")
            screen.child.sendintr()
            await screen.shows("the work may be going on")
            assert await screen.exit_code() == 1
        finally:
            screen.close()


@pytest.mark.release
async def test_with_no_hub_here_the_work_there_outlasts_the_command(tmp_path, bare_env):
    async with remote_machines(tmp_path, "ada") as fleet:
        env, project = fleet.env(bare_env), fleet["ada"].project
        assert (await bridge(env, "machines", "add", "ada", "ada")).code == 0
        where = ("--machine", "ada", "--host", "light", "--cwd", project, "--mode", "ask", "--no-worktree")
        worker = (await bridge(env, "dispatch", *where, script.prompt([{"shell": "touch made"}]))).out.strip()
        there = await fleet["ada"].api()
        opened = await until(lambda: [each for each in there.events if each["type"] == "card.opened"])
        assert f"{worker}-" in (await bridge(env, "cards")).out
        screen = Screen(env, "answer", f"ada:{opened[0]['card']}")
        try:
            await screen.shows("Allow? [y/n]")
            screen.type("y")
            assert await screen.exit_code() == 0
        finally:
            screen.close()
        await until((project / "made").exists)
        assert "needs a hub here too" in (await bridge(env, "preview", worker)).err


@pytest.fixture
def bare_env(tmp_path):
    (tmp_path / "home").mkdir()
    return {"HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"}
