"""The link between two hubs in this process. A pipe stands in for ssh; test_over_ssh.py has the real one."""

import asyncio
import contextlib
import json
import socket
import sys
from dataclasses import replace
from urllib.parse import urlsplit

import aiohttp
import pytest
from yarl import URL

from bridge.machines.far_end import serve_link
from bridge.machines.wire import GREETING, PROTOCOL, Multiplexer
from bridge.push.notifier import GATHER_SECONDS
from tests.support.api import TOKEN, hub_api
from tests.support.clock import ManualClock
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.push_service import push_service
from tests.support.waiting import until

PIPE = """#!{python} -IS
import os, select, socket
end = socket.create_connection(("127.0.0.1", {port})).detach()
while True:
    for ready in select.select([0, end], [], [])[0]:
        if not (data := os.read(ready, 1 << 16)):
            os._exit(0)
        while data:
            data = data[os.write(1 if ready else end, data):]
"""
ADA = {"name": "ada", "target": "ada"}


class FarSide:
    def __init__(self, api, fake):
        self.api, self.fake = api, fake
        self.greeting = {"protocol": PROTOCOL, "version": "0.1.0"}
        self.is_cut, self.writers = False, []

    async def serve(self, reader, writer):
        self.writers.append(writer)
        if not self.is_cut:
            writer.write(b"Welcome!\n" + GREETING + json.dumps(self.greeting).encode() + b"\n")
            address = "127.0.0.1", urlsplit(self.api.url).port
            await serve_link(Multiplexer(reader, writer), lambda: (socket.create_connection(address), TOKEN))
        writer.close()

    def cut(self):
        self.is_cut = True
        for writer in self.writers:
            writer.close()

    async def card(self, workspace):
        session = await self.api.session("fake", workspace)
        await session.send("begin")
        verdict = (await self.fake.prompted()).call("rm -r build")
        return session, await session.card(), verdict


@pytest.fixture
def context(tmp_path, fake):
    return replace(fake_context(tmp_path, fake, push={"private_services": ["127.0.0.1"]}), clock=ManualClock())


@pytest.fixture
async def far(tmp_path, context, monkeypatch):
    for limit in ("link.PROBE_SECONDS", "near_end.SILENCE_SECONDS", "far_end.LEASE_SECONDS"):
        monkeypatch.setattr(f"bridge.machines.{limit}", 120)  # A busy machine must not look like a cut.
    (tmp_path / "far").mkdir()
    async with hub_api(fake_context(tmp_path / "far", fake := FakeAdapter())) as api:
        far = FarSide(api, fake)
        with contextlib.closing(await asyncio.start_server(far.serve, "127.0.0.1", 0)) as server:
            (tmp_path / "bin/ssh").write_text(
                PIPE.format(python=sys.executable, port=server.sockets[0].getsockname()[1])
            )
            (tmp_path / "bin/ssh").chmod(0o755)
            yield far


async def seen(api, holds):
    async with api.http.ws_connect(f"{api.url}/api/machines-stream") as news:
        while True:
            for machine in (await news.receive_json(timeout=60))["changed"]:
                if holds(machine):
                    return machine


async def code_of(api, *request):
    status, answer = await api.request(*request)
    return status, answer["error"]["code"]


async def test_a_card_stays_shown_through_a_cut_and_is_answered_only_over_a_live_link(far, api, workspace):
    await api.ok("POST", "machines", ADA)
    session, card, verdict = await far.card(workspace)
    assert (await seen(api, lambda machine: machine["cards"]))["cards"] == [card]
    assert (await api.ok("GET", "cards"), (await api.ok("GET", "hub"))["in_use"]) == ({"cards": []}, ["machines"])
    assert (await api.ok("GET", f"machines/ada/api/sessions/{session.id}/events"))["events"] == await session.stored()

    stream, got = f"{api.url}/api/machines/ada/api/stream", []
    async with api.http.ws_connect(f"{stream}?after=0") as events:
        got.append(await events.receive_json())
        far.cut()
        got += [json.loads(each.data) async for each in events]
        assert events.close_code == aiohttp.WSCloseCode.TRY_AGAIN_LATER
    down = await seen(api, lambda machine: machine["state"] == "down")
    assert (down["fault"], down["cards"], len(down["sessions"])) == ("unreachable", [card], 1)
    answer = "POST", f"machines/ada/api/cards/{card['id']}"
    assert await code_of(api, *answer, {"answer": "allow"}) == (502, "link_down")
    await far.api.ok("PATCH", f"sessions/{session.id}", {"title": "Meanwhile"})

    far.is_cut = False
    up = await api.ok("POST", "machines/ada/connect")
    assert (up["state"], up["cards"], up["sessions"][0]["title"]) == ("up", [card], "Meanwhile")
    stored = await session.stored()
    async with api.http.ws_connect(f"{stream}?after={got[-1]['seq']}") as events:
        while got[-1]["seq"] < stored[-1]["seq"]:
            got.append(await events.receive_json())
    assert got == stored
    await api.ok(*answer, {"answer": "deny"})
    assert not (await verdict).allowed
    assert await code_of(api, *answer, {"answer": "allow"}) == (409, "conflict")
    await seen(api, lambda machine: not machine["cards"])
    await api.ok("DELETE", f"machines/ada/api/sessions/{session.id}?force=true")
    await seen(api, lambda machine: not machine["sessions"])


async def test_only_a_hubs_own_work_is_passed_on_and_a_key_holds_over_there(far, api, workspace):
    await api.ok("POST", "machines", ADA)
    for path in ("chat", "devices", "machines", "machines/ada/api/sessions", "openapi.json", "sessions/../chat"):
        async with api.http.get(URL(f"{api.url}/api/machines/ada/api/{path}", encoded=True)) as reply:
            assert reply.status == 404, path
    assert await code_of(api, "POST", "machines/ada/api/storage/backup", {"file": "/x"}) == (404, "not_found")
    assert await code_of(api, "GET", "machines/bob/api/sessions") == (404, "not_found")
    assert await code_of(api, "POST", "machines/ada/api/sessions", {"mdoe": "ask"}) == (400, "invalid_input")

    body, key = {"host": "fake", "cwd": str(workspace)}, {"Idempotency-Key": "once"}
    status, session = await api.request("POST", "machines/ada/api/sessions", body, headers=key)
    assert (status, session) == await far.api.request("POST", "sessions", body, headers=key)
    own = [f"sessions/{session['id']}/{each}" for each in ("tree", "changes", "deletion", "processes", "spending")]
    for path in (*own, f"folders?path={workspace}", f"folders?path={workspace}/..", "hub", "rules", "audit", "classes"):
        assert await api.ok("GET", f"machines/ada/api/{path}") == await far.api.ok("GET", path), path
    text = '"é\\' * 400_000  # It takes several windows each way.
    await api.ok("POST", f"machines/ada/api/sessions/{session['id']}/messages", {"text": text[:900_000]})
    async with api.http.get(f"{api.url}/api/machines/ada/api/sessions/{session['id']}/export?format=json") as reply:
        assert (reply.content_type, reply.content_disposition.type) == ("application/octet-stream", "attachment")
        assert text[:900_000] in [each.get("text") for each in json.loads(await reply.read())["events"]]


async def test_a_machine_is_stored_once_it_is_reached_and_a_card_is_pushed_once(far, context, workspace):
    async with push_service() as service:
        async with hub_api(context) as api:
            for target in ("-oProxyCommand=x", "a b", "$(x)", "a;b", "a\n", ""):
                assert await code_of(api, "POST", "machines", ADA | {"target": target}) == (400, "invalid_input")
            for name in ("../a", "A", "a.b", "a:b", "a\n"):
                assert await code_of(api, "POST", "machines", ADA | {"name": name}) == (400, "invalid_input")
            far.greeting = {"protocol": PROTOCOL + 1, "version": "9.0\x1b[2J"}
            _, refusal = await api.request("POST", "machines", ADA)
            assert "Its bridge 9.0 [2J cannot link with this one" in refusal["error"]["message"]
            assert not context.data.machines.exists()
            far.greeting = {"protocol": PROTOCOL}
            await api.ok("POST", "machines", ADA)
            assert await code_of(api, "POST", "machines", ADA) == (409, "conflict")

            phone = service.phone()
            device = (await api.ok("POST", "devices", phone.subscription))["id"]
            session, card, _ = await far.card(workspace)
            await context.clock.until_awaited(context.clock.now() + GATHER_SECONDS)
            context.clock.advance(GATHER_SECONDS)
            message = (await phone.next()).message
            assert [message[each] for each in ("body", "path", "tag")] == [
                "A session on ada needs your approval.",
                f"/machines/ada/sessions/{session.id}",
                f"ada:{card['id']}",
            ]
            file = context.data.push / f"{device}.json"
            await until(lambda: json.loads(file.read_text())["told_cards"] == [message["tag"]])

        newer = context.data.machines / "newer.json"
        newer.write_text('{"version": 2}')
        async with hub_api(context) as api:
            [machine] = (await api.ok("GET", "machines?wait=true"))["machines"]
            assert (machine["state"], machine["cards"]) == ("up", [card])
            assert "from a newer bridge" in (await api.request("GET", "machines/newer"))[1]["error"]["message"]
            assert newer.read_text() == '{"version": 2}'
            await api.ok("DELETE", "machines/newer")
            await api.ok("DELETE", "machines/ada")
            assert (await api.ok("GET", "hub"))["in_use"] == []
    assert (await session.state())["status"] == "waiting"
