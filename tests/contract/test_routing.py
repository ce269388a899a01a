"""A routed session on each host, with the next as its worker."""

import pytest

from bridge.scripted import script
from tests.support.hosts import HOST_NAMES


def route(task_class, **arguments):
    return {"mcp": ["bridge", "route", {"class": task_class, "summary": "Write a file", **arguments}]}


@pytest.mark.release
async def test_nothing_is_done_before_a_route(start, host, machine, workspace):
    session = await start("full")
    await session.api.ok("PATCH", f"sessions/{session.id}", {"routed": True})
    early = [{"shell": "touch early"}, {"subagent": [{"shell": "touch deputy"}]}, {"todos": [["Route", "pending"]]}]
    await session.turn([*early, route("code", direct=True), {"shell": "touch late"}])
    *refused, todos, routed, late = session.of("decision")
    assert {each["rule"] for each in refused} == {"unrouted"}
    assert [each["decision"] for each in (todos, routed, late)] == ["allow"] * 3
    assert machine.model_saw("This session is routed.")
    assert machine.model_saw("this turn has no route yet")

    await session.send([{"shell": f"touch again{number}"} for number in range(12)])
    assert (await session.ended())["cause"].startswith("8 calls were refused")
    assert sorted(path.name for path in workspace.iterdir()) == ["late"]

    other = HOST_NAMES[(HOST_NAMES.index(host) + 1) % len(HOST_NAMES)]
    await session.turn([route("design", host=other, task=script.prompt([{"say": "Designed."}]))])
    worker = await session.worker()
    assert ((await worker.result())["summary"], (await worker.state())["host"]) == ("Designed.", other)
