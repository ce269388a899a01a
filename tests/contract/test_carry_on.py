"""A conversation that began in a host's own terminal goes on in the hub, behind the gate."""

import asyncio
import re

import pytest

from bridge.scripted import script
from bridge_adapters.codex.app_server import AppServer
from tests.support.hosts import program
from tests.support.own_terminal import hold_conversation

pytestmark = pytest.mark.one_host

ASK = {"question": "Which database?", "choices": ["sqlite", "postgres"]}
INSTRUCTIONS = "You are running inside bridge"


@pytest.mark.release
async def test_a_conversation_from_the_terminal_is_listed_and_goes_on(host, shared_machine, machine, workspace):
    api = shared_machine[1]
    for name in ("AGENTS.md", "CLAUDE.md"):
        (workspace / name).write_text("Context that nobody typed.\n")
    typed = "Name a bird. " + script.prompt([{"subagent": [{"say": "A wren."}]}, {"say": "A heron."}])
    await hold_conversation(machine, host, workspace, typed)

    async def listed():
        found = (await api.ok("GET", "conversations"))["conversations"]
        return [each for each in found if each["cwd"] == str(workspace)]

    [past] = await listed()
    assert past["host"] == host
    assert past["title"].startswith("Scripted session" if host == "opencode" else "Name a bird.")
    session = await api.session(host, workspace, "read-only", conversation=past["id"])
    try:
        imported = [(each["role"], each["text"]) for each in await session.stored() if each.get("imported")]
        assert imported == [("user", typed), ("assistant", "A heron.")]
        assert await listed() == []

        machine.model.requests.clear()
        writes = [{"write": str(workspace / "edited.txt"), "text": "one\n"}, {"shell": "echo two > commanded.txt"}]
        await session.send([{"mcp": ["bridge", "ask_user", ASK]}, *writes])
        await session.answer(await session.card(), answers=["duckdb"])
        await session.completed()
        for words in ("Name a bird.", "A heron.", "Which database? duckdb", INSTRUCTIONS):
            assert words in machine.last_request()
        assert [each["rule"] for each in session.of("decision") if each["decision"] == "deny"] == ["write"] * 2
        assert list(workspace.glob("*.txt")) == []

        told = machine.last_request().count(INSTRUCTIONS)
        await session.set_mode("full")
        await session.turn(writes)
        assert sorted(path.read_text() for path in workspace.glob("*.txt")) == ["one\n", "two\n"]
        assert machine.last_request().count(INSTRUCTIONS) == told
        assert (await session.state())["conversation"] == past["id"]
    finally:
        await session.stop(drop_queue=True, release=True)


@pytest.mark.parametrize("host", ["codex"], indirect=True)
@pytest.mark.release
async def test_a_codex_thread_that_is_open_elsewhere_and_in_its_own_plan_mode(host, shared_machine, machine, workspace):
    def own_mode():
        return re.findall(r"<collaboration_mode>[^<]*?(Plan|Default)", machine.last_request())[-1]

    terminal = await AppServer.start(program(host), machine.env, workspace)
    try:
        started = await terminal.request("thread/start", {"cwd": str(workspace), "sandbox": "read-only"})
        thread, words = started["thread"]["id"], [{"type": "text", "text": script.prompt([{"say": "A heron."}])}]
        plan = {"mode": "plan", "settings": {"model": started["model"]}}
        await terminal.request("turn/start", {"threadId": thread, "input": words, "collaborationMode": plan})
        async with asyncio.timeout(60):
            while not any("task_complete" in each.read_text() for each in machine.home.rglob(f"*{thread}.jsonl")):
                await asyncio.sleep(0.1)
        assert own_mode() == "Plan"

        session = await shared_machine[1].session(host, workspace, "full", conversation=thread)
        await session.send("go on")
        assert "open in another Codex. Close it" in (await session.ended())["error"]
    finally:
        await terminal.close()
    try:
        await session.turn([{"say": "A wren."}])
        assert (await session.state())["conversation"] == thread
        assert own_mode() == "Default"
        assert all(words in machine.last_request() for words in ("A heron.", INSTRUCTIONS))
    finally:
        await session.stop(release=True)
