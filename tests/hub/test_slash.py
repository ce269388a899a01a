import pytest


@pytest.mark.parametrize(
    ("typed", "mode", "sent"),
    [
        (["/plan"], "plan", []),
        (["  /PLAN the cache\nin detail"], "plan", ["the cache\nin detail"]),
        (["/mode Full"], "full", []),
        (["/mode read-only what is this?"], "read-only", ["what is this?"]),
        (["/mode"], "ask", []),
        (["/mode workspace", "/plan", "/build"], "workspace", []),
        (["/plan", "/build now"], "ask", ["now"]),
        (["/tmp is full"], "ask", ["/tmp is full"]),
        (["/usr/bin is big"], "ask", ["/usr/bin is big"]),
        (["say /mode full"], "ask", ["say /mode full"]),
    ],
)
async def test_slash_commands(session, typed, mode, sent):
    for text in typed:
        await session.send(text)
    assert (await session.state())["mode"] == mode
    assert [event["text"] for event in await session.stored() if event["type"] == "message"] == sent


async def test_an_unknown_mode_lists_the_modes(session):
    status, body = await session.api.request("POST", f"sessions/{session.id}/messages", {"text": "/mode yolo"})
    assert (status, "read-only, plan, ask, workspace, auto, full" in body["error"]["message"]) == (400, True)


async def test_build_approves_the_plan_that_is_waiting(session, agent):
    await session.send("/plan")
    reply = agent.tool("plan_exit", plan="1. Do it")
    await session.card()
    await session.send("/build and be quick")
    assert (await reply).accepted
    assert "and be quick" in reply.result().text
    assert (await session.state())["mode"] == "ask"


async def test_build_does_not_lift_read_only(session):
    await session.set_mode("read-only")
    assert (await session.api.request("POST", f"sessions/{session.id}/messages", {"text": "/build"}))[0] == 409
    assert (await session.state())["mode"] == "read-only"
