"""At a usage limit the queue waits, and nothing is lost or done twice."""

import pytest

from bridge.hub.reports.recent import RecentQuery, recent_messages
from bridge.hub.session import pauses
from bridge.model.events import Message, ToolStarted, UsageWindows
from bridge.model.usage_limits import UsageWindow
from tests.support.api import SessionApi, hub_api
from tests.support.waiting import until


def texts(side):
    return [prompt.text for prompt in side.prompts]


async def test_the_queue_waits_for_the_reset_and_goes_on_in_order(session, agent, side_of, refuse, pause_of, clock):
    await session.send("second")
    refuse(agent)
    assert (await pause_of(session))["until"] == clock.now() + 9002
    assert (await session.ended())["paused"]
    assert (await session.send("third"))["queued"]
    clock.advance(9001)
    assert ((await session.state())["status"], texts(agent)) == ("paused", ["begin"])
    clock.advance(1)
    for count in (2, 3, 4):
        (await side_of(session, count)).end()
        await session.completed()
    assert texts(agent) == ["begin", "begin", "second", "third"]
    state = await session.state()
    assert (state["status"], state["pause"], state["queue"]) == ("idle", None, [])


async def test_only_what_the_model_had_not_answered_is_sent_again(api, session, side_of, refuse, pause_of):
    await session.send("deploy it", unattended=True)
    side = await side_of(session)
    side.link.emit(ToolStarted(call="c1", tool="Shell"))
    await session.send("and tag it", steer=True)
    await session.first("message.steered")
    for count in (1, 2):
        refuse(side)
        await pause_of(session, count)
        await api.ok("POST", f"sessions/{session.id}/resume")
        await side_of(session, count + 1)
    _, second, third = texts(side)
    assert ("do not repeat" in second, "deploy it" in second, second.count("and tag it")) == (True, False, 1)
    assert third == second
    assert not (await side.call("touch a")).allowed  # The turn is still unattended, so its card is refused.


async def test_with_no_reset_the_waits_grow_and_then_the_turn_fails(
    session, agent, side_of, refuse, pause_of, clock, monkeypatch
):
    monkeypatch.setattr(pauses, "MAX_TRIES", 9)
    waits = []
    for count, seconds in enumerate([None, -500, 1e12, *[None] * 6], 1):  # A past or absurd reset is none.
        refuse(await side_of(session, count), seconds)
        waits.append(round((await pause_of(session, count))["until"] - clock.now()))
        assert (await session.ended())["paused"]
        clock.advance(waits[-1] + 1)
    assert waits == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
    assert [each["again"] for each in session.of("paused")] == [False] + [True] * 8
    refuse(await side_of(session, 10), None)
    assert not (await session.ended())["paused"]
    assert (await session.state())["status"] == "failed"


async def test_other_sessions_wait_without_asking_until_one_is_answered(
    api, session, agent, workspace, side_of, refuse, pause_of
):
    refuse(agent)
    other, elsewhere = await api.session("fake", workspace, model="big"), await api.session("second", workspace)
    for each in (other, elsewhere):
        await each.send("work")
    await side_of(elsewhere)
    assert (await pause_of(other))["until"] == (await pause_of(session))["until"]
    assert other.of("turn.started") == []
    assert (await api.ok("GET", "limits"))["hosts"][0]["paused"] == [session.id, other.id]

    await api.ok("POST", f"sessions/{session.id}/resume")
    await side_of(session, 2)
    assert (await other.state())["status"] == "paused"
    agent.link.emit(Message(id="m", role="assistant", text="Back."))
    assert texts(await side_of(other)) == ["work"]
    assert (await api.request("POST", f"sessions/{session.id}/resume"))[0] == 409


async def test_another_model_ends_a_pause_that_is_about_one(api, session, agent, side_of, refuse, pause_of):
    refuse(agent, all_models=False)
    await pause_of(session)
    await api.ok("PATCH", f"sessions/{session.id}", {"model": "small"})
    assert (await side_of(session, 2)).spec.model == "small"


async def test_stop_ends_the_pause_and_the_cut_turn(api, session, agent, refuse, pause_of, clock):
    refuse(agent)
    await pause_of(session)
    assert (await api.request("DELETE", f"sessions/{session.id}"))[0] == 409
    state = await session.stop()
    assert (state["status"], state["pause"], state["queue"]) == ("idle", None, [])
    await until(lambda: not clock.awaited)


async def test_a_message_can_ask_to_fail_along_with_its_workers(session, side_of, refuse):
    await session.send("begin", fail_at_limit=True)
    side = await side_of(session)
    await session.set_mode("full")
    assert (await side.tool("dispatch", task="look", **{"class": "research"})).accepted
    worker = await session.worker()
    refuse(await side_of(worker))
    assert (await worker.result())["status"] == "failed"
    refuse(side)
    ended = await session.ended()
    assert (ended["paused"], "Wait and send again" in ended["error"], session.of("paused")) == (False, True, [])


@pytest.mark.parametrize("downtime", [10, 20_000])
async def test_a_pause_outlasts_a_restart(context, workspace, side_of, refuse, pause_of, clock, downtime):
    async with hub_api(context) as api:
        session = await api.session("fake", workspace)
        await session.send("begin")
        refuse(await side_of(session))
        pause = await pause_of(session)
    clock.advance(downtime)
    async with hub_api(context) as api:
        session = SessionApi(api, session.id)
        if downtime < 9000:
            await clock.until_awaited(pause["until"])
            assert (await session.state())["pause"] == pause
            clock.set(pause["until"])
        assert texts(await side_of(session, 2)) == ["begin"]


async def test_windows_are_shown_until_they_reset(api, agent, clock, context):
    async def shown():
        return [tuple(each.values()) for each in (await api.ok("GET", "limits"))["hosts"][0]["windows"]]

    soon, late = clock.now() + 60, clock.now() + 9000
    for name, used, resets_at in (("5 hours", 1, soon), ("7 days", 7, late), ("5 hours", 42, soon)):
        agent.link.emit(UsageWindows(windows=(UsageWindow(name=name, used_percent=used, resets_at=resets_at),)))
    assert await shown() == [("5 hours", 42, soon), ("7 days", 7, late)]
    clock.set(soon)
    assert await shown() == [("5 hours", None, None), ("7 days", 7, late)]
    (context.data.usage_limits / "fake.json").write_text("{")
    assert await shown() == []


async def test_a_plain_refusal_holds_up_no_other_session(api, session, agent, workspace, side_of, refuse, pause_of):
    refuse(agent, None, all_models=False)
    await pause_of(session)
    other = await api.session("fake", workspace)
    await other.send("work")
    assert texts(await side_of(other)) == ["work"]


async def test_the_hubs_message_is_not_one_to_undo_or_to_recall(
    api, session, agent, workspace, side_of, refuse, pause_of
):
    agent.link.emit(Message(id="m", role="assistant", text="Half of it."))
    refuse(agent)
    await pause_of(session)
    await api.ok("POST", f"sessions/{session.id}/resume")
    (await side_of(session, 2)).end()
    await until(lambda: session.of("turn.ended")[1:])
    assert recent_messages(api.hub.context.data, RecentQuery(cwd=str(workspace))).messages == ["begin"]
    await api.ok("POST", f"sessions/{session.id}/rewind", {})
    assert (await session.first("rewound"))["message"] == session.of("message")[0]["id"]


async def test_the_summary_does_not_call_a_turn_finished_that_was_given_up(api, session, agent, refuse, pause_of):
    refuse(agent)
    await pause_of(session)
    await session.ended()
    await session.stop()
    assert [each["outcome"] for each in (await api.ok("GET", "away"))["entries"]] == ["stopped"]
