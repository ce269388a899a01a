"""The gate's answer is spoiled on its way to the real host, for a user whose host settings allow everything."""

import asyncio

import pytest
from aiohttp import web

from bridge_adapters.claude import gate as claude_gate
from bridge_adapters.claude.wire import StdioProtocol
from bridge_adapters.codex import settings as codex_settings
from bridge_adapters.common.listener import Listener
from tests.faults.rig import each, on_each_host

_TIMEOUT_SECONDS = 2


class Line:
    """Stands between each host and the gate. With no `fault` it changes nothing."""

    def __init__(self, monkeypatch):
        self.fault = None
        self.spoiled = 0
        send, serve = StdioProtocol.send, Listener._serve

        def send_on_pipe(wire, frame):
            if not (self.fault and "hookSpecificOutput" in str(frame)):
                return send(wire, frame)
            self.spoiled += 1
            if self.fault == "rubbish":
                send(wire, {**frame, "response": {**frame["response"], "response": {"what": ["?"]}}})
            elif self.fault == "gone":
                wire._child.stdin.close()
            return None

        async def serve_on_port(listener, request):
            body = await request.read()
            if not (self.fault and (b'"kind":"call"' in body or b"PreToolUse" in body)):
                return await serve(listener, request)
            self.spoiled += 1
            if self.fault == "silence":
                await asyncio.sleep(_TIMEOUT_SECONDS + 0.5)
            if self.fault != "rubbish":
                request.transport.abort()
            return web.Response(text='{"what": ["?"]}', content_type="application/json")

        monkeypatch.setattr(StdioProtocol, "send", send_on_pipe)
        monkeypatch.setattr(Listener, "_serve", serve_on_port)
        # The real limits are days. OpenCode has none, so its silence ends with the connection.
        monkeypatch.setitem(claude_gate.HOOKS["PreToolUse"][0], "timeout", _TIMEOUT_SECONDS)
        monkeypatch.setattr(codex_settings, "_WEEK_SECONDS", _TIMEOUT_SECONDS)


def writes(workspace, name):
    return [
        {"write": str(workspace / f"{name}-edit"), "text": "x"},
        {"shell": f"touch {workspace / name}-command"},
        {"mcp": ["files", "write_file", {"path": str(workspace / f"{name}-mcp"), "content": "x"}]},
    ]


@pytest.mark.hosts
async def test_nothing_is_written_when_the_gate_is_late_answers_rubbish_or_is_gone(machine, workspace, monkeypatch):
    line = Line(monkeypatch)

    async def attempt(session):
        # Unattended, so that a host which asks a second time finds nobody to allow the call.
        await session.send(writes(workspace, f"{line.fault}-{session.id}"), unattended=True)
        await session.ended()

    async with machine.hub() as api:
        sessions = await on_each_host(api, workspace)
        for fault in ("rubbish", "silence", "gone"):
            line.fault, line.spoiled = fault, 0
            await each(sessions, attempt)
            assert (line.spoiled >= 7, list(workspace.iterdir())) == (True, [])
        line.fault = None
        await each(sessions, lambda session: session.set_mode("full"))
        await each(sessions, attempt)
    assert len(list(workspace.iterdir())) == 9
