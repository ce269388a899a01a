import asyncio
import signal

import pytest

from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_NAMES
from tests.support.processes import running_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


def run(workspace, mode, steps, *options, host="claude"):
    return ("run", "--host", host, "--mode", mode, "--cwd", workspace, *options, script.prompt(steps))


@pytest.mark.release
async def test_runs_on_all_hosts_overlap_with_no_hub_and_leave_nothing_running(machine, workspace):
    def meet(host):
        wait_for_all = f"touch {host}; until [ $(ls | wc -l) = 3 ]; do sleep 0.1; done"
        return run(workspace, "full", [{"shell": wait_for_all}, {"say": f"I am {host}"}], host=host)

    results = await asyncio.gather(*(bridge(machine.env, *meet(host)) for host in HOST_NAMES))
    assert [(each.code, each.out) for each in results] == [(0, f"I am {host}\n") for host in HOST_NAMES], results
    assert running_in(machine.home) == []
    listed = (await bridge(machine.env, "ls")).out.splitlines()[1:]
    assert sorted(line.split()[1:4] for line in listed) == [[host, "full", "idle"] for host in HOST_NAMES]


async def test_with_no_terminal_a_card_is_refused(machine, workspace):
    result = await bridge(machine.env, *run(workspace, "ask", [{"shell": "touch a"}], "--json"))
    [closed] = [event for event in result.lines if event["type"] == "card.closed"]
    assert (result.code, closed["outcome"], result.lines[-1]["type"]) == (0, "deny", "result")
    assert not (workspace / "a").exists()
    assert machine.model_saw("Nobody is there to answer")


async def test_on_a_terminal_a_card_is_answered_there(screen, workspace):
    terminal = screen(*run(workspace, "ask", [{"shell": "touch a"}, {"shell": "touch b"}]))
    await terminal.shows("$ touch a")
    terminal.type("maybe")
    await terminal.shows("maybe\r\n  y: allow")
    terminal.type("y")
    await terminal.shows("$ touch b")
    terminal.type("n")
    assert await terminal.exit_code() == 0
    assert [path.name for path in workspace.iterdir()] == ["a"]


async def test_ctrl_c_stops_the_turn_and_its_command(screen, workspace, machine):
    terminal = screen(*run(workspace, "full", [{"shell": "touch started; sleep 300"}]))
    await until((workspace / "started").exists)
    terminal.child.sendintr()
    await terminal.shows("Stopped.")
    assert await terminal.exit_code() == 1
    assert running_in(machine.home) == []


async def test_a_failed_turn_exits_1(machine, workspace):
    result = await bridge(machine.env, *run(workspace, "ask", [{"http": 400}]))
    assert (result.code, "Failed:" in result.err) == (1, True)


async def test_it_goes_through_the_running_hub_and_reads_a_prompt_from_stdin(machine, workspace):
    async with served(machine.env) as api:
        prompt = "/plan " + script.prompt([{"say": "thought about it"}])
        result = await bridge(machine.env, "run", "--host", "codex", "--cwd", workspace, "-", stdin=prompt)
        assert (result.code, result.out) == (0, "thought about it\n")
        await until(lambda: [event for event in api.events if event["type"] == "text.delta"])
        assert [session["mode"] for session in (await api.ok("GET", "sessions"))["sessions"]] == ["plan"]


@pytest.mark.release
async def test_a_run_through_the_hub_leaves_no_host_behind(machine, workspace):
    async with served(machine.env) as api:
        assert (await bridge(machine.env, *run(workspace, "ask", [{"say": "hi"}]))).code == 0
        assert [process.pid for process in running_in(machine.home)] == [api.process.pid]


@pytest.mark.release
async def test_a_run_hears_the_end_of_its_turn_when_the_hub_is_shut_down(machine, workspace):
    async with served(machine.env):
        steps = [{"shell": "touch started; sleep 300"}]
        running = asyncio.create_task(bridge(machine.env, *run(workspace, "full", steps, "--json")))
        await until((workspace / "started").exists)
    result = await running
    assert (result.code, result.lines[-1]["type"], result.lines[-1]["status"]) == (1, "result", "stopped")


@pytest.mark.release
async def test_the_hub_clears_up_after_a_run_that_was_killed(machine, screen, workspace):
    terminal = screen(*run(workspace, "workspace", [{"shell": "touch started; sleep 300"}]))
    await until((workspace / "started").exists)
    async with served(machine.env) as api:
        terminal.child.kill(signal.SIGKILL)
        await until(lambda: [event for event in api.events if event.get("status") == "failed"])
        assert [process.pid for process in running_in(machine.home)] == [api.process.pid]
    assert [path.name for path in workspace.iterdir()] == ["started"]
