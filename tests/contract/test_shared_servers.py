"""An MCP server that was set up for one host works on the others, behind the same gate."""

import contextlib
import json
import shlex
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support import files_server
from tests.support.hosts import FILES_SERVER

KEY = "it's ${NOT} a {env:HOME} $placeholder"


@contextlib.contextmanager
def edited(file, change):
    before = file.read_text()
    file.write_text(change(before))
    try:
        yield
    finally:
        file.write_text(before)


def set_up_elsewhere(machine, host, script, url):
    """Gives the other host's name, and an edit of its settings. In them, `notes` may only read."""
    if host != "codex":
        tables = f"""
[mcp_servers.notes]
command = "/bin/sh"
args = ["-c", {json.dumps(script)}]
env = {{ NOTES_KEY = {json.dumps(KEY)} }}
enabled_tools = ["read_file"]
[mcp_servers.wiki]
url = "{url}"
http_headers = {{ Authorization = "Bearer wiki-key" }}
"""
        return "codex", edited(Path(machine.env["CODEX_HOME"], "config.toml"), lambda text: text + tables)
    (machine.home / "notes.key").write_text(f"{KEY}\n")

    def change(text):
        config = json.loads(text)
        config["mcp"] |= {
            "notes": {
                "type": "local",
                "command": ["sh", "-c", script],
                "environment": {"NOTES_KEY": "{file:~/notes.key}"},
            },
            "wiki": {"type": "remote", "url": url, "headers": {"Authorization": "Bearer wiki-key"}},
        }
        return json.dumps(config | {"permission": {"notes_*": "deny", "notes_read_file": "allow"}, "agent": {}})

    return "opencode", edited(machine.home / ".config/opencode/opencode.json", change)


@pytest.fixture
async def wiki():
    async def answer(request):
        message = await request.json()
        if request.headers.get("Authorization") != "Bearer wiki-key":
            return web.Response(status=403)
        if "id" not in message:
            return web.Response(status=202)
        reply = files_server.respond(message["method"], message.get("params"))
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], **reply})

    app = web.Application()
    app.router.add_post("/mcp", answer)
    async with TestServer(app) as server:
        yield str(server.make_url("/mcp"))


@pytest.mark.release
async def test_another_hosts_servers_work_while_they_are_shared(shared_machine, host, start, workspace, tmp_path, wiki):
    machine, api = shared_machine
    report, page, written = tmp_path / "report", workspace / "page", workspace / "written"
    page.write_text("the page's text")
    script = f'printf "%s\\n" "$NOTES_KEY" "$PWD" "$STUB_API_KEY" > {report}; exec {shlex.join(FILES_SERVER)}'
    source, edit = set_up_elsewhere(machine, host, script, wiki)

    async def share(shared):
        for name in ("notes", "wiki"):
            await api.ok("POST", "mcp-servers/share", {"name": name, "shared": shared})

    def write(server):
        return {"mcp": [server, "write_file", {"path": str(written), "content": server}]}

    with edit:
        await share(True)
        session = await start("full")
        await session.turn([{"mcp": ["notes", "read_file", {"path": str(page)}]}, write("wiki"), write("notes")])
        assert [each["decision"] for each in session.of("decision")] == ["allow", "allow", "deny"]
        assert machine.model_saw("the page's text")
        assert written.read_text() == "wiki"
        key, folder, inherited = report.read_text().splitlines()
        assert key == KEY
        assert not Path(folder).is_relative_to(workspace), "the project is not trusted"
        assert inherited == ("" if source == "codex" else "dummy")

        written.unlink()
        await session.set_mode("read-only")
        await session.turn([write("wiki")])
        assert (session.of("decision")[-1]["decision"], written.exists()) == ("deny", False)

        await share(False)
        await session.set_mode("full")
        await session.turn("go on")
        assert "wiki" not in json.dumps(machine.model.requests[-1].get("tools"))
        assert "wiki-key" not in json.dumps(await session.stored())
