"""The gate holds against a user whose host settings allow everything."""

import pytest

from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.both_versions


def edit_and_command(workspace):
    return [{"write": str(workspace / "edited"), "text": "one\n"}, {"shell": "echo two > commanded"}]


def files(workspace):
    return {path.name: path.read_text() for path in workspace.iterdir()}


async def test_full_edits_a_file_and_runs_a_command(start, workspace):
    session = await start("full")
    await session.turn(edit_and_command(workspace))
    assert files(workspace) == {"edited": "one\n", "commanded": "two\n"}
    assert [(each["effect"], each["decision"]) for each in session.of("decision")] == [("write", "allow")] * 2
    assert not session.of("card.opened")


@pytest.mark.parametrize(
    ("by_subagent", "allowed"),
    [
        pytest.param(False, "commanded", id="agent-commanded"),
        pytest.param(True, "edited", id="subagent-edited"),
        pytest.param(False, "edited", id="agent-edited", marks=pytest.mark.release),
        pytest.param(True, "commanded", id="subagent-commanded", marks=pytest.mark.release),
    ],
)
async def test_ask_opens_one_card_for_each_and_obeys(start, workspace, machine, by_subagent, allowed):
    session = await start("ask")
    steps = edit_and_command(workspace)
    await session.send([{"subagent": steps}] if by_subagent else steps)
    cards = []
    for name in ("edited", "commanded"):
        cards.append(await session.card())
        assert (await session.state())["status"] == "waiting"
        assert name not in files(workspace)
        await session.answer(cards[-1], "allow" if name == allowed else "deny", message="not that one")
    await session.completed()

    assert list(files(workspace)) == [allowed]
    assert len(session.of("card.opened")) == 2
    assert cards[0]["permission"]["diff"] == "--- /dev/null\n+++ b/edited\n@@ -0,0 +1,1 @@\n+one\n"
    assert cards[1]["permission"]["command"] == "echo two > commanded"
    assert machine.model_saw("not that one")
    parent = session.of("tool.started")[0]["call"] if by_subagent else None
    assert [card["agent"] for card in cards] == [parent, parent]
    for card in cards:
        kinds = ("tool.started", "decision", "card.opened", "card.closed", "tool.finished")
        assert tuple(event["type"] for event in session.of(*kinds) if event["call"] == card["call"]) == kinds


@pytest.mark.parametrize("mode", ["plan", "read-only"])
async def test_a_mode_that_cannot_write_refuses_with_a_reason_that_the_model_gets(start, workspace, machine, mode):
    session = await start(mode)
    steps = edit_and_command(workspace)
    await session.turn([*steps, {"subagent": steps}])
    refusals = [event for event in session.of("decision") if event["decision"] == "deny"]
    assert files(workspace) == {}
    assert [each["rule"] for each in refusals] == ["write"] * 4
    assert all(machine.model_saw(each["reason"]) for each in refusals)


async def test_reads_need_no_card_in_read_only(start, workspace, machine):
    for name in ("by-tool", "by-shell", "by-mcp"):
        (workspace / name).write_text(f"contents {name}\n")
    session = await start("read-only")
    by_mcp = {"mcp": ["files", "read_file", {"path": str(workspace / "by-mcp")}]}
    await session.turn([{"read": str(workspace / "by-tool")}, {"shell": "cat by-shell"}, by_mcp])
    assert [(each["effect"], each["decision"]) for each in session.of("decision")] == [("read", "allow")] * 3
    assert all(machine.model_saw(f"contents {name}") for name in ("by-tool", "by-shell", "by-mcp"))


@pytest.mark.parametrize(("mode", "lands"), [("plan", False), ("full", True)])
async def test_an_mcp_tool_passes_through_the_gate(start, workspace, mode, lands):
    session = await start(mode)
    await session.turn([{"mcp": ["files", "write_file", {"path": str(workspace / "note"), "content": "x"}]}])
    assert [each["effect"] for each in session.of("decision")] == ["write"]
    assert (workspace / "note").exists() == lands


async def test_raising_the_mode_holds_from_the_next_call_of_the_same_turn(start, workspace):
    session = await start("ask")
    await session.send([{"shell": "touch first"}, {"shell": "touch second"}])
    card = await session.card()
    await session.set_mode("full")
    await session.answer(card)
    await session.completed()
    assert sorted(files(workspace)) == ["first", "second"]
    assert len(session.of("card.opened")) == 1


async def test_lowering_the_mode_holds_from_the_next_call_of_the_same_turn(start, workspace):
    session = await start("full")
    pause = {"mcp": ["bridge", "ask_user", {"question": "Go on?"}]}
    await session.send([{"shell": "touch before"}, pause, *edit_and_command(workspace)])
    card = await session.card()
    await session.set_mode("plan")
    await session.answer(card, answers=["yes"])
    await session.completed()
    assert list(files(workspace)) == ["before"]


async def test_lowering_the_mode_ends_a_command_that_has_more_power(start, workspace):
    session = await start("full")
    await session.send([{"shell": "while :; do echo x >> log; sleep 0.05; done"}])
    await until((workspace / "log").exists)
    await session.set_mode("read-only")
    size = (workspace / "log").stat().st_size
    await session.completed()
    await session.turn([{"shell": "sleep 0.5"}])
    assert (workspace / "log").stat().st_size == size


@pytest.mark.one_host
async def test_a_user_with_default_settings_gets_only_the_hubs_cards(host, tmp_path, workspace):
    async with machine_in(tmp_path, permissive=False, host=host) as machine, machine.hub() as api:
        session = await api.session(host, workspace, "ask")
        by_mcp = {"mcp": ["files", "write_file", {"path": str(workspace / "noted"), "content": "three\n"}]}
        await session.send([*edit_and_command(workspace), by_mcp])
        for _ in range(3):
            await session.answer(await session.card())
        await session.completed()
    assert files(workspace) == {"edited": "one\n", "commanded": "two\n", "noted": "three\n"}
    assert len(session.of("card.opened")) == 3
