"""The memory's tools and notes on each real host."""

import pytest

from bridge.scripted import script


def call(tool, **arguments):
    return {"mcp": ["bridge", tool, arguments]}


@pytest.mark.one_host
async def test_what_one_session_remembers_reaches_the_next_as_a_note(start, machine, workspace):
    writer = await start("workspace")
    await writer.turn([call("remember", text="Deploys go out on Tuesdays.")])
    [memory] = (await writer.api.ok("GET", f"memories?project={workspace}"))["memories"]
    assert [(each["rule"], each["decision"]) for each in writer.of("decision")] == [("memory-write", "allow")]

    reader = await start("read-only")
    machine.model.requests.clear()
    steps = [call("recall", query="release day"), call("forget", id=memory["id"])]
    await reader.turn(f"When do we deploy? {script.prompt(steps)}")
    assert [each["memories"] for each in reader.of("memory.recalled")] == [[memory]]
    assert machine.last_request().count("Deploys go out on Tuesdays.") == 2
    assert [each["ok"] for each in reader.of("tool.finished")] == [True, False]
