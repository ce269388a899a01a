"""Repeated messages, archiving, and the races and refusals of a move."""

import asyncio

import pytest

from tests.support.api import SessionApi, hub_api


@pytest.fixture
def context(two_hosts):
    return two_hosts


async def move(session, **body):
    return SessionApi(session.api, (await session.api.ok("POST", f"sessions/{session.id}/move", body))["id"])


async def test_a_key_makes_one_message_however_often_it_is_sent(context, workspace):
    async with hub_api(context) as api:
        session = await api.session("fake", workspace)
        answers = await asyncio.gather(*(session.send("once", key="key-0001") for _ in range(3)))
    async with hub_api(context) as api:
        session = SessionApi(api, session.id)
        answers.append(await session.send("once", key="key-0001"))
        assert {answer["message"] for answer in answers} == {"key-0001"}
        assert [each["text"] for each in await session.stored() if each["type"] == "message"] == ["once"]


async def test_a_repeated_build_approves_no_later_plan(api, session, agent):
    await session.set_mode("plan")
    first = await session.send("/build", key="key-0001")
    await session.set_mode("plan")
    agent.tool("plan_exit", plan="1. Unseen")
    card = await session.card()
    assert await session.send("/build", key="key-0001") == first
    assert (await api.ok("GET", "cards"))["cards"] == [card]


async def test_archiving_stops_the_session_and_a_message_brings_it_back(api, session, agent):
    verdict = agent.call("npm test")
    await session.card()
    await session.send("queued")
    state = await api.ok("PATCH", f"sessions/{session.id}", {"archived": True})
    assert (state["archived"], state["status"], state["queue"]) == (True, "idle", [])
    assert (agent.closed, (await verdict).allowed) == (True, False)
    assert not (await api.ok("PATCH", f"sessions/{session.id}", {"archived": False}))["archived"]
    await api.ok("PATCH", f"sessions/{session.id}", {"archived": True})
    await session.send("again")
    assert not (await session.state())["archived"]


async def test_a_message_that_arrives_during_a_move_goes_to_the_new_host(session, agent, fake):
    stopping, may_stop = asyncio.Event(), asyncio.Event()

    async def slow_interrupt():
        stopping.set()
        await may_stop.wait()
        agent.end("stopped")

    agent.interrupt = slow_interrupt
    moving = asyncio.create_task(move(session, host="other"))
    await stopping.wait()
    rival = asyncio.create_task(session.api.request("POST", f"sessions/{session.id}/move", {"host": "other"}))
    await session.send("late", unattended=True)
    may_stop.set()
    new = await moving
    successor = await fake.prompted(2)
    [prompt] = successor.prompts
    assert (successor.spec.id, prompt.text, "User: late" in prompt.note) == (new.id, "late", False)
    assert "Nobody is there" in (await successor.call("npm test")).reason
    status, refusal = await session.api.request("POST", f"sessions/{session.id}/messages", {"text": "x"})
    assert (status, new.id in refusal["error"]["message"], (await rival)[0]) == (409, True, 409)


async def test_the_plan_and_its_return_mode_outlast_two_moves(session, agent, fake):
    await session.set_mode("workspace")
    await session.set_mode("plan")
    agent.tool("plan_exit", plan="1. Feed the egret")
    await session.card()
    back = await move(await move(session, host="other"), host="fake", text="go on")
    note = (await fake.prompted(2)).prompts[0].note
    assert (note.count("User: begin"), note.count("1. Feed the egret")) == (1, 1)
    assert [(await back.state())[field] for field in ("mode", "return_mode")] == ["plan", "workspace"]

    builder = await move(back, host="other", plan="1. Feed the heron")
    assert (await fake.prompted(3)).prompts[0].text.endswith("1. Feed the heron")
    state = await builder.state()
    assert (state["mode"], [todo["text"] for todo in state["todos"]]) == ("workspace", ["Feed the heron"])


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("/move", {}, 400, "`host`"),
        ("/move", {"host": "nope"}, 400, "nope"),
        ("/move", {"host": "fake"}, 400, "another"),
        ("/move", {"host": "absent"}, 409, "bridge hosts install absent"),
        ("/move", {"host": "other", "plan": " "}, 400, "`plan`"),
        ("/move", {"host": "other", "text": "x" * 1_000_001}, 413, "`text`"),
        ("/messages", {"text": "x", "key": "short"}, 400, "`key`"),
        ("", {"archived": "yes"}, 400, "`archived`"),
        ("", {"model": "--flag"}, 400, "`model"),
    ],
)
async def test_a_refusal_leaves_the_turn_running(api, session, agent, route, body, status, words):
    before = await session.state()
    got, refusal = await api.request("POST" if route else "PATCH", f"sessions/{session.id}{route}", body)
    assert (got, words in refusal["error"]["message"]) == (status, True), refusal
    assert (await api.ok("GET", "sessions"))["sessions"] == [before]
