"""A conversation that the hub holds can go on in the host's own terminal, and come back."""

import pytest

from bridge.scripted import script
from tests.support.own_terminal import hold_conversation
from tests.support.waiting import until

pytestmark = pytest.mark.one_host

RESUME = {"claude": "--resume", "codex": "resume", "opencode": "--session"}


@pytest.mark.release
async def test_a_turn_from_the_terminal_is_shown_and_the_model_has_it(host, start, machine, workspace):
    session = await start("read-only")
    await session.turn([{"say": "A heron."}])
    conversation = (await session.state())["conversation"]
    if host == "codex":  # its terminal refuses a thread that is loaded elsewhere
        await session.stop(release=True)
    if host.label == "opencode2":  # Its terminal has only the conversations that were handed back.
        await session.api.ok("POST", f"sessions/{session.id}/handback", {})
    typed = "Name a fish. " + script.prompt([{"say": "A pike."}])
    await hold_conversation(machine, host, workspace, typed, RESUME[host], conversation)

    for answer in ("A newt.", "A toad."):
        await session.turn([{"say": answer}])
        assert all(words in machine.last_request() for words in ("A heron.", "Name a fish.", "A pike."))
    stored = await session.stored()
    assert [(each["role"], each["text"]) for each in stored if each.get("imported")] == [
        ("user", typed),
        ("assistant", "A pike."),
    ]
    assert session.said() == ["A heron.", "A pike.", "A newt.", "A toad."]
    of_hand_back = ["info"] * (host.label == "opencode2")
    assert [each["level"] for each in session.of("notice") if "terminal" in each["text"]] == [*of_hand_back, "info"]


@pytest.mark.parametrize("host", ["claude"], indirect=True)
async def test_a_background_command_outlasts_the_loading_of_the_terminals_turns(host, start, machine, workspace):
    session = await start("workspace")
    await session.turn([{"tool": "Bash", "input": {"command": "touch up; sleep 600", "run_in_background": True}}])
    await until((workspace / "up").exists)
    await hold_conversation(machine, host, workspace, "Hello.", RESUME[host], (await session.state())["conversation"])
    await session.turn([])
    commands = session.api.hub.drive(session.id).commands
    assert await commands.any_running()
