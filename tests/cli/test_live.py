"""`bridge doctor --live`. What it finds on each host's subscription is in `tests/accounts`."""

import asyncio
import json

import pytest

from bridge.model.calls import Unknown
from bridge.model.events import ToolFinished, ToolStarted
from tests.support.cli import Screen, bridge
from tests.support.hosts import program
from tests.support.real import machine_in


async def test_it_runs_nothing_unless_the_person_agrees(bare_env):
    piped = await bridge(bare_env, "doctor", "--live")
    assert (piped.code, "Add --yes to agree" in piped.err) == (2, True)
    screen = Screen(bare_env, "doctor", "--live")
    await screen.shows("billed to your key. Go on? [y/N]")
    screen.type("")
    assert await screen.exit_code() == 1


@pytest.mark.hosts
@pytest.mark.release
async def test_it_reports_what_was_tried_on_the_hosts_that_are_ready(tmp_path):
    async with machine_in(tmp_path, files_server=False) as machine:
        (tmp_path / "claude").symlink_to(program("claude"))
        env = machine.env | {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        machine.model.improvise = lambda prompt: [{"shell": "sh test.sh"}]
        result = await bridge(env, "doctor", "--live", "--yes")
        assert result.code == 0, result
        assert "ok     command It could run a command." in result.out
        assert "note   edit    The model did not try to write a file." in result.out
        assert "note codex     not ready" in result.out

        machine.model.improvise = lambda prompt: [{"http": 401}]
        refused = await bridge(env, "doctor", "--live", "--yes", "--host", "claude", "--json")
        [finding] = json.loads(refused.out)["checks"][0]["findings"]
        assert (refused.code, finding["outcome"], "Log in to Claude Code" in finding["text"]) == (1, "failed", True)


async def test_a_tool_that_bridge_does_not_know_fails_the_check(api, fake):
    checking = asyncio.create_task(api.ok("POST", "hosts/fake/live-check"))
    agent = await fake.prompted()
    assert not (await agent.call(Unknown("new"))).allowed
    agent.end()
    check = await checking
    assert (check["ok"], check["findings"][-1]["text"]) == (False, "bridge does not know the tools Tool.")


async def test_a_search_with_no_result_does_not_count_as_having_worked(api, fake):
    checking = asyncio.create_task(api.ok("POST", "hosts/fake/live-check"))
    agent = await fake.prompted()
    agent.link.emit(ToolStarted(call="c", tool="web", title="cats", input={}))
    agent.link.emit(ToolFinished(call="c", tool="web", ok=True, output=""))
    agent.end()
    assert [each["outcome"] for each in (await checking)["findings"] if each["step"] == "search"] == ["unclear"]
