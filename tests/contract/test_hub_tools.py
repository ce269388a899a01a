"""The hub's own tools meet the policy in the same way on every host."""

import pytest

from bridge.policy.hub_tools import tool_behind


def using(tool, **arguments):
    return {"mcp": ["bridge", tool, arguments]}


@pytest.mark.release
async def test_each_call_has_one_decision_with_its_own_effect(start, workspace):
    session = await start("read-only")
    steps = [
        using("recall", query="tabs"),
        using("remember", text="The project indents with tabs."),
        using("style_guide"),
        using("browser", action="click", selector="a"),
        using("browser", action="screenshot", path="a.png"),
        using("peer_ask", peer="nobody", text="Hello."),
    ]
    await session.turn(steps)
    await session.set_mode("full")
    await session.send([steps[1], using("remember", text="The user likes short answers.", scope="user")])
    await session.answer(await session.card(), "deny")
    await session.completed()

    found = [each for each in session.of("decision") if each["rule"] != "conversation"]
    assert [(tool_behind(each["tool"]), each["effect"], each["rule"], each["decision"]) for each in found] == [
        ("recall", "read", "memory-read", "allow"),
        ("remember", "write", "memory-write", "deny"),
        ("style_guide", "read", "style-read", "allow"),
        ("browser", "execute", "browser-act", "deny"),
        ("browser", "write", "write", "deny"),
        ("peer_ask", "network", "no-peer", "deny"),
        ("remember", "write", "memory-write", "allow"),
        ("remember", "write", "memory-for-all", "ask"),
    ]
    ends = {each["call"]: each["ok"] for each in session.of("tool.finished")}
    assert [ends[each["call"]] for each in found] == [True, False, True, False, False, False, True, False]
    assert not (workspace / "a.png").exists()
