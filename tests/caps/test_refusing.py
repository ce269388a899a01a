from tests.support.api import SessionApi


async def test_open_and_later_cards_are_refused_in_the_whole_family_for_good(api, session, agent, side_of):
    worker = await session.dispatch("task", worktree=False)
    calls = [agent.call("touch a"), (await side_of(worker)).call("touch b")]
    await session.card(), await worker.card()
    assert (await api.ok("PATCH", f"sessions/{session.id}", {"refuse_cards": False}))["status"] == "waiting"

    await api.ok("PATCH", f"sessions/{session.id}", {"refuse_cards": True})
    later = await session.dispatch("task", worktree=False)
    fork = SessionApi(api, (await api.ok("POST", f"sessions/{session.id}/fork", {}))["id"])
    await fork.send("go")
    calls += [
        agent.call("touch c", "c2"),
        (await side_of(later)).call("touch d"),
        (await side_of(fork)).call("touch e"),
    ]
    for call in calls:
        assert "Nobody is there to answer" in (await call).reason
    assert (await agent.call("ls", "c3")).allowed
    assert (await api.ok("GET", "cards"))["cards"] == []

    for each in (session, worker, fork):
        status, _ = await api.request("PATCH", f"sessions/{each.id}", {"refuse_cards": False, "mode": "read-only"})
        assert (status, (await each.state())["mode"]) == (409, "ask")


async def test_a_plan_is_not_approved_by_nobody(api, workspace, side_of):
    session = await api.session("fake", workspace, "plan", refuse_cards=True)
    await session.send("think")
    reply = await (await side_of(session)).tool("plan_exit", plan="1. Do it")
    assert (reply.accepted, (await session.state())["mode"]) == (False, "plan")
