"""Which messages of a host's record count as said in its own terminal."""

import asyncio
import dataclasses
import shutil
import sys
import time
import types

import pytest

from bridge.model.errors import Problem
from bridge.model.events import Background
from bridge.model.history import PastMessage
from tests.support.api import SessionApi
from tests.support.fake_host import fake_context


@pytest.fixture
def stored(monkeypatch):
    """The host's record of the conversation."""
    messages = []
    history = types.SimpleNamespace(
        conversation=lambda env, id: (None, list(messages)),
        last_said_at=lambda env, id: messages[-1].time if messages else 0,
    )
    monkeypatch.setitem(sys.modules, "fake_history", history)
    return messages


@pytest.fixture
def context(tmp_path, fake, stored):
    context = fake_context(tmp_path, fake)
    shutil.copy(tmp_path / "bin" / "fake", tmp_path / "bin" / "other")
    host = dataclasses.replace(context.hosts[0], history_module="fake_history")
    return dataclasses.replace(context, hosts=(host, dataclasses.replace(context.hosts[0], name="other")))


@pytest.fixture
def say(stored, agent):
    def say(*texts):
        stored.extend(PastMessage(("user", "assistant")[n % 2], text, time.time()) for n, text in enumerate(texts))

    agent.link.remember("c")
    say("The hub's note.\n\nbegin", "Begun.")
    return say


async def next_turn(session, fake):
    """What was imported before it began, and the warnings."""
    await session.send("go on")
    await fake.prompted(2)
    events = await session.stored()
    began = max(each["seq"] for each in events if each["type"] == "turn.started")
    imported = [each["text"] for each in events if each.get("imported") and each["seq"] < began]
    return imported, [each["text"] for each in events if each.get("level") == "warning"]


async def test_the_same_words_in_the_terminal_are_picked_up_and_the_host_reloads(session, fake, agent, say):
    agent.end()
    say("begin", "Again.")
    assert await next_turn(session, fake) == (["begin", "Again."], [])
    assert agent.closed
    assert fake.sessions[-1].spec.conversation == "c"


async def test_a_steering_message_that_the_host_stored_after_a_stop_is_not(session, fake, agent, say):
    await session.send("and this", steer=True)
    await session.first("message.steered")
    await session.stop()
    say("and this")
    assert await next_turn(session, fake) == ([], [])
    assert not agent.closed


async def test_a_turn_between_a_crash_and_the_next_start_is_picked_up(session, fake, agent, say):
    say("Meanwhile.", "Noted.")
    agent.end("failed", problem=Problem.HUB_FAILED)
    assert await next_turn(session, fake) == (["Meanwhile.", "Noted."], [])


async def test_a_plans_answer_that_the_host_stored_before_a_crash_is_not(session, fake, agent, say):
    await session.set_mode("plan")
    reply = asyncio.create_task(agent.link.propose_plan("1. Do it.", "plan"))
    await session.answer(await session.card())
    say((await reply).text, "Doing it.")
    agent.end("failed", problem=Problem.HUB_FAILED)
    assert await next_turn(session, fake) == ([], [])


async def test_a_move_takes_them_along_once(session, fake, agent, say):
    agent.end()
    say("Meanwhile.", "Noted.")
    moved = await session.api.ok("POST", f"sessions/{session.id}/move", {"host": "other"})
    [handover] = [each for each in await SessionApi(session.api, moved["id"]).stored() if each["type"] == "handover"]
    assert handover["text"].count("User: Meanwhile.\n\nAssistant: Noted.") == 1


async def test_a_terminal_that_never_saw_the_last_turn_gives_a_warning(session, fake, agent, say, stored):
    agent.end()
    stored.clear()
    say("From a window left open.", "Noted.")
    imported, [warning] = await next_turn(session, fake)
    assert imported == ["From a window left open.", "Noted."]
    assert "no longer has" in warning


async def test_subagents_at_work_are_not_ended_for_it(session, fake, agent, say):
    agent.link.emit(Background(agents=1))
    agent.end()
    say("Meanwhile.", "Noted.")
    _, [warning] = await next_turn(session, fake)
    assert "has not seen them" in warning
    assert not agent.closed
