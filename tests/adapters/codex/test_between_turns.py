"""What outlasts a turn: subagents, and messages that it never took up."""

import pytest

from bridge.scripted import script
from tests.adapters.codex import scenarios

pytestmark = pytest.mark.hosts


def spawn(steps):
    return {"tool": "multi_agent_v1.spawn_agent", "input": {"message": script.prompt(steps)}}


def spawn_in_code_mode(steps):
    task = {"message": script.prompt(steps), "task_name": "task", "fork_turns": "none"}
    return {"tool": "collaboration.spawn_agent", "input": task}


async def test_run_waits_for_a_background_subagent(tmp_path):
    printed = await scenarios.run_with_a_background_subagent(tmp_path, "codex", spawn)
    assert printed == ["turn.started", 1, "turn.ended", 0]


async def test_a_stop_leaves_no_subagent_counted(rig):
    await scenarios.a_stop_leaves_no_subagent_counted(rig, spawn_in_code_mode, "gpt-6.3-astra")


async def test_a_stopped_steer_reaches_the_next_prompt(rig):
    await scenarios.a_stopped_steer_reaches_the_next_prompt(rig)


async def test_a_steer_that_was_taken_up_is_not_repeated(rig):
    await scenarios.a_steer_that_was_taken_up_is_not_repeated(rig)
