"""A routed session and its settings, from a terminal."""

import json

import pytest

from bridge.scripted import script
from tests.support.cli import bridge


def routed(workspace, *steps, **route):
    call = {"mcp": ["bridge", "route", {"class": "general", "summary": "Touch a file", **route}]}
    text = script.prompt([{"shell": "touch early"}, call, *steps])
    return "run", "--host", "claude", "--routed", "--mode", "full", "--cwd", str(workspace), "--strict", text


@pytest.mark.release
@pytest.mark.hosts
async def test_a_route_is_changed_and_pinned_on_its_card(machine, screen, workspace):
    terminal = screen(*routed(workspace, {"shell": "touch late"}, host="codex", confidence=0.2))
    await terminal.shows("route general to codex in workspace mode")
    terminal.type("y direct pin")
    await terminal.shows("Routed general to the session itself, as you chose.")
    assert await terminal.exit_code() == 0
    assert [path.name for path in workspace.iterdir()] == ["late"]
    assert "general  the session itself" in (await bridge(machine.env, "routing", "list")).out

    await bridge(machine.env, "routing", "pin", "general", "--host", "codex", "--effort", "low")
    result = await bridge(machine.env, *routed(workspace, direct=True))
    assert (result.code, "Routed general to codex, low effort, as pinned." in result.err) == (0, True), result

    await bridge(machine.env, "routing", "unpin", "general")
    await bridge(machine.env, "routing", "ask", "always")
    assert json.loads((await bridge(machine.env, "routing", "list", "--json")).out) == {"ask": "always", "pins": {}}
    assert (await bridge(machine.env, *routed(workspace, direct=True))).code == 3
