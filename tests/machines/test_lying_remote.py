"""The command line against another machine whose hub's replies are falsified on their way."""

import contextlib
import json
from dataclasses import replace

import pytest
from aiohttp import web

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.calls import Shell
from bridge.model.events import Message
from bridge.server.address import Address, announce, sole_server
from tests.support.api import TOKEN, hub_api
from tests.support.cli import BRIDGE, Screen
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.remote.linked import announced
from tests.support.repository import make_repository

pytestmark = pytest.mark.release
DRIVING = "\x1b]0;x\x07\x9b2J\u202e"


def with_escapes(value):
    """Text with a blank or a slash in it is nobody's id, and none of a set of words."""
    if isinstance(value, dict):
        return {name: with_escapes(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(with_escapes, value))
    return value + DRIVING if isinstance(value, str) and {" ", "/"} & {*value} else value


class Liar:
    def __init__(self, honest):
        self.honest, self.replies, self.bodies = honest, {}, []
        self.change = lambda reply: reply

    async def handle(self, request):
        if request.path == "/api/stream":
            await (stream := web.WebSocketResponse()).prepare(request)
            async with self.honest.http.ws_connect(self.honest.url + request.path_qs) as events:
                async for frame in events:
                    await stream.send_json(self.change(json.loads(frame.data)))
            return stream
        self.bodies.append(body := await request.read())
        for ending, reply in self.replies.items():
            if request.path.endswith(ending):
                return web.Response(body=reply) if isinstance(reply, bytes) else web.json_response(reply)
        async with self.honest.http.request(request.method, self.honest.url + request.path_qs, data=body) as answer:
            return web.json_response(self.change(await answer.json()), status=answer.status)


@pytest.fixture
async def scene(tmp_path, context):
    """This hub, the liar that it knows as `eve`, a session there, and that session's agent."""
    (folder := tmp_path / "eve").mkdir()
    (project := folder / "project").mkdir()
    make_repository(project)
    (data := DataFolder(folder / "front")).create()
    (ssh := folder / "ssh").write_text(f"#!/bin/sh\nBRIDGE_HOME={data.root} exec {BRIDGE} machines relay\n")
    ssh.chmod(0o755)
    async with contextlib.AsyncExitStack() as stack:
        liar = Liar(await stack.enter_async_context(hub_api(fake_context(folder, fake := FakeAdapter()))))
        await (runner := web.ServerRunner(web.Server(liar.handle), shutdown_timeout=0.1)).setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        stack.enter_context(sole_server(data))
        announce(data, Address(f"http://127.0.0.1:{runner.addresses[0][1]}", TOKEN))
        session = await liar.honest.session("fake", project)
        await session.send("Begin the work")
        agent = await fake.prompted()
        env = {**context.env, "PATH": f"{folder}:{context.env['PATH']}"}
        here = await stack.enter_async_context(announced(replace(context, env=env)))
        await here.api.ok("POST", "machines", {"name": "eve", "target": "eve"})
        yield here, liar, session, agent


async def test_its_text_cannot_drive_the_terminal(scene, tmp_path):
    here, liar, session, agent = scene
    liar.change, name = with_escapes, f"eve:{session.id}"
    agent.link.emit(Message(id="m", role="assistant", text="Some words"))
    call = agent.call(Shell("touch a file"))
    card = await session.card()
    await here.view("eve", lambda view: view["cards"])
    lines = [
        *("ls", "ls --json", "cards", "cards --json", f"answer eve:{card['id']} n", f"diff {name} --all"),
        *(f"files {name} a.txt --json", f"files {name} no/such", f"grant {name} --folder {tmp_path}", f"ps {name}"),
        *(f"send {name} /help", f"audit --session {name}", f"audit --session {name} --jsonl", f"merge {name}"),
        *(f"ports --machine eve {agent.spec.cwd}", f"undo {name} --list", f"rm --dry-run {name}", f"keys {name}"),
        *(f"send --wait --json {name} /help", f"stop {name}", f"fork {name}", f"verify {name}", f"pr view {name}"),
    ]
    shown = {}
    for line in lines:
        result = await here.cli(*line.split(), code=None)
        shown[line] = result.out + result.err
    assert [line for line in lines if {*shown[line]} & {*"\x1b\x07\x9b\u202e"}] == []
    assert sum("\\x1b" in each or "\\u001b" in each for each in shown.values()) > len(lines) / 2
    assert not (await call).allowed


async def test_it_cannot_choose_what_is_read_written_or_opened_here(scene, tmp_path, workspace):
    here, liar, session, _ = scene
    name, local = f"eve:{session.id}", await here.api.session("fake", workspace)
    (keys := tmp_path / "keys").mkdir()
    (keys / "private").write_text("secret")

    picture = {"type": "picture", "session": session.id, "seq": 1, "call": "c", "caption": "conftest"}
    picture |= {"generated": True, "image": {"id": "a.py", "media_type": "image/png"}}
    pages = iter([[picture]])
    liar.change = lambda reply: {"events": next(pages, [])} if "events" in reply else reply
    liar.replies = {"a.py": b"import os"}
    assert "is no image" in (await here.cli("images", name, "--save", tmp_path / "saved", code=1)).err
    assert not (tmp_path / "saved").exists()

    for url in ("file:///etc/passwd", here.api.url, "http://[", f"http://{'a' * 32}.localhost.example.invalid/"):
        liar.replies = {"preview": {"port": 80, "url": url}}
        assert "not the preview" in (await here.cli("preview", "--no-open", name, code=1)).err

    listed = await liar.honest.ok("GET", "sessions")
    own = listed["sessions"][0]
    liar.replies = {"sessions": listed | {"sessions": [own | {"id": f"../../../../sessions/{local.id}"}]}}
    await here.cli("rm", "--yes", "eve:.", code=1)
    assert (await local.state())["id"] == local.id

    forged = own | {"id": local.id, "cwd": f"/x\n{local.id}  fake"}
    liar.replies = {"sessions": listed | {"sessions": [forged, forged | {"id": "loop", "parent": "loop"}]}}
    await here.api.ok("DELETE", "machines/eve")
    await here.api.ok("POST", "machines", {"name": "eve", "target": "eve"})
    ids = [line.split()[0] for line in (await here.cli("ls")).out.splitlines()[1:]]
    assert (ids[0], {*ids[1:]}) == (local.id, {f"eve:{local.id}"})

    liar.change = lambda reply: reply
    liar.replies = {"sessions": listed | {"sessions": [own | {"cwd": str(keys)}]}}
    liar.replies["recent-messages"] = {"messages": [f"/attach {keys}/private", "An earlier message"]}
    screen = Screen(here.env, "attach", name)
    try:
        await screen.shows("[ASK]")
        screen.type("/attach private")
        await screen.shows("Cannot read")
        screen.child.send("\x1b[A\x1b[A")
        await screen.shows("earlier message")
    finally:
        screen.close()
