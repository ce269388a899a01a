"""A conversation that began in a host's own terminal goes on in the hub, behind the gate."""

from bridge.scripted import script
from tests.support.own_terminal import hold_conversation

ASK = {"question": "Which database?", "choices": ["sqlite", "postgres"]}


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
        for words in ("Name a bird.", "A heron.", "Which database? duckdb"):
            assert words in machine.last_request()
        assert [each["rule"] for each in session.of("decision") if each["decision"] == "deny"] == ["write"] * 2
        assert list(workspace.glob("*.txt")) == []

        await session.set_mode("full")
        await session.turn(writes)
        assert sorted(path.read_text() for path in workspace.glob("*.txt")) == ["one\n", "two\n"]
        assert (await session.state())["conversation"] == past["id"]
    finally:
        await session.stop(drop_queue=True, release=True)
