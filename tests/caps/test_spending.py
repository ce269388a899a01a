from dataclasses import replace

import pytest

from bridge.hub.hub import open_hub
from bridge.model.events import Message, Usage
from bridge.model.requests import SessionChange
from bridge.model.spending import Budget
from tests.support.api import SessionApi, hub_api
from tests.support.clock import ManualClock
from tests.support.fake_host import fake_context
from tests.support.waiting import until


def spend(agent, dollars):
    agent.link.emit(Usage(input_tokens=10, cost=dollars))


async def spent(session):
    return (await session.api.ok("GET", f"sessions/{session.id}/spending"))["spent"]


async def set_budget(session, **budget):
    return await session.api.ok("PATCH", f"sessions/{session.id}", {"budget": budget})


async def test_a_turn_pauses_at_its_next_call_and_goes_on_when_the_limit_is_raised(api, workspace, side_of):
    session = await api.session("fake", workspace, "full", budget={"dollars": 1})
    await session.send("first")
    await session.send("second")
    agent = await side_of(session)
    for _ in range(9):
        spend(agent, 0.1)
    assert (await agent.call("ls")).allowed
    spend(agent, 0.1)
    assert not (await agent.call("ls", "c2")).allowed
    assert (await session.ended())["paused"]
    state = await session.state()
    assert (state["status"], state["pause"]["until"], len(state["queue"])) == ("paused", None, 2)
    assert "limit of $1.00" in state["pause"]["text"]

    assert (await api.ok("POST", f"sessions/{session.id}/resume"))["status"] == "paused"
    assert (await set_budget(session, dollars=0.5))["status"] == "paused"
    assert (await set_budget(session, dollars=2))["status"] == "running"
    agent = await side_of(session, 2)
    assert "Carry on" in agent.prompts[-1].text
    assert (await agent.call("ls", "c3")).allowed
    agent.end()
    assert "second" in (await side_of(session, 3)).prompts[-1].text


async def test_a_last_answer_is_kept_and_the_next_message_waits(api, workspace, side_of):
    session = await api.session("fake", workspace, budget={"tokens": 10})
    await session.send("first")
    agent = await side_of(session)
    spend(agent, None)
    agent.link.emit(Message(id="m", role="assistant", text="Done."))
    agent.end()
    await session.completed()
    assert (await session.send("second"))["queued"]
    assert ((await session.state())["status"], len(agent.prompts)) == ("paused", 1)
    await set_budget(session)
    assert "second" in (await side_of(session, 2)).prompts[-1].text


async def test_tokens_without_a_price_are_estimated_until_one_comes(session, agent):
    tokens = {"input_tokens": 2_000_000, "cached_tokens": 1_000_000, "output_tokens": 100_000}
    agent.link.emit(Usage(**tokens, price_follows=True))
    agent.link.emit(Usage(cost=0.5, reviewer=True))
    assert await spent(session) == pytest.approx({"dollars": 5.3, "estimated": 4.8, "tokens": 1_100_000})
    agent.link.emit(Usage(cost=1))
    assert await spent(session) == pytest.approx({"dollars": 1.5, "estimated": 0, "tokens": 1_100_000})
    agent.link.emit(Usage(**tokens, price_follows=True))
    agent.end()
    await session.ended()
    agent.link.emit(Usage(cost=1))  # A later turn's price does not cover them.
    agent.link.emit(Usage(output_tokens=200_000))
    assert await spent(session) == pytest.approx({"dollars": 10.3, "estimated": 7.8, "tokens": 2_400_000})


async def test_workers_share_the_limit_and_deleting_one_gives_nothing_back(tmp_path, fake, workspace, side_of):
    async with hub_api(fake_context(tmp_path, fake, spending={"session": {"dollars": 1}})) as api:
        session = await api.session("fake", workspace, "full")
        one, two = [await session.dispatch("task", worktree=False, wake=False) for _ in range(2)]
        spend(await side_of(one), 0.6)
        spend(await side_of(two), 0.6)
        assert not (await (await side_of(two)).call("ls")).allowed
        await two.ended()
        state = await two.state()
        assert (state["status"], state["worker"]["result"]) == ("paused", None)
        assert f"bridge budget {session.id}" in state["pause"]["text"]

        await api.ok("DELETE", f"sessions/{one.id}?force=true")
        assert (await spent(session))["dollars"] == pytest.approx(1.2)
        assert (await api.ok("GET", "spending"))["spent"]["dollars"] == pytest.approx(1.2)
        await set_budget(session, dollars=2)
        (await side_of(two, 2)).end()
        assert (await two.result())["status"] == "done"


async def test_the_days_limit_binds_other_processes_and_ends_at_midnight(tmp_path, fake, workspace, side_of):
    clock = ManualClock()
    context = replace(fake_context(tmp_path, fake, spending={"day": {"dollars": 1}}), clock=clock)
    async with hub_api(context) as api:
        async with hub_api(context) as beside:
            other = await beside.session("fake", workspace)
            await other.send("spend")
            assert not (await api.ok("GET", "spending"))["reached"]
            spend(await side_of(other), 1.5)
        session = await api.session("fake", workspace, "full", budget={})
        await session.send("go")
        day = await api.ok("GET", "spending")
        assert (day["reached"], (await session.state())["pause"]["until"]) == (True, day["resets_at"])

        assert not (await api.ok("PUT", "spending", {"dollars": 2}))["reached"]
        spend(agent := await side_of(session), 0.5)
        assert not (await agent.call("ls")).allowed
        await session.ended()
    async with hub_api(context) as api:
        assert (await api.ok("GET", "spending"))["budget"]["dollars"] == 2
        await clock.until_awaited(day["resets_at"])
        clock.set(day["resets_at"] + 86_400)  # A test that runs at midnight has stored events in the next day too.
        await side_of(session, 2)
        day = await api.ok("GET", "spending")
        assert (day["spent"]["dollars"], day["budget"]["dollars"]) == (0, 1)
        await until(lambda: SessionApi(api, session.id).of("resumed"))


async def test_a_limit_that_is_raised_with_no_hub_lets_the_turn_go_on_in_the_next(context, workspace, side_of):
    async with hub_api(context) as api:
        session = await api.session("fake", workspace, "full", budget={"dollars": 1})
        await session.send("go")
        spend(agent := await side_of(session), 1)
        await agent.call("ls")
        await session.ended()
    async with open_hub(context, lasting=False) as brief:
        assert (await brief.change_session(session.id, SessionChange(budget=Budget(dollars=2)))).status == "paused"
    async with open_hub(context) as hub:
        hub.budgets.review()  # Housekeeping does this within seconds.
        assert "Carry on" in (await side_of(session, 2)).prompts[-1].text


@pytest.mark.parametrize("budget", [{"dollars": 0}, {"dollars": True}, {"tokens": 1.5}, {"euros": 1}, 5])
async def test_a_bad_budget_is_refused(api, workspace, budget):
    status, answer = await api.request("POST", "sessions", {"host": "fake", "cwd": str(workspace), "budget": budget})
    assert (status, "budget" in answer["error"]["message"]) == (400, True)
