"""What the person chose at their computer holds, in whatever order they chose it."""

import pytest

from bridge.model.cards import PlanChange
from bridge.model.channels import ChatDefaults
from bridge.model.requests import Answer
from tests.chat.rig import Rig


@pytest.mark.parametrize(
    ("configured", "before"),
    [("read-only", []), ("read-only", ["ask"]), ("read-only", ["ask", "workspace"]), ("ask", [])],
)
async def test_ask_for_two_hours_expires_whatever_came_before(tmp_path, configured, before):
    rig = Rig(tmp_path, level=configured)
    async with rig.running():
        for level in before:
            await rig.change(level=level)
        await rig.change(level="ask", hours=2)
    async with rig.running():
        rig.now += 7199
        assert (rig.status.level, rig.status.level_hours, rig.status.level_after) == ("ask", 2, "read-only")
        rig.now += 2
        assert rig.status.level == "read-only"


async def test_the_latest_choice_of_project_holds_and_a_pick_in_the_chat_is_shown(rig, tmp_path):
    picked, chosen = tmp_path / "picked", tmp_path / "chosen"
    picked.mkdir()
    chosen.mkdir()
    rig.chat.set_defaults(ChatDefaults(projects=(str(picked),)))
    await rig.ask("/project picked")
    await rig.ask("/host fake")
    rig.chat.set_defaults(ChatDefaults(projects=(str(picked), str(chosen))))
    assert [(owner.host, owner.cwd) for owner in rig.status.owners] == [(None, str(picked))]

    rig.chat.set_defaults(ChatDefaults(cwd=str(chosen), projects=(str(picked),)))
    assert rig.status.owners[0].cwd is None
    await rig.agent()
    assert rig.session.cwd == str(chosen)


async def test_a_chats_plan_is_carried_out_as_its_card_shows_it_after_a_restart(tmp_path):
    rig = Rig(tmp_path)
    async with rig.running():
        agent = await rig.agent("/plan tidy up")
        await agent.tool("plan_exit", plan="1. Delete everything")
        rig.finish(agent)
        card = rig.session.waiting_plan.card
        rig.hub.edit_plan(card, PlanChange(plan="1. Delete the cache", mode="workspace"))
    async with rig.running():
        started = rig.hub.answer(card, Answer(answer="allow"), "person").started
        assert (await rig.prompted(2)).prompts[-1].text == "Carry out this plan:\n\n1. Delete the cache"
        assert rig.hub.session(started).mode == "workspace"
