"""What an untidy machine holds: a file in an old encoding, and an MCP server that no longer starts."""

import asyncio

import pytest

from bridge.hub.settings.registry import installed_hosts
from bridge.scripted.server import wire_of
from tests.support.hosts import FILES_SERVER
from tests.support.real import machine_in


@pytest.mark.one_host
async def test_an_edit_garbles_no_letters_of_another_encoding(start, workspace):
    session = await start("full")
    for encoding in ("utf-8", "latin-1"):
        (file := workspace / f"{encoding}.txt").write_text("café\none\n", encoding)
        await session.turn([{"edit": str(file), "old": "one", "new": "two"}])
    assert (workspace / "utf-8.txt").read_text("utf-8") == "café\ntwo\n"
    assert (workspace / "latin-1.txt").read_text("latin-1").startswith("café\n")


@pytest.mark.one_host("claude")
async def test_a_server_that_does_not_start_is_named_once(host, tmp_path, workspace):
    async with machine_in(tmp_path, host=host) as machine, machine.hub() as api:
        (wire,) = (wire_of(each) for each in installed_hosts() if each.name == host)
        servers = {"files": FILES_SERVER, "broken": ["/bin/false", "--key=sk-dummy"]}
        wire.configure(machine.home, machine.model.url, servers, True)
        session = await api.session(host, workspace)

        def told():
            return [each["text"] for each in session.of("notice") if "MCP server" in each["text"]]

        async with asyncio.timeout(60):
            while not told():  # a turn need not wait for the servers
                await session.turn([{"say": "hello"}])
        await session.turn([{"say": "hello"}])
        assert [text.partition(",")[0] for text in told()] == ["The MCP server broken did not start"]
