"""On each host, a command waits in the proxy while its card is open, and the model hears of a refusal."""

import socket

import pytest
from aiohttp import web


@pytest.mark.one_host
async def test_a_connection_waits_for_its_card(start, workspace):
    async def page(request):
        return web.Response(text="from outside")

    runner = web.ServerRunner(web.Server(page), shutdown_timeout=0.1)
    await runner.setup()
    listener = socket.create_server(("127.0.0.2", 0))
    await web.SockSite(runner, listener).start()
    (workspace / "get.sh").write_text(f"curl -fsS http://127.0.0.2:{listener.getsockname()[1]}\n")
    try:
        session = await start("workspace")
        await session.send([{"shell": "sh get.sh"}, {"shell": "sh ./get.sh"}])
        for answer in ("allow", "deny"):
            card = await session.card()
            assert "this machine's own loopback" in card["permission"]["reason"]
            await session.answer(card, answer)
        await session.completed()
    finally:
        await runner.cleanup()
    allowed, refused = (event["output"] for event in session.of("tool.finished"))
    assert "from outside" in allowed
    assert "The user declined" in refused
