"""The host's own plan tools, through the hub."""

import pytest

from tests.support.real import machine_in

pytestmark = pytest.mark.hosts


def exit_plan_mode(**arguments):
    return {"tool": "ExitPlanMode", "input": arguments}


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path) as machine, machine.hub() as machine.api:
        yield machine


async def test_a_plan_in_the_input_opens_the_card_and_approval_goes_on_in_the_turn(machine, workspace):
    session = await machine.api.session("claude", workspace, "plan")
    write = {"write": str(workspace / "made"), "text": "x"}
    await session.send([{"shell": "python3 -c 'print(6 * 7)'"}, write, exit_plan_mode(plan="1. Make it"), write])
    card = await session.card()
    assert (card["plan"]["text"], (workspace / "made").exists()) == ("1. Make it", False)
    await session.answer(card, mode="workspace")
    await session.completed()
    assert session.of("tool.finished")[0]["output"] == "42"
    assert (workspace / "made").exists()
    assert not machine.model_saw("Plan mode is active")


async def test_entering_plan_mode_and_a_plan_file_that_is_revised(machine, workspace):
    session = await machine.api.session("claude", workspace, "ask")
    path = str(machine.home / ".claude" / "plans" / "mine.md")
    first, second = {"write": path, "text": "1. Rough\n"}, {"edit": path, "old": "1. Rough", "new": "1. Fine"}
    await session.send([{"tool": "EnterPlanMode"}, first, exit_plan_mode(), second, exit_plan_mode(allowedPrompts=[])])
    card = await session.card()
    assert (card["plan"]["text"], (await session.state())["mode"]) == ("1. Rough\n", "plan")
    await session.answer(card, "deny", message="Think again.")
    card = await session.card()
    assert (card["plan"]["text"], machine.model_saw("Think again.")) == ("1. Fine\n", True)
    await session.answer(card)
    await session.completed()
    assert (await session.state())["mode"] == "ask"


async def test_in_read_only_a_missing_plan_is_asked_for_and_approval_lifts_nothing(machine, workspace):
    session = await machine.api.session("claude", workspace, "read-only")
    await session.send([exit_plan_mode(), exit_plan_mode(plan="1. Look"), {"shell": "touch made"}])
    await session.answer(await session.card())
    await session.completed()
    asked, approved, refused = session.of("tool.finished")
    assert "with the whole plan" in asked["output"]
    assert "You cannot carry it out" in approved["output"]
    assert (refused["ok"], list(workspace.iterdir())) == (False, [])
