"""What those who watch get of a running command's output. The test plays the host."""

import asyncio
import contextlib
import json
import random

import pytest

from bridge.hub.journal import live_output
from bridge.hub.journal.live_output import MAX_PIECE
from bridge.model import calls, events
from tests.keys.project import TOKEN, make_project
from tests.support.api import TOKEN as API_TOKEN
from tests.support.api import api_at
from tests.support.waiting import until


@contextlib.asynccontextmanager
async def running(agent, context, command):
    """The command can wait for its input to end, which it does with the block."""
    verdict = await agent.link.gate(calls.Call("c", "shell", calls.Shell(command), {"command": command}))
    how = {"cwd": agent.spec.cwd, "env": context.env, "stdin": asyncio.subprocess.PIPE}
    argv = (*verdict.launch.filter, "sh", "-c", command)
    process = await asyncio.create_subprocess_exec(*argv, stdout=asyncio.subprocess.DEVNULL, **how)
    try:
        yield
    finally:
        process.stdin.close()
        await process.wait()


def live(session):
    return "".join(each["text"] for each in session.of("tool.output"))


async def test_a_read_streams_beyond_its_call_and_a_late_client_gets_the_tail(api, session, agent, context):
    async with running(agent, context, "echo early; cat"):
        await until(lambda: live(session) == "early\n")
        assert session.of("decision")[0]["effect"] == "read"
        agent.link.emit(events.ToolFinished(call="c", ok=True, output="Running in the background."))
        async with api_at(api.url, API_TOKEN) as late:
            [tail] = await until(lambda: [each for each in late.events if each["type"] == "tool.output"])
        assert (tail["call"], tail["offset"], tail["text"], tail["ended"]) == ("c", 0, "early\n", False)
    await until(lambda: session.of("tool.output")[-1]["ended"])
    assert list(api.hub.drive(session.id).transcript.outputs.tails()) == []


async def test_a_flood_reaches_the_stream_as_its_last_lines(session, agent, context):
    await session.set_mode("full")
    async with running(agent, context, "seq 1000000; cat"):
        await until(lambda: live(session).endswith("\n999999\n1000000\n"))
    pieces = session.of("tool.output")
    assert max(len(each["text"]) for each in pieces) == MAX_PIECE
    assert pieces[-1]["offset"] + len(pieces[-1]["text"]) == 6_888_896


@pytest.fixture
async def output(api, session, agent, workspace, monkeypatch):
    """It is given values unmasked, as it is after a key file was released to the model."""
    monkeypatch.setattr(live_output, "_PAUSE_SECONDS", 0)
    make_project(workspace)
    await agent.link.mask("")
    return api.hub.drive(session.id).transcript.outputs.open("c", None)


async def write(output, *pieces):
    for piece in pieces:
        output.write(piece)
        await asyncio.sleep(0.001)


async def all_that_streamed(session, output):
    output.close()
    await until(lambda: any(each["ended"] for each in session.of("tool.output")))
    return live(session)


async def test_however_it_is_split_the_text_is_plain_and_masked(session, output):
    hidden_twice = f"{TOKEN[:5]}\x1b]0;title\x07{TOKEN[5:10]}\b{TOKEN[10:]}"
    data = f"\x1b[1;32mé 世界\x1b[0m\r\n10%\r20% {hidden_twice}\n{TOKEN}".encode() + b" \xff\n"
    chance = random.Random(1)
    for _ in range(8):
        cuts = sorted(chance.sample(range(len(data)), 20))
        await write(output, *(data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)))
    await write(output, TOKEN[:3].encode())
    text = await all_that_streamed(session, output)
    marker = text[text.index("[") : text.index("]") + 1]
    assert marker.startswith("[hidden key: API_TOKEN")
    assert text == f"é 世界\r\n10%\r20% {marker}\n{marker} \ufffd\n" * 8 + TOKEN[:3]


async def test_no_cut_of_a_flood_shows_a_part_of_a_value(session, output):
    # Colour codes shrink the text so much that the cut itself would be in view.
    line = f"{TOKEN} ".encode() + b"\x1b[0m" * 100
    await write(output, *(line * 200 + b"." * shift for shift in range(0, len(line), 5)))
    words = set((await all_that_streamed(session, output)).replace(".", " ").split())
    assert {word for word in words if word in TOKEN} == set()
    assert "API_TOKEN" in words


async def test_a_command_that_ends_at_once_sends_only_its_result(api, session, agent):
    output = api.hub.drive(session.id).transcript.outputs.open("c", None)
    output.write(b"quick")
    output.close()
    await asyncio.sleep(0.15)
    assert "quick" not in json.dumps(api.events)
