"""The CLI's client against a running hub."""

import asyncio
import contextlib
import sys

import pytest

from bridge.cli import stream
from bridge.cli.client import HubGone, connect
from bridge.model.errors import BridgeError
from bridge.model.events import Notice
from bridge.server.address import Address, announce, sole_server
from bridge.server.app import bind
from tests.support.api import TOKEN
from tests.support.cli import bridge


class Relay:
    """Stands between the client and the hub, so that a test can break the connection."""

    def __init__(self, api):
        self.port = int(api.url.rpartition(":")[2])
        self.connections = 0
        self.refuses = False
        self._writers = []

    async def serve(self, reader, writer):
        self.connections += 1
        if self.refuses:
            return writer.close()
        from_hub, to_hub = await asyncio.open_connection("127.0.0.1", self.port)
        self._writers += [writer, to_hub]
        return await asyncio.gather(self._copy(reader, to_hub), self._copy(from_hub, writer))

    async def _copy(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                writer.write(data)

    def cut(self):
        while self._writers:
            self._writers.pop().transport.abort()


@pytest.fixture
async def relay(api, context, monkeypatch):
    relay = Relay(api)
    monkeypatch.setenv("BRIDGE_HOME", str(context.data.root))
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as server:
        with contextlib.ExitStack() as relay.announced:
            relay.announced.enter_context(sole_server(context.data))
            announce(context.data, Address(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", TOKEN))
            yield relay
        relay.cut()


async def test_the_stream_goes_on_after_breaks_and_past_a_proxy(relay, session, monkeypatch):
    monkeypatch.setattr(stream, "_RETRY_SECONDS", (0.01,))
    with bind("127.0.0.1", 0) as listener:
        dead_proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
    for name in ("http_proxy", "https_proxy", "ws_proxy"):
        monkeypatch.setenv(name, dead_proxy)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    got = []
    async with connect() as client, contextlib.aclosing(client.events(0)) as events:
        for title in ("one", "two", "three"):
            await session.api.ok("PATCH", f"sessions/{session.id}", {"title": title})
            stored = await session.stored()
            while got[-1:] != stored[-1:]:
                got.append(await anext(events))
            relay.cut()
    assert (got, relay.connections) == (stored, 3)


@pytest.mark.parametrize(("lock_is_held", "connections"), [(False, 1), (True, 3)])
async def test_the_stream_ends_when_the_hub_is_gone(relay, session, monkeypatch, lock_is_held, connections):
    """Once the lock is free, the port may be a stranger's, so the token must not be sent there again."""
    monkeypatch.setattr(stream, "_RETRY_SECONDS", (0.01, 0.01))
    async with connect() as client:
        events = client.events(0)
        await anext(events)
        relay.refuses = True
        if not lock_is_held:
            relay.announced.close()
        relay.cut()
        with pytest.raises(HubGone, match="The hub has stopped"):
            [event async for event in events]
    assert relay.connections == connections


async def test_a_wrong_token_is_not_taken_for_a_stopped_hub(relay):
    async with connect() as client:
        events = stream.follow_stream(Address(client.address.url, "wrong"), 0, lambda: True)
        with pytest.raises(BridgeError, match="401 Unauthorized"):
            await anext(events)
    assert relay.connections == 1


async def test_an_event_larger_than_the_librarys_limit_arrives_whole(relay, session):
    text = "é" * (3 << 20)
    session.api.hub.drive(session.id).journal.record(Notice(text=text))
    async with connect() as client, contextlib.aclosing(client.events(0)) as events:
        assert await anext(event["text"] async for event in events if event["type"] == "notice") == text


async def test_with_a_hub_running_no_command_imports_the_hub_or_its_server(relay, session, context, tmp_path):
    # These modules are what runs a hub. All the others are loaded, and then `ls` is run.
    code = """
import pkgutil, sys, bridge.cli
for module in pkgutil.iter_modules(bridge.cli.__path__):
    if module.name not in ("serve", "demo", "private_hub"):
        __import__(f"bridge.cli.{module.name}")
bridge.hub.settings.registry.installed_hosts()
try:
    bridge.cli.main.main(["ls"])
finally:
    print([name for name in ("aiohttp.web", "bridge.server.app", "bridge.hub.hub") if name in sys.modules])
"""
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(context.data.root)}
    result = await bridge(env, "-c", code, program=sys.executable)
    assert (result.code, result.out.splitlines()[-1]) == (0, "[]"), result.err
    assert session.id in result.out
