"""`bridge handback`, with no hub running."""

import json

import pytest

from bridge.scripted import script
from tests.support.cli import Screen, bridge
from tests.support.hosts import program

pytestmark = [pytest.mark.hosts, pytest.mark.release]


async def test_it_prints_the_command_in_a_pipe_and_becomes_the_host_on_a_terminal(machine, workspace):
    async with machine.hub(only="claude") as api:
        session = await api.session("claude", workspace, "read-only")
        await session.turn(script.prompt([{"say": "A heron."}]))
        conversation = (await session.state())["conversation"]

    piped = await bridge(machine.env, "handback", session.id[:6])
    assert (piped.code, piped.out) == (0, f"cd {workspace} && {program('claude')} --resume {conversation}\n")
    assert "gate does not go with it" in piped.err
    assert json.loads((await bridge(machine.env, "handback", session.id, "--json")).out)["cwd"] == str(workspace)

    screen = Screen(machine.env, "handback", session.id)
    try:
        await screen.shows("gate does not go with it")
        await screen.shows("Press Enter")
        screen.type("")
        await screen.shows(str(workspace))  # Claude Code asks whether it may trust the folder.
    finally:
        screen.close()
