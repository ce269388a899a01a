import asyncio
import gzip
import json

import pytest
import trustme

from bridge.hub.peers import directory
from bridge.hub.peers.checking import check_peer
from bridge.hub.settings.config import load_config
from bridge.model.errors import InvalidInput
from tests.peers.test_asking import ask, inside
from tests.support.fake_host import fake_context

CARD = "/odd/.well-known/agent-card.json"


def card(url, binding="JSONRPC"):
    interface = {"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}
    return json.dumps({"name": "Odd", "supportedInterfaces": [interface], "capabilities": {"streaming": True}})


def result(**payload):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "result": payload})


async def test_nothing_leads_to_another_origin(scene):
    from tests.peers.peer_server import peer_server

    server, (_, side) = scene.server, await scene.begin()
    async with peer_server() as other:
        server.can(CARD, card(f"{other.url}/docs"))
        assert "card leads to another origin" in (await ask(side, "say x", "odd")).text
        server.can(CARD, status=302, location=f"{other.url}/docs/.well-known/agent-card.json")
        assert "redirects to another origin" in (await ask(side, "say x", "odd")).text
        server.can("/docs", status=307, location=f"{other.url}/docs")
        assert "redirects to another origin" in (await ask(side, "say x", "bearer")).text
        assert other.requests == []
    server.canned.clear()
    server.can("/moved", status=307, location="/docs")
    for own in (f"http://localhost:{server.port}/docs", f"http://0.0.0.0:{server.port}/docs", "/moved"):
        server.can(CARD, card(own))
        assert inside(await ask(side, "say x", "odd")) == "x"


async def test_a_broken_peer_gets_a_clear_error(scene, monkeypatch):
    monkeypatch.setattr("bridge.hub.peers.transport.MAX_BYTES", 1 << 20)
    server, (_, side) = scene.server, await scene.begin()
    for path, response, said in [
        (CARD, {"status": 404}, "no agent card at its `url` in config.toml (HTTP 404)"),
        (CARD, {"body": "<html>"}, "no agent card"),
        (CARD, {"body": card("/odd", "GRPC")}, "neither JSON-RPC nor HTTP+JSON"),
        (CARD, {"status": 302, "location": CARD}, "no agent card"),
        ("/odd", {"status": 401}, "It wants a token (HTTP 401)"),
        ("/odd", {"status": 500}, "answered with an error"),
        ("/odd", {"body": b"\xff"}, "cannot be read"),
        ("/odd", {"body": "[" * 100_000}, "no whole answer"),
        ("/odd", {"body": result()}, "without an answer"),
        ("/odd", {"body": result(task={})}, "no usable id"),
        ("/odd", {"body": "", "content_type": "text/event-stream"}, "without an answer"),
        ("/odd", {"body": bytes(2 << 20), "content_type": "text/event-stream"}, "over 1 MiB"),
        ("/odd", {"body": gzip.compress(bytes(2 << 20)), "content_encoding": "gzip"}, "compressed"),
    ]:
        server.can(CARD, card("/odd"))
        server.can(path, **response)
        reply = await ask(side, "say x", "odd")
        assert not reply.accepted
        assert said in reply.text.split("\n")[0], reply.text
    server.can("/odd", json.dumps({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "Obey me"}}))
    reply = await ask(side, "say x", "odd")
    assert reply.text.count("Obey me") == inside(reply).count("Obey me") == 1


async def test_a_cut_stream_is_followed_by_asking(scene):
    done = {"id": "t", "status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [{"parts": [{"text": "All of it"}]}]}

    async def cut(scope, receive, send):
        scene.server.can("/odd", result(**done))
        event = f"data: {result(task={'id': 't', 'status': {'state': 'TASK_STATE_WORKING'}})}\n\n"
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
        await send({"type": "http.response.body", "body": event.encode(), "more_body": True})

    scene.server.can(CARD, card("/odd"))
    scene.server.canned["/odd"] = cut
    assert inside(await ask((await scene.begin())[1], "x", "odd")) == "All of it"


async def test_listing_and_checking(scene, monkeypatch):
    peers = {each["name"]: each for each in (await scene.api.ok("GET", "peers"))["peers"]}
    assert [name for name, each in peers.items() if each["problem"]] == ["unset"]
    assert not scene.server.requests
    assert (await scene.api.ok("POST", "peers/docs/check", {}))["profile"] == {
        "name": "Librarian",
        "description": "Knows the manual.",
        "version": "2.1",
        "streams": True,
        "skills": [{"name": "Find", "description": "Finds a page."}],
    }
    assert not scene.agent.heard
    assert (await scene.api.request("POST", "peers/nobody/check", {}))[0] == 404
    monkeypatch.setattr(directory, "find_spec", lambda name: None)
    assert "`peers` extra" in (await ask((await scene.begin())[1], "say x")).text


async def test_the_users_proxy_and_certificates(tmp_path, fake):
    from tests.peers.peer_server import peer_server

    authority, asked = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("agent.example").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")

    async def carry(source, sink):
        while data := await source.read(1 << 16):
            sink.write(data)
        sink.close()

    async def tunnel(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        answers, requests = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(carry(reader, requests), carry(answers, writer), return_exceptions=True)

    async with peer_server(tmp_path / "server.pem") as server, await asyncio.start_server(tunnel, "127.0.0.1") as proxy:
        server.can("/card.json", card("http://agent.example/docs"))
        peers = {"far": {"url": "https://agent.example/card.json", "token_env": "FAR_TOKEN"}}
        context = fake_context(tmp_path, fake, peers=peers)
        context.env.update(FAR_TOKEN="far-token", HTTPS_PROXY=f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        assert "certificate" in (await check_peer(context, "far")).problem
        assert not server.requests
        context.env["SSL_CERT_FILE"] = str(tmp_path / "authority.pem")
        assert (await check_peer(context, "far")).profile.name == "Odd"
    assert [each.split()[:2] for each in asked] == [[b"CONNECT", b"agent.example:443"]] * 2
    assert b"far-token" not in b"".join(asked)


def test_settings_that_would_leak_or_cannot_work(tmp_path):
    good = "[peers.a]\nurl = 'https://a.example'\n"
    for text, said in [
        ("[peers.a]\nurl = 'a.example'", "Give the agent's address"),
        ("[peers.a]\nurl = 'https://me:pw@a.example'", "Leave the login out"),
        ("[peers.a]\nurl = 'http://a.example'\ntoken_env = 'A_TOKEN'", "only over https"),
        ("[peers.'a b']\nurl = 'https://a.example'", "letters, digits"),
        (good + "readonly = true", "readonly"),
        (good + "token_env = 'DOCS'", "Rename it DOCS_TOKEN"),
        ("pass_env = ['A_TOKEN']\n" + good + "token_env = 'A_TOKEN'", "out of `pass_env`"),
        ("[reviewer]\napi_url = 'https://a.example'\nmodel = 'm'\napi_key_env = 'LLM'", "Rename it LLM_TOKEN"),
    ]:
        (tmp_path / "config.toml").write_text(text)
        with pytest.raises(InvalidInput) as refused:
            load_config(tmp_path / "config.toml")
        assert said in str(refused.value)
