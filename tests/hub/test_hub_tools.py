"""A hub tool's call passes the gate once, and runs only as it was judged."""

from bridge.model.calls import HubTool


async def test_a_call_runs_only_as_it_was_judged(api, session, agent):
    def rules():
        return [each.rule for each in api.hub.replay(session.id, ("decision",))]

    async def passed(arguments):
        return await agent.call(HubTool("remember"), "t1", input=arguments)

    assert (await passed({"text": "Tabs."})).allowed
    assert (await agent.tool("remember", text="Tabs.")).accepted
    assert rules() == ["memory-write"]

    assert (await passed({"text": "Spaces."})).allowed
    changed = agent.tool("remember", text="Spaces.", scope="user")
    card = await session.card()
    assert (card["permission"]["rule"], card["permission"]["always"]) == ("memory-for-all", [])
    await session.answer(card, "deny")
    assert not (await changed).accepted

    unfit = await passed({"text": "Spaces.", "scope": "everywhere"})
    assert (unfit.allowed, "`scope`" in unfit.reason) == (False, True)

    assert (await passed({"text": "Spaces."})).allowed
    await session.set_mode("read-only")
    assert "Refused in read-only mode" in (await agent.tool("remember", text="Spaces.")).text
    assert "Spaces" not in (await agent.tool("recall", query="tabs spaces")).text
