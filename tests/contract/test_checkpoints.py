"""Each host's own tools, commands and MCP tools are behind a checkpoint."""

import pytest


@pytest.mark.one_host
async def test_a_turn_ends_with_all_that_it_changed(start, workspace):
    (notes := workspace / "notes.txt").write_text("one\ntwo\n")
    (workspace / "drafts").mkdir()
    (workspace / "drafts" / "only copy").write_text("mine\n")
    session = await start("workspace")
    steps = [
        {"read": str(notes)},
        {"edit": str(notes), "old": "two", "new": "three"},
        {"write": str(workspace / "new.txt"), "text": "a\nb\n"},
        {"mcp": ["files", "write_file", {"path": str(workspace / "by-mcp.txt"), "content": "x\n"}]},
        {"shell": "rm -r drafts"},
    ]
    await session.turn(steps, unattended=True)
    [changes], [checkpoint] = session.of("turn.changes"), session.of("checkpoint")
    assert [(each["path"], each["status"], each["added"], each["removed"]) for each in changes["files"]] == [
        ("by-mcp.txt", "added", 1, 0),
        ("drafts/only copy", "deleted", 0, 1),
        ("new.txt", "added", 2, 0),
        ("notes.txt", "modified", 1, 1),
    ]
    assert session.of("tool.finished")[0]["seq"] < checkpoint["seq"]
    assert len(session.of("files.changed")) == 4


@pytest.mark.one_host
async def test_with_no_sandbox_what_the_person_saves_between_commands_stays_theirs(start, workspace):
    session = await start("full")
    waits = {"shell": "until [ -e theirs ]; do sleep 0.02; done"}
    await session.send([{"shell": "python3 -c pass; touch first"}, waits, {"shell": "python3 -c pass; touch second"}])
    await session.first("files.changed")
    (workspace / "theirs").touch()
    await session.completed()
    assert [file["path"] for file in session.of("turn.changes")[0]["files"]] == ["first", "second"]
