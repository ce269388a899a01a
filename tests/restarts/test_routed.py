"""A routed turn that the hub's end cuts off."""

from tests.support.waiting import until

ROUTE = {"class": "explore", "summary": "Look around"}


async def test_a_cut_card_leaves_no_route_and_a_chosen_one_is_kept(hubs, workspace, side_of):
    session = hubs.follow(await hubs.api.session("fake", workspace, "full", routed=True))

    async def cut(prompts):
        await hubs.cut("crash")
        await session.api.ok("POST", f"sessions/{session.id}/continue")
        return await side_of(session, prompts)

    await session.send("Please do it.")
    (await side_of(session)).tool("route", **ROUTE, confidence=0.1)
    await until(hubs.api.hub.cards)
    side = await cut(2)
    assert (hubs.api.hub.cards(), hubs.state(session).awaited, (await side.call("ls")).allowed) == ([], (), False)

    routing = side.tool("route", **ROUTE, confidence=1)
    [card] = await until(hubs.api.hub.cards)
    await session.answer({"id": card.id})
    assert (await routing).accepted
    side = await cut(3)
    assert "Do not route it a second time" in side.prompts[-1].note
    assert [(await side.call(each, id=each)).allowed for each in ("ls", "touch a")] == [True, False]
    assert len(hubs.state(session).awaited) == 1
