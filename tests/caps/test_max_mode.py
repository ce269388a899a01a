import pytest

from bridge.hub.lifecycle.starting import start_chat_session
from bridge.model.calls import Shell
from bridge.model.modes import Ceiling, Mode
from tests.caps.hosts import with_second_host
from tests.support.api import SessionApi, hub_api
from tests.support.fake_host import fake_context
from tests.support.repository import make_repository


def with_max(folder, fake, mode):
    return with_second_host(fake_context(folder, fake, max_mode=mode, default_mode="full"))


@pytest.fixture
def context(tmp_path, fake):
    return with_max(tmp_path, fake, "ask")


def modes(state):
    return state["mode"], state["requested_mode"], "`max_mode`" in (state["capped"] or "")


async def test_every_way_to_a_mode_is_folded(api, workspace, side_of):
    created = await api.ok("POST", "sessions", {"host": "fake", "cwd": str(workspace)})
    assert modes(created) == ("ask", "full", True)
    session = SessionApi(api, created["id"])
    assert modes(await session.set_mode("read-only")) == ("read-only", "read-only", False)
    assert modes(await session.set_mode("workspace")) == ("ask", "workspace", True)
    assert "max_mode" in (await session.send("/mode full"))["note"]

    await session.send("/plan think")
    agent = await side_of(session)
    proposed = agent.tool("plan_exit", plan="1. Do it")
    await session.answer(await session.card(), mode="full")
    await proposed
    assert modes(await session.state()) == ("ask", "full", True)
    call = agent.call(Shell("touch a"))
    await session.answer(await session.card(), "deny")
    assert not (await call).allowed
    agent.end()
    await session.completed()

    assert modes(await api.ok("POST", f"sessions/{session.id}/fork", {"mode": "full"})) == ("ask", "full", True)
    worker = await session.dispatch("task", mode="full", worktree=False)
    assert modes(await worker.set_mode("full"))[:2] == ("ask", "full")
    await session.stop()
    moved = await api.ok("POST", f"sessions/{session.id}/move", {"host": "other", "mode": "full"})
    assert modes(moved) == ("ask", "full", True)
    level = Ceiling(mode=Mode.WORKSPACE, reason="The channel's level.")
    where = {"id": "chat1", "host": "fake", "cwd": str(workspace), "title": None}
    assert (await start_chat_session(api.hub._registry, "telegram", level, **where)).mode is Mode.ASK
    assert (await api.ok("GET", "hub"))["max_mode"] == "ask"


async def test_a_scheduled_run_is_folded(api, fake, workspace):
    make_repository(workspace)
    task = {"cron": "@yearly", "host": "fake", "cwd": str(workspace), "mode": "full", "text": "/mode full tidy up"}
    api.hub.schedules.run_now((await api.ok("POST", "schedules", task))["id"])
    agent = await fake.prompted()
    session = SessionApi(api, agent.spec.id)
    assert modes(await session.state()) == ("ask", "full", True)
    call = agent.call("touch a")
    await session.answer(await session.card(), "deny")
    assert not (await call).allowed


async def test_a_stored_session_follows_the_setting_down_and_up(tmp_path, fake, workspace):
    async with hub_api(with_max(tmp_path, fake, "full")) as api:
        id = (await api.session("fake", workspace, "full")).id
    for count, (most, expected) in enumerate([("read-only", False), ("full", True)], start=1):
        async with hub_api(with_max(tmp_path, fake, most)) as api:
            [listed] = (await api.ok("GET", "sessions"))["sessions"]
            assert modes(listed) == (most, "full", not expected)
            await SessionApi(api, id).send("go")
            assert (await (await fake.prompted(count)).call("touch a")).allowed is expected
            assert modes(await SessionApi(api, id).state()) == modes(listed)
