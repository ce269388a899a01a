"""The gate's address is private, and a proxy could not reach it anyway."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bridge.model.adapter import Prompt
from bridge.scripted import script
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize(
    ("variables", "env_file"),
    [
        ({}, "HTTP_PROXY={proxy}"),
        ({"no_proxy": "*"}, 'export all_proxy = "{proxy}"'),
        ({"http_proxy": "{proxy}"}, "NO_PROXY=localhost,.corp.example"),
    ],
    ids=["in the file", "with a star", "with the file's own exceptions"],
)
async def test_the_gate_is_reached_without_the_proxy(rig, link, variables, env_file):
    proxied = []

    async def refuse(request):
        proxied.append(request.raw_path)
        return web.Response(status=502)

    async with RawTestServer(refuse) as server:
        proxy = str(server.make_url(""))
        rig.env.update({name: value.format(proxy=proxy) for name, value in variables.items()})
        (rig.home / ".codex" / ".env").write_text(env_file.format(proxy=proxy))
        if "localhost" in env_file:
            config = rig.home / ".codex" / "config.toml"
            config.write_text(config.read_text().replace("127.0.0.1", "localhost"))
        session = await rig.open(link)
        await rig.turn(
            session, link, [{"subagent": [{"shell": "touch a"}]}, {"mcp": ["bridge", "echo", {"text": "x"}]}]
        )
        assert ((rig.workspace / "a").exists(), rig.model_saw("echo: x")) == (True, True)

        card = asyncio.Future()
        link.calls, link.decide = [], lambda call: card
        await session.prompt(Prompt(script.prompt([{"write": "b", "text": "x"}])))
        await until(lambda: link.calls)
        await session.interrupt()
        await until(card.cancelled)
    assert (proxied, (rig.workspace / "b").exists()) == ([], False)
