"""Streams that break off, and tokens whose price never comes."""

import pytest

from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.recovery import close_loose_ends
from bridge.model.events import Message, Reasoning, ReasoningDelta, TextDelta, Usage


async def words(session):
    stored = (each for each in await session.stored() if each["type"] in ("message", "reasoning"))
    return [each["text"] for each in stored if each.get("role") != "user"]


@pytest.mark.parametrize("streamed_again", [True, False])
async def test_a_retry_takes_the_place_of_what_broke_off(session, agent, streamed_again):
    emit = agent.link.emit
    emit(TextDelta(message="sub", text="A subagent", agent="c1"))
    emit(ReasoningDelta(message="r1", text="Let me th"))
    emit(TextDelta(message="m1", text="The ans"))
    emit(Reasoning(id="r2", text="Let me think."))
    if streamed_again:
        emit(TextDelta(message="m2", text="It is 42."))
    emit(Message(id="m2", role="assistant", text="It is 42."))
    emit(Message(id="sub", role="assistant", text="A subagent speaks.", agent="c1"))
    agent.end()
    await session.completed()
    assert await words(session) == ["Let me think.", "It is 42.", "A subagent speaks."]
    assert [each["message"] for each in session.of("message.retracted")] == ["r1", "m1"]


async def test_a_crash_during_the_retry_brings_back_only_the_retry(api, session, agent):
    live = api.hub.drive(session.id)
    for message, text in (("m1", "The ans"), ("m2", "It is")):
        agent.link.emit(TextDelta(message=message, text=text))
        live.transcript._save_drafts()
    close_loose_ends(live.journal, DraftFile(api.hub.context.data.drafts(session.id)))
    assert await words(session) == ["It is"]


async def test_tokens_are_unpriced_unless_their_own_turn_prices_them(api, session, agent, fake):
    async def unpriced():
        usage, [day] = (await session.state())["usage"], (await api.ok("GET", "usage"))["usage"]
        assert (usage["cost"], usage["unpriced_tokens"]) == (day["cost"], day["unpriced_tokens"])
        return usage["cost"], usage["unpriced_tokens"]

    agent.link.emit(Usage(input_tokens=100, output_tokens=10, price_follows=True))
    agent.link.lost("It was killed.")
    await session.ended()
    assert await unpriced() == (None, 110)

    await session.send("again")
    agent = await fake.prompted(2)
    agent.link.emit(Usage(input_tokens=200, price_follows=True))
    agent.link.emit(Usage(input_tokens=7))
    agent.link.emit(Usage(input_tokens=300, price_follows=True))
    agent.link.emit(Usage(output_tokens=5, cost=0.25))
    agent.end()
    await session.completed()
    assert await unpriced() == (0.25, 117)
