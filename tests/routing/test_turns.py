"""What passes before a route, and how long a route lasts."""

import asyncio

from bridge.model.calls import Conversation, Fetch, HubTool, Mcp, Read, Shell, Unknown
from bridge.model.errors import Problem
from bridge.model.usage_limits import LimitHit
from bridge.policy.routing import needs_route
from tests.support.waiting import until

DIRECT = {"class": "code", "summary": "Fix it", "direct": True}


def test_only_memory_worker_question_and_todo_tools_need_no_route():
    free = [HubTool(name) for name in ("route", "recall", "remember", "forget", "ask_user", "dispatch", "worker_wait")]
    free += [Conversation(what) for what in ("question", "todos", "todo list", "tool search")]
    held = [Shell("ls"), Read(("a",)), Fetch("https://a.example"), Mcp("s", "route"), Unknown("?")]
    held += [Conversation("subagent"), Conversation("skill"), HubTool("browser"), HubTool("plan_exit")]
    assert [each for each in free + held if needs_route(each)] == held


async def test_each_turn_begins_unrouted_even_in_full_mode(begin, side_of):
    session, side = await begin()
    assert "This session is routed" in side.prompts[0].note
    refused = await side.call("ls")
    assert (refused.allowed, "Call the route tool" in refused.reason) == (False, True)
    assert not (await side.link.call_tool("route", DIRECT, "r", "agent-1")).accepted
    assert not (await side.tool("route", **DIRECT | {"class": "nonsense"})).accepted
    assert not (await side.call("ls", id="c2")).allowed
    assert (await side.tool("route", **DIRECT)).accepted
    assert (await side.call(Conversation("subagent"), id="spawn")).allowed
    await session.send("And the other.", steer=True)
    await session.first("message.steered")
    assert (await side.call("ls", id="c3")).allowed
    side.end()
    await session.completed()

    await session.send("Next.")
    await side_of(session, 2)
    calls = [side.call("ls", id=f"n{agent}", agent=agent) for agent in (None, "spawn", "unknown")]
    assert [each.allowed for each in await asyncio.gather(*calls)] == [False, True, False]
    assert (await session.state())["routing"] == {"open": False, "handed_over": False, "refusals": 2, "asked": False}


async def test_the_eighth_refusal_ends_the_turn(begin, side_of):
    session, side = await begin()
    for number in range(7):
        await side.call("ls", id=f"c{number}")
    assert (await side.call(Conversation("todos"), id="todo")).allowed
    await side.call("ls", id="last")
    ended = await session.ended()
    assert (ended["status"], ended["cause"][:20]) == ("stopped", "8 calls were refused")
    await session.send("Again.")
    side = await side_of(session, 2)
    assert (await side.tool("route", **DIRECT)).accepted
    assert (await side.call("ls", id="again")).allowed


async def test_a_route_outlasts_a_pause_and_a_move_stays_routed(begin, side_of, api):
    session, side = await begin()
    await side.tool("route", **DIRECT)
    side.end("failed", error="Limit", problem=Problem.RATE_LIMITED, limit=LimitHit(resets_at=4e9))
    await until(lambda: session.of("turn.ended"))
    await api.ok("POST", f"sessions/{session.id}/resume")
    side = await side_of(session, 2)
    assert (await side.call("ls")).allowed
    side.end()
    await until(lambda: len(session.of("turn.ended")) == 2)
    assert (await api.ok("POST", f"sessions/{session.id}/move", {"host": "second"}))["routed"]


async def test_what_the_person_names_needs_no_route_and_routing_can_be_turned_off(begin, api, workspace, side_of):
    (workspace / "a.txt").write_text("the contents\n")
    session = await api.session("fake", workspace, "full", routed=True)
    await session.send("Explain @a.txt")
    side = await side_of(session)
    assert "the contents" in side.prompts[0].text
    await api.ok("PATCH", f"sessions/{session.id}", {"routed": False})
    assert (await side.call("ls")).allowed
    assert "not routed" in (await side.tool("route", **DIRECT)).text


async def test_work_that_went_to_a_worker_is_not_done_again_and_no_key_is_in_its_route(begin, workspace, context):
    (workspace / ".env").write_text("TOKEN=plum-orchard-lantern\n")
    session, side = await begin()
    summary = f"{'x' * 66} plum-orchard-lantern"
    assert (await side.tool("route", **{"class": "explore", "summary": summary, "host": "second"})).accepted
    assert (await side.call("ls")).allowed
    for number, action in enumerate(("touch a", Conversation("subagent"))):
        assert "routed to a worker" in (await side.call(action, id=f"w{number}")).reason
    await side.tool("route", **DIRECT)
    assert (await side.call("touch a", id="own")).allowed
    worker = await session.worker()
    assert "plum" not in str([await worker.state(), await worker.first("message"), await session.first("route.chosen")])


async def test_a_host_at_its_limit_gets_no_route(begin, api, workspace, side_of):
    other = await api.session("second", workspace)
    await other.send("Use it up.")
    limit = LimitHit(resets_at=4e9, all_models=True)
    (await side_of(other)).end("failed", error="Limit", problem=Problem.RATE_LIMITED, limit=limit)
    await until(lambda: other.of("paused"))
    session, side = await begin()
    refused = await side.tool("route", **{"class": "explore", "summary": "Look", "host": "second"})
    assert refused.text == "Second is at its usage limit. Ready hosts: fake."
    assert (session.of("dispatched"), (await side.call("ls")).allowed) == ([], False)
