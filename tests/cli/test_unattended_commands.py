"""What a script and a terminal tell the hub and their caller, against a hub whose host the test plays."""

import asyncio
import contextlib

import click
import pytest

from bridge.cli.commands.caps import SECONDS
from bridge.server.address import Address, announce, sole_server
from tests.support.api import TOKEN
from tests.support.cli import Screen, bridge
from tests.support.waiting import until


@pytest.fixture
def env(api, context):
    with sole_server(context.data):
        announce(context.data, Address(api.url, TOKEN))
        yield context.env | {"BRIDGE_HOME": str(context.data.root)}


async def test_a_failed_turn_outranks_a_refusal(env, fake, workspace):
    running = asyncio.create_task(bridge(env, "run", "--host=fake", "--strict", "go", cwd=str(workspace)))
    agent = await fake.prompted()
    assert not (await agent.call("touch no")).allowed
    agent.end("failed", error="The model fell over.")
    done = await running
    assert (done.code, "1 call was refused" in done.err) == (1, True)


async def test_keys_in_an_attached_terminal_count_as_being_here(env, api, session):
    with contextlib.closing(Screen(env, "attach", session.id)) as screen:
        await screen.shows("[ASK]")
        assert api.hub.away.attendance.looking_until() is None
        screen.child.send("h")
        await until(api.hub.away.attendance.looking_until)


def test_a_duration_can_have_several_parts():
    assert [SECONDS(each) for each in ("1h30m", "2 hours 5 min")] == [5400, 7500]
    with pytest.raises(click.BadParameter):
        SECONDS("1h30")
