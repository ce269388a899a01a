"""`bridge acp` as an editor's child, on its private hub. No host is installed, which keeps it cheap."""

import asyncio
import json
import socket

import pytest
from acp import RequestError

from bridge.cli.acp import lines
from tests.support.editor import editor_running


async def test_it_outlasts_bad_lines_names_a_missing_host_and_ends_with_its_input(tmp_path, workspace):
    (data := tmp_path / "data").mkdir(exist_ok=True)
    (data / "config.toml").write_text('sandbox = "off"\n')
    env = {"HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(data), "PATH": str(tmp_path / "no-programs")}
    async with editor_running(env, "--host", "codex", "--mode", "plan") as editor:
        editor.process.stdin.write(b"{cut off\n\xff\xfe\n[]\r\n" + b"x" * (1 << 20) + b"\n")
        for line in (b"[" * 100_000, b"9" * 5000, b'{"id": [], "method": "a"}', b'{"id": {}}', b'{"method": []}'):
            editor.process.stdin.write(line + b"\n")
        id = await editor.new(workspace)
        assert editor.opened.modes.current_mode_id == "plan"
        with pytest.raises(RequestError, match=r"Codex is not installed.*hosts install codex"):
            await editor.prompt("hello")
        await editor.agent.close_session(session_id=id)
        await editor.load(workspace, id)
        assert editor.text("user_message_chunk") == "hello"
    assert (editor.process.returncode, editor.errors) == (0, "")


async def test_a_request_that_is_too_long_is_refused_by_its_id(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    (answers, editor), ours = [await asyncio.open_connection(sock=each, limit=400) for each in socket.socketpair()]
    editor.write(b'{"jsonrpc":"2.0","id":7,"params":"' + b"x" * 5000 + b'"}\n\r\n{"method": "next"}')
    editor.write_eof()
    transport = lines.EditorLines(*ours)
    assert [await transport.receive(), await transport.receive()] == [{"method": "next"}, None]
    refusal = json.loads(await answers.readline())
    assert (refusal["id"], refusal["error"]["code"]) == (7, -32600)
    editor.close(), ours[1].close()
