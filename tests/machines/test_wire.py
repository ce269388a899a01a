"""A link's parts: its frames, finding bridge over there, and what a reply may hold."""

import asyncio
import contextlib
import json
import socket
import subprocess

import pytest

from bridge.machines.far_end import serve_link
from bridge.machines.near_end import NearEnd
from bridge.machines.replies import read_event, read_reply
from bridge.machines.ssh import command_line
from bridge.machines.wire import LEASE_SECONDS, Multiplexer, Signal
from bridge.model.cards import Card
from bridge.model.machines import BadReply, NewMachine

REQUEST = b"POST /api/cards/1 HTTP/1.1\r\nHost: localhost\r\n\r\n"
CARD = {"id": "ab-1", "session": "ab", "kind": "permission", "call": "call/1", "opened_at": 0}


async def wires():
    return [Multiplexer(*await asyncio.open_connection(sock=each)) for each in socket.socketpair()]


@contextlib.asynccontextmanager
async def linked(clocks):
    """Gives the near end, and a function that sends a request and returns what the far hub got of it."""
    near, far = await wires()
    end, dialled, loop = NearEnd(near), [], asyncio.get_running_loop()

    def dial():
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        loop.call_soon_threadsafe(dialled[-1].set_result, ours)
        return theirs, "secret"

    async def arrives():
        dialled.append(loop.create_future())
        with end.connect() as client:
            client.sendall(REQUEST)
            with await dialled[-1] as hub:
                return await loop.sock_recv(hub, 1000)

    running = asyncio.gather(end.run(), serve_link(far, dial, lambda: clocks))
    yield end, arrives
    await near.close()
    await running


@pytest.mark.parametrize("clock", [0, 1])
async def test_a_request_that_a_cut_or_a_sleep_held_back_never_reaches_the_hub(clock):
    clocks = [100.0, 100.0]
    async with linked(clocks) as (end, arrives):
        assert await end.ping(60)
        assert await arrives() == REQUEST.replace(b"Host", b"Authorization: Bearer secret\r\nHost")
        end._wire.send, send = lambda signal, *rest: signal == Signal.PING or send(signal, *rest), end._wire.send
        clocks[clock] += LEASE_SECONDS + 1
        assert await arrives() == b""
        end._wire.send = send
        assert await end.ping(60)
        assert b"secret" in await arrives()


@pytest.mark.parametrize("frames", [[(Signal.OPEN, b"")], [(Signal.PING, b"")], [(Signal.DATA, b"x" * 60_000)] * 100])
async def test_the_far_end_can_open_nothing_and_fill_no_memory(frames):
    near, far = await wires()
    end = NearEnd(near)
    with end.connect():
        for signal, payload in frames:
            far.send(signal, 1, payload)
        with pytest.raises(BadReply):
            await end.run()
    await far.close()


def test_bridge_is_found_past_iproute2s_and_on_a_login_shells_path(tmp_path):
    def program(path, version="bridge, version 1.2"):
        (file := tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo "{version}" || printf "%s|" "{path}" "$@"\n')
        file.chmod(0o755)

    def found(**more):
        line = command_line(NewMachine(name="a", target="a", **more), None)[-1]
        env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/sbin:{tmp_path}/tools", "SHELL": str(tmp_path / "shell")}
        return subprocess.run(["/bin/sh", "-c", line], env=env, capture_output=True, text=True, check=True).stdout

    (tmp_path / "tools").mkdir()
    for tool in ("/bin/sh", "/usr/bin/tail", subprocess.getoutput("command -v grep")):
        (tmp_path / "tools" / tool.rpartition("/")[2]).symlink_to(tool)
    (tmp_path / "shell").write_text(f"#!/bin/sh\necho Welcome; echo '/none:{tmp_path}/my tools'; echo Bye\n")
    (tmp_path / "shell").chmod(0o755)
    program("sbin/bridge", "bridge utility, 6.1.0")
    assert found(program="~/sbin/bridge") == "\nbridge-missing\n"
    program("my tools/bridge")
    assert found() == "\nbridge-found 1.2\nmy tools/bridge|machines|relay|"
    program(".local/bin/bridge")
    assert found(data_folder='~/a "b" $c').endswith('.local/bin/bridge|machines|relay|--data-folder=~/a "b" $c|')
    assert "my tools/bridge|" in found(program="~/my tools/bridge")


@pytest.mark.parametrize(
    "change",
    [
        {"id": "../../../cards/ours"},
        {"id": "a?b"},
        {"session": ".."},
        {"session": "a\n"},
        {"call": "x/%2E%2e/y"},
        {"call": ".\t.\\y"},
        {"kind": "other"},
        {"questions": [{}] * 200_000},
    ],
)
def test_a_reply_that_no_hub_would_give_is_refused(change):
    assert read_reply(Card, json.dumps(CARD | {"agent": '{"\\,' * 200_000}).encode()).id == "ab-1"
    with pytest.raises(BadReply):
        read_reply(Card, json.dumps(CARD | change).encode())


def test_an_event_of_another_version_leaves_a_notice_in_its_place():
    event = read_event(b'{"type": "new.thing", "session": "ab", "seq": 7, "html": "<script>"}')
    assert (event.type, event.session, event.seq, event.level) == ("notice", "ab", 7, "warning")
