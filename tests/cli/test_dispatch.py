import pytest

from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.processes import running_in
from tests.support.repository import make_repository

pytestmark = pytest.mark.hosts

CHANGE = script.prompt([{"shell": "cat a.txt"}, {"shell": "echo two > a.txt"}, {"say": "Changed it."}])


@pytest.mark.release
async def test_one_task_on_two_hosts_with_no_hub_then_a_merge(machine, workspace):
    make_repository(workspace)
    done = await bridge(machine.env, "dispatch", "--host=claude", "--host=codex", "--json", CHANGE, cwd=workspace)
    first, second = done.lines
    assert [each["worker"]["result"]["files_changed"] for each in done.lines] == [["a.txt"]] * 2, done
    assert (done.code, first["worker"]["group"], running_in(machine.home)) == (0, second["worker"]["group"], [])
    listed = (await bridge(machine.env, "ls")).out
    assert (listed.count("└ general"), listed.count("done (to review)")) == (2, 2)
    assert (await bridge(machine.env, "merge", second["id"])).code == 0
    assert (workspace / "a.txt").read_text() == "two\n"


@pytest.mark.release
async def test_with_a_hub_the_id_comes_at_once_and_cards_reach_the_terminal(machine, workspace, screen):
    async with served(machine.env) as api:
        parent = await api.session("claude", workspace, "ask")
        sent = await bridge(machine.env, "dispatch", "--session", parent.id[:6], "--no-worktree", CHANGE)
        assert (sent.code, sent.out.strip(), "in ask mode" in sent.err) == (0, (await parent.worker()).id, True)
        await (await parent.worker()).card()
        terminal = screen("attach", parent.id)
        await terminal.shows("$ echo two > a.txt")
        await terminal.shows("Allow?")
        terminal.type("y")
        await terminal.shows("ended: done")
    assert (workspace / "a.txt").read_text() == "two\n"


@pytest.mark.release
async def test_run_waits_for_the_turn_that_a_result_starts(machine, workspace):
    prompt = script.prompt([{"mcp": ["bridge", "dispatch", {"task": CHANGE, "worktree": False}]}])
    done = await bridge(machine.env, "run", "--host=claude", "--mode=workspace", "--json", prompt, cwd=workspace)
    assert [each["status"] for each in done.lines if each["type"] == "turn.ended"] == ["completed"] * 2
    assert (done.code, (workspace / "a.txt").read_text()) == (0, "two\n")
