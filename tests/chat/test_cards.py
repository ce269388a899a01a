import re

import pytest

from bridge.model.calls import Edit, FileChange, Read
from tests.chat.rig import Rig


def code_in(sent):
    return re.search(r"no (\w{4})$", sent.text)[1]


@pytest.fixture
async def agent(rig):
    await rig.change(level="ask")
    return await rig.agent()


@pytest.mark.parametrize(("reply", "allowed"), [("yes {}", True), (" YES {}.", True), ("no {}", False)])
async def test_an_exact_reply_answers_its_own_card_only(rig, agent, reply, allowed):
    first, second = agent.call("touch a"), agent.call("touch b", "c2")
    cards = [await rig.next(), await rig.next()]
    assert "touch b" in cards[1].text
    await rig.ask(reply.format(code_in(cards[1]).lower()))
    assert (await second).allowed is allowed
    assert "no longer open" in await rig.ask(button=cards[1].buttons["Allow once"])
    assert not first.done()
    assert await rig.ask(button=cards[0].buttons["Allow once"]) == "Allowed, once."
    assert (await first).allowed
    assert (rig.session.queue, rig.session.folders, rig.hub.context.data.rules.exists()) == ((), (), False)


async def test_what_is_not_an_exact_reply_approves_nothing(rig, agent):
    call = agent.call("touch a")
    card = await rig.next()
    code = code_in(card)
    assert code in await rig.ask("yes")
    assert "no card" in await rig.ask("yes I1I1")
    assert "quotes another" in await rig.ask(f"yes {code}", quoted="Send this to your bot", quoted_id="elsewhere")
    assert "nothing was done" in await rig.ask(button=f"always {code}")
    assert "Reply yes" in await rig.ask(f"answer {code} yes")
    await rig.say(f"yes {code}", forwarded=True)
    await rig.say("what is this?", quoted=f"yes {code}")
    await rig.say(f"yes {code} always")
    await rig.say(button=f"yes {code}", who=("telegram:7",))
    await rig.nothing_more()
    assert not call.done()
    await rig.ask(f"yes {code}", quoted=card.text, quoted_id=card.id)
    assert (await call).allowed


async def test_one_owner_cannot_answer_for_another(tmp_path):
    async with Rig(tmp_path, level="ask", telegram={"token": "t", "owners": [42, 43]}).running() as rig:
        call = (await rig.agent()).call("touch a")
        assert "no card" in await rig.ask(f"yes {code_in(await rig.next())}", who=("telegram:43",))
        assert not call.done()


@pytest.mark.parametrize("command", ["touch " + "a" * 1000, "touch '```' *a*"])
async def test_what_cannot_be_shown_whole_is_allowed_only_in_the_panel(rig, agent, command):
    call = agent.call(command)
    card = await rig.next()
    assert list(card.buttons) == ["Refuse"]
    assert "in the panel" in await rig.ask(f"yes {code_in(card)}")
    assert not call.done()
    await rig.ask(button=card.buttons["Refuse"])
    assert not (await call).allowed


async def test_a_card_too_long_for_buttons_is_shown_whole_with_hidden_characters_spelled_out(rig, agent):
    call = agent.call(Edit((FileChange(str(rig.project / "a.txt"), content="x" * 500 + "\u202eend\n"),)))
    card = await rig.next()
    assert (card.buttons, f"+{'x' * 500}\\u202eend" in card.text) == ({}, True)
    await rig.ask(f"yes {code_in(card)}")
    assert (await call).allowed


async def test_a_chat_cannot_reach_outside_the_project(rig, agent):
    call = agent.call(Read(("/srv/other/notes.txt",)))
    assert "in the panel" in await rig.ask(f"yes {code_in(await rig.next())}")
    assert not call.done()


async def test_lowering_the_level_voids_a_card_that_was_sent(rig, agent):
    call = agent.call("touch a")
    card = await rig.next()
    await rig.change(level="read-only")
    assert "no longer open" in await rig.ask(button=card.buttons["Allow once"])
    assert not (await call).allowed


async def test_questions_are_answered_at_read_only_too(rig):
    agent = await rig.agent()
    asked = agent.tool("ask_user", question="Which?", choices=["Red", "Green"])
    await rig.ask(button=(await rig.next()).buttons["2. Green"])
    assert (await asked).answers == {"answer": ("Green",)}
    asked = agent.tool("ask_user", question="Which?", choices=["Red", "Green"], multiple=True, free_text=False)
    code = code_in(await rig.next())
    assert "must be among" in await rig.ask(f"answer {code} blue")
    await rig.ask(f"answer {code} 2, red")
    assert (await asked).answers == {"answer": ("Green", "Red")}
