"""`bridge run` and `bridge send --wait`, through a hub whose host the test plays."""

import asyncio
import sys
import time
from dataclasses import replace

import click
import pytest

from bridge.cli.allowances import read_allowances
from bridge.cli.commands.caps import DOLLARS, SECONDS, TOKENS
from bridge.model.errors import InvalidInput, Problem
from bridge.model.events import Message, Usage
from bridge.model.usage_limits import LimitHit
from bridge.scripted import script
from bridge.server.address import Address, announce, sole_server
from tests.caps.hosts import with_second_host
from tests.support.api import TOKEN, SessionApi
from tests.support.cli import bridge
from tests.support.clock import ManualClock
from tests.support.fake_host import fake_context
from tests.support.processes import running_in
from tests.support.real import machine_in
from tests.support.repository import make_repository
from tests.support.waiting import until


@pytest.fixture
def context(tmp_path, fake):
    return replace(fake_context(tmp_path, fake), clock=ManualClock())


def hit_limit(agent):
    agent.end("failed", error="No more.", problem=Problem.RATE_LIMITED, limit=LimitHit(resets_at=time.time() + 600))


@pytest.fixture
def start(api, context, workspace):
    def start(*arguments):
        env = context.env | {"BRIDGE_HOME": str(context.data.root)}
        return asyncio.create_task(bridge(env, *arguments, cwd=str(workspace)))

    with sole_server(context.data):
        announce(context.data, Address(api.url, TOKEN))
        yield start


def answer(agent, text):
    agent.link.emit(Message(id=text, role="assistant", text=text))
    agent.end()


async def test_refusals_of_the_run_and_its_workers_are_reported(start, api, fake, context, side_of):
    running = start("run", "--host=fake", "--strict", "--json", "--allow=touch yes", "go")
    agent = await fake.prompted()
    session = SessionApi(api, agent.spec.id)
    assert (await agent.call("touch yes")).allowed
    assert not (await agent.call("touch no", "c2")).allowed
    worker = await session.dispatch("task", mode="read-only")
    assert not (await (await side_of(worker)).call("rm a")).allowed
    agent.link.emit(Usage(output_tokens=7, cost=0.25))
    answer(agent, "Dispatched.")
    (await side_of(worker)).end()
    answer(await side_of(session, 2), "All done.")

    done = await running
    result = done.lines[-1]
    assert (done.code, done.lines[0]["type"], result["type"]) == (3, "session.created", "result")
    assert (result["status"], result["text"], result["session"]) == ("completed", "All done.", session.id)
    assert result["spent"] == {"dollars": 0.25, "estimated": 0, "tokens": 7}
    refused = [(each["session"], each["title"], each["by"]) for each in result["refused"]]
    assert refused == [(session.id, "touch no", "unattended"), (worker.id, "rm a", "policy")]
    assert "--allow RULE" in done.err
    assert ("touch no: Nobody" in done.err, f"rm a (worker {worker.id})" in done.err) == (True, True)
    assert context.rules.listing().rules == []


async def test_the_allowances_of_a_killed_run_lapse(start, fake, context, workspace):
    env = context.env | {"BRIDGE_HOME": str(context.data.root)}
    command = (sys.executable, "-m", "bridge", "run", "--host=fake", "--allow=touch", "go")
    process = await asyncio.create_subprocess_exec(*command, env=env, cwd=workspace, stdin=asyncio.subprocess.DEVNULL)
    try:
        agent = await fake.prompted()
        assert (await agent.call("touch a")).allowed
    finally:
        process.kill()
        await process.wait()
    assert not (await agent.call("touch b", "c2")).allowed
    assert context.rules.listing().rules == []
    context.rules.drop_lapsed()
    assert "touch" not in context.data.rules.read_text()


async def test_a_run_ends_at_its_budget_and_is_resumed_with_another(start, api, fake, workspace):
    make_repository(workspace)
    running = start("run", "--host=fake", "--mode=full", "--worktree", "--budget=$1", "--strict", "--json", "go")
    agent = await fake.prompted()
    agent.link.emit(Usage(cost=1.5))
    assert not (await agent.call("ls")).allowed
    done, session = await running, SessionApi(api, agent.spec.id)
    state = await session.state()
    assert (done.code, done.lines[-1]["status"], done.lines[-1]["worktree"]) == (1, "over_budget", state["cwd"])
    assert (state["status"], state["queue"]) == ("idle", [])

    done = await start("run", "--resume", session.id[:6], "never sent")
    assert (done.code, "limit of $1.00" in done.err, (await session.state())["queue"]) == (1, True, [])

    running = start("run", "--resume", session.id, "--budget=1", "--mode=read-only", "more")
    agent = await fake.prompted(2)
    assert not (await agent.call("touch a")).allowed
    answer(agent, "Finished.")
    done = await running
    assert (done.code, done.out, "1 call was refused" in done.err) == (0, "Finished.\n", True)
    assert (await start("budget", session.id, "--tokens=2k")).out.endswith("Limit: $2.50 or 2,000 tokens\n")


async def test_a_run_waits_at_a_usage_limit_only_when_told(start, api, fake, context):
    running = start("run", "--host=fake", "--wait-at-limit", "go")
    hit_limit(await fake.prompted())
    await context.clock.until_awaited()
    context.clock.advance(3600)
    answer(await fake.prompted(2), "At last.")
    assert ((done := await running).code, done.out, "limit" in done.err) == (0, "At last.\n", True)

    running = start("run", "--host=fake", "--json", "go")
    hit_limit(await fake.prompted(3))
    assert ((done := await running).code, done.lines[-1]["problem"]) == (1, "rate_limited")


class TestWithAFallback:
    @pytest.fixture
    def context(self, tmp_path, fake):
        return with_second_host(fake_context(tmp_path, fake, fallback_hosts=["other"]))

    async def test_a_run_follows_its_move_and_keeps_its_budget(self, start, fake):
        running = start("run", "--host=fake", "--mode=full", "--budget=1", "--wait-at-limit", "--json", "go")
        (await fake.prompted()).link.emit(Usage(cost=0.75))
        hit_limit(await fake.prompted())
        (moved := await fake.prompted(2)).link.emit(Usage(cost=0.5))
        assert not (await moved.call("ls")).allowed
        result = (await running).lines[-1]
        assert (result["session"], result["status"], result["spent"]["dollars"]) == (moved.spec.id, "over_budget", 1.25)


async def test_a_timeout_stops_the_turn(start, api):
    done = await start("run", "--host=fake", "--timeout=0.01", "--json", "go")
    state = await SessionApi(api, done.lines[-1]["session"]).state()
    assert (done.code, done.lines[-1]["status"], state["status"]) == (1, "timed_out", "idle")


async def test_send_waits_for_its_own_turn_and_leaves_the_others_alone(start, session, agent, fake):
    refused = await start("run", "--resume", session.id, "go")
    late = await start("send", "--wait", "--timeout=0.01", session.id, "too late")
    state = await session.state()
    assert (refused.code, late.code, state["status"], state["queue"]) == (1, 1, "running", [])

    running = start("send", "--wait", "--strict", session.id, "mine")
    await until(lambda: [each for each in session.of("message") if each["text"] == "mine"])
    await session.send("after")
    assert not (await agent.call("cat ~/.fake/login")).allowed
    answer(agent, "Before.")
    await session.completed()
    call = (await fake.prompted(2)).call("touch a", "c2")
    await session.answer(await session.card())
    assert (await call).allowed
    answer(agent, "Yours.")
    assert ((done := await running).code, done.out, (await session.state())["status"]) == (0, "Yours.\n", "running")


@pytest.mark.parametrize(
    ("typed", "kind", "pattern"),
    [
        ("npm run test:unit", "prefix", "npm run test:unit"),
        ("Bash(npm test:*)", "prefix", "Bash(npm test:*)"),
        ("Edit(src/**)", "edit", "Edit(src/**)"),
        ("edit:src/", "edit", "src/"),
        ("Domain:example.com\r\n", "domain", "example.com"),
        ("mcp__docs__search", "mcp", "mcp__docs__search"),
    ],
)
def test_an_allowance_names_its_kind(typed, kind, pattern):
    assert [(each.kind, each.pattern) for each in read_allowances([typed])] == [(kind, pattern)]


@pytest.mark.parametrize("typed", ["", "Bash", "domain:", "a\udcff", "x" * 20_000])
def test_an_unclear_allowance_is_refused(typed):
    with pytest.raises(InvalidInput, match="--allow"):
        read_allowances([typed])


def test_amounts_as_people_type_them():
    good = [(DOLLARS, "$1,000.50", 1000.5), (DOLLARS, ".5", 0.5), (TOKENS, "1.5M", 1_500_000), (SECONDS, "10 m", 600)]
    assert [kind(text) for kind, text, _ in good] == [amount for *_, amount in good]
    for text in ("0", "-1", "nan", "inf", "1,5", "0,500", "", "5k", "9" * 400):
        with pytest.raises(click.BadParameter):
            DOLLARS(text)


@pytest.mark.hosts
@pytest.mark.release
async def test_with_no_hub_the_days_limit_ends_a_run_and_a_dispatch(tmp_path, workspace):
    steps = script.prompt([{"shell": f"touch {name}"} for name in "abcd"])
    async with machine_in(tmp_path) as machine:
        assert (await bridge(machine.env, "budget", "--tokens=5")).code == 0
        for command in (("run", "--mode=full"), ("dispatch", "--no-worktree")):
            done = await bridge(machine.env, *command, "--host=claude", steps, cwd=str(workspace))
            assert (done.code, "limit of 5 tokens is reached" in done.err) == (1, True), done
        assert (list(workspace.iterdir()), running_in(machine.home)) == ([], [])


@pytest.mark.hosts
@pytest.mark.release
async def test_a_run_names_the_commands_that_end_with_it(tmp_path, workspace):
    steps = script.prompt([{"tool": "Bash", "input": {"command": "sleep 300", "run_in_background": True}}])
    async with machine_in(tmp_path, files_server=False) as machine:
        done = await bridge(machine.env, "run", "--mode=workspace", "--host=claude", steps, cwd=str(workspace))
    assert (done.code, "ended with the run: sleep 300" in done.err) == (0, True), done
