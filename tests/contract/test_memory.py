"""The memory's tools and notes on each real host."""

import pytest

from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.waiting import until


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


@pytest.mark.release
async def test_a_fork_has_its_notes_already_and_a_moved_session_gets_them_again(start, host, workspace):
    session = await start("ask")
    api = session.api
    await api.ok("POST", "memories", {"text": "Deploys go out on Tuesdays.", "project": str(workspace)})
    await session.turn("When do we deploy?")
    fork = SessionApi(api, (await api.ok("POST", f"sessions/{session.id}/fork", {}))["id"])
    other = {"host": "claude" if host != "claude" else "codex"}
    moved = SessionApi(api, (await api.ok("POST", f"sessions/{session.id}/move", other))["id"])
    for each, is_given in ((fork, False), (moved, True)):
        await each.send("And deploy now?")
        await until(lambda each=each: each.of("turn.ended"))
        asked = [event["id"] for event in each.of("message") if event["text"] == "And deploy now?"]
        assert any(event["message"] in asked for event in each.of("memory.recalled")) == is_given
        await each.stop(release=True)
