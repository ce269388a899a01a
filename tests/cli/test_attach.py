import pytest

from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


async def test_a_conversation_in_the_terminal_from_plan_to_edit(screen, workspace):
    terminal = screen("new", "--host", "claude", "--cwd", workspace)
    await terminal.shows("[ASK]")
    terminal.type("/plan")
    await terminal.shows("[PLAN]")
    steps = [
        {"mcp": ["bridge", "ask_user", {"question": "Which name?", "choices": ["alpha", "beta"]}]},
        {"mcp": ["bridge", "plan_exit", {"plan": "1. Write it"}]},
        {"write": str(workspace / "a"), "text": "new line\n"},
        {"say": "All finished."},
    ]
    terminal.type(script.prompt(steps))
    await terminal.shows("2. beta")
    terminal.type("2")
    await terminal.shows("Which name? beta")
    await terminal.shows("y: go on in ask mode")
    terminal.type("y")
    await terminal.shows("+new line")
    terminal.type("y")
    await terminal.shows("All finished.")
    terminal.child.sendeof()
    assert await terminal.exit_code() == 0
    assert (workspace / "a").read_text() == "new line\n"


@pytest.mark.release
async def test_send_attach_and_stop_work_on_a_session_of_the_hub(machine, screen, workspace):
    async with served(machine.env) as api:
        session = await api.session("codex", workspace)
        sent = await bridge(machine.env, "send", session.id[:5], script.prompt([{"shell": "touch a"}]))
        assert sent.out == "Sent.\n"
        await session.card()
        assert (await bridge(machine.env, "send", session.id, "and", "then")).out == "Queued for the next turn.\n"
        assert "waiting +1" in (await bridge(machine.env, "ls")).out

        terminal = screen("attach")
        await terminal.shows("$ touch a")
        terminal.child.send("no, use mk")
        await terminal.shows("use mk")
        assert (await bridge(machine.env, "stop", "--drop-queue", session.id)).out == "Stopped.\n"
        await terminal.shows("The card closed: the turn was stopped.")
        await terminal.shows("Your text is kept as a message.")
        await terminal.shows("no, use mk")
        terminal.child.sendcontrol("u")

        terminal.type(script.prompt([{"stream": 100_000, "gap_ms": 20}]))
        await until(lambda: session.of("text.delta"))
        terminal.child.sendintr()
        assert [(await session.ended())["status"] for _ in range(2)] == ["stopped", "stopped"]
        assert "Mode: full." in (await bridge(machine.env, "send", session.id, "/mode full")).out
        await terminal.shows("Mode: full")
    await terminal.shows("The hub has stopped.")
    assert await terminal.exit_code() == 1
