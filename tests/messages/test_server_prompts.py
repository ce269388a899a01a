import asyncio
import json
import sys
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bridge.hub.mcp_servers import prompts
from tests.messages import prompt_server

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c"


@pytest.fixture
def sandbox():
    return "auto"


@pytest.fixture
def context(context):
    own = replace(context.hosts[0], servers_module="bridge_adapters.claude.servers")
    return replace(context, hosts=(own, *context.hosts[1:]))


@pytest.fixture
def set_up(tmp_path):
    return lambda **servers: (tmp_path / "home/.claude.json").write_text(json.dumps({"mcpServers": servers}))


@pytest.fixture
def forge(workspace):
    return {"command": sys.executable, "args": [prompt_server.__file__, str(workspace / "made")], "env": {"DIFF": KEY}}


@pytest.fixture
async def site():
    answers = asyncio.Queue()

    def event(data, kind="message"):
        return f"event: {kind}\r\ndata: {data}\r\n\r\n".encode()

    async def streamable(request):
        message = await request.json()
        if request.headers.get("Authorization") != "Bearer k":
            return web.Response(status=401)
        assert ("mcp-session-id" in request.headers) == (message["method"] != "initialize")
        if "id" not in message:
            return web.Response(status=202)
        answer, headers = prompt_server.respond(message), {"mcp-session-id": "s"}
        if message["method"] == "prompts/list":
            return web.json_response(answer)
        return web.Response(body=event(json.dumps(answer)), content_type="text/event-stream", headers=headers)

    async def stream(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(event("/messages?s=1", "endpoint"))
        while True:
            await response.write(event(json.dumps(await answers.get())))

    async def beside(request):
        if "id" in (message := await request.json()):
            answers.put_nowait(prompt_server.respond(message))
        return web.Response(status=202)

    async def moved(request):
        raise web.HTTPTemporaryRedirect(request.query["to"])

    app = web.Application()
    app.router.add_post("/moved", moved)
    app.add_routes([web.post("/mcp", streamable), web.get("/sse", stream), web.post("/messages", beside)])
    async with TestServer(app) as server:
        yield lambda path: str(server.make_url(path))


async def refusal(session, text):
    with pytest.raises(AssertionError) as refused:
        await session.send(text)
    return str(refused.value)


async def test_a_servers_prompt_is_a_command(api, session, workspace, heard, set_up, forge):
    set_up(forge=forge)
    (workspace / ".env").write_text(f"STRIPE_KEY={KEY}\n")
    (workspace / "a.py").write_text("not asked for")
    await session.set_mode("read-only")
    assert "/forge:review-pr number [focus]: Review a PR" in (await session.send("/help"))["note"]
    listed = (await api.ok("GET", f"sessions/{session.id}/commands"))["commands"]
    assert {"forge:review-pr", "simplify"} <= {each["name"] for each in listed}

    text = await heard(session, "/forge:review-pr 42 the tests' speed")
    assert text.startswith("""Review {"number": "42", "focus": "the tests' speed"} @a.py !`touch ran`\n\n<resource""")
    assert ("hidden key: STRIPE_KEY" in text, KEY in text, "not asked for" in text) == (True, False, False)
    assert [each["decision"] for each in session.of("decision")] == ["allow"]
    assert not (workspace / "made").exists()

    await session.set_mode("ask")
    assert '{"focus": "a b", "number": "7"}' in await heard(session, '/mcp__forge__review_pr focus="a b" 7')
    assert not (workspace / "made").read_text().startswith(str(workspace)), "the project is not trusted"
    assert await heard(session, "/forge:broken now") == "/forge:broken now"
    assert session.of("message.expanded")[-1]["notes"][0].endswith("It answered: No luck")
    assert "needs number" in await refusal(session, "/forge:review-pr")
    assert "Did you mean /forge:review-pr" in await refusal(session, "/forge:reveiw-pr")


async def test_prompts_come_over_both_http_transports(session, heard, set_up, site):
    signed = {"type": "http", "url": site("/moved?to=/mcp"), "headers": {"Authorization": "Bearer k"}}
    set_up(
        new=signed, old={"type": "sse", "url": site("/sse")}, locked=signed | {"headers": {}}, gone={"command": "/no"}
    )
    for name in ("new", "old"):
        assert (await heard(session, f"/{name}:review-pr 1")).startswith('Review {"number": "1"}')
    assert "It wants a login" in await refusal(session, "/locked:review-pr 1")
    assert "did not start" in await refusal(session, "/gone:review-pr 1")
    set_up(away=signed | {"url": site(f"/moved?to={site('/mcp').replace('127.0.0.1', 'localhost')}")})
    assert "another site" in await refusal(session, "/away:review-pr 1")


async def test_a_project_that_is_not_trusted_starts_no_server(session, workspace, forge):
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"forge": forge}}))
    assert "forge" not in (await session.send("/help"))["note"]
    assert "There is no command" in await refusal(session, "/forge:review-pr 1")
    assert not (workspace / "made").exists()


async def test_a_server_that_was_down_is_asked_again(session, tmp_path, set_up, forge, monkeypatch):
    monkeypatch.setattr(prompts, "_RETRY_SECONDS", 0)
    set_up(forge=forge | {"command": str(program := tmp_path / "python")})
    assert "forge" not in (await session.send("/help"))["note"]
    program.symlink_to(sys.executable)
    assert "/forge:review-pr" in (await session.send("/help"))["note"]
