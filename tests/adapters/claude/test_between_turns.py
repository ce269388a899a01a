"""What outlasts a turn: subagents, and messages that it never took up."""

import pytest

from bridge.model.events import Background, TurnStarted
from tests.adapters.claude.test_session import background_agent
from tests.adapters.codex import scenarios
from tests.support.adapter_rig import RecordingLink
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.mark.release
async def test_run_waits_for_a_background_subagent_and_the_turn_that_it_starts(tmp_path):
    printed = await scenarios.run_with_a_background_subagent(tmp_path, "claude", background_agent)
    assert printed == ["turn.started", 1, "turn.ended", "turn.started", "turn.ended", 0]


async def test_a_result_that_joins_the_running_turn_and_a_background_shell_leave_no_count(rig):
    link = RecordingLink()

    async def once_the_subagent_has_ended(*arguments):
        await until(lambda: len(link.of(Background)) == 2)
        return link.reply

    link.call_tool = once_the_subagent_has_ended
    shell = {"tool": "Bash", "input": {"command": "sleep 600", "run_in_background": True}}
    await rig.turn(await rig.open(link), link, [shell, background_agent([]), {"mcp": ["bridge", "echo", {}]}])
    await until(lambda: link.of(Background)[-1].agents == 0)
    assert (max(event.agents for event in link.of(Background)), link.of(TurnStarted)) == (1, [])


async def test_a_stop_leaves_no_subagent_counted(rig):
    await scenarios.a_stop_leaves_no_subagent_counted(rig, background_agent)


async def test_a_stopped_steer_reaches_the_next_prompt(rig):
    await scenarios.a_stopped_steer_reaches_the_next_prompt(rig)


async def test_a_steer_that_was_taken_up_is_not_repeated(rig):
    await scenarios.a_steer_that_was_taken_up_is_not_repeated(rig)
