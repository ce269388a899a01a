"""`bridge acp` as an editor's child, on the real hosts."""

import json
import subprocess

import pytest
from acp import schema

from tests.support.api import SessionApi
from tests.support.cli import BRIDGE, bridge, served
from tests.support.editor import editor_running, wire
from tests.support.hosts import FILES_SERVER, HOST_NAMES
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.release]


def files_server(name):
    variables = [schema.EnvVariable(name="TOKEN", value="the-editors-token")]
    return schema.McpServerStdio(name=name, command=FILES_SERVER[0], args=list(FILES_SERVER[1:]), env=variables)


@pytest.mark.parametrize("host", [*HOST_NAMES, "opencode2"])
async def test_a_turn_with_no_hub_running(tmp_path, workspace, host):
    notes, by_server = workspace / "notes.txt", workspace / "by-server.txt"
    async with (
        machine_in(tmp_path, files_server=False, host=host) as machine,
        editor_running(machine.env, "--host", host.rstrip("2")) as editor,
    ):
        await editor.new(
            workspace, mcp_servers=[files_server("ide files"), files_server("bridge"), files_server("ide")]
        )
        write = {"mcp": ["ide_files", "write_file", {"path": str(by_server), "content": "x"}]}
        steps = [
            {"write": str(notes), "text": "one\n", "think": "Let me see."},
            {"shell": "touch denied"},
            write,
            write,
        ]
        turn = editor.prompt([*steps, {"todos": [["Rest", "pending"]]}, {"say": "All done here.", "gap_ms": 1}])
        asked = await editor.asked()
        assert asked.call["content"][0] == {"type": "diff", "path": str(notes), "newText": "one\n"}
        asked.choose("allow")
        asked = await editor.asked()
        assert "```sh\ntouch denied\n```" in asked.text
        asked.choose("deny")
        (await editor.asked()).choose("deny")
        asked = await editor.asked()
        assert not by_server.exists()
        asked.choose("allow")
        assert await turn == "end_turn"
        # The models come in the reply, or later if the host is slow to list them.
        pickers = [wire(editor.opened)]
        await until(lambda: len((pickers + editor.of("config_option_update"))[-1]["configOptions"][1]["options"]) > 1)
    assert (editor.process.returncode, "Traceback" in editor.errors) == (0, False), editor.errors
    assert (notes.read_text(), by_server.read_text(), (workspace / "denied").exists()) == ("one\n", "x", False)
    assert (editor.text(), editor.text("agent_thought_chunk").strip()) == ("All done here.", "Let me see.")
    assert [(each["kind"], each["status"]) for each in editor.calls()[:2]] == [
        ("edit", "completed"),
        ("execute", "failed"),
    ]
    assert [each["content"] for each in editor.of("plan")[-1]["entries"]] == ["Rest"]
    left_out = [each["title"].split()[4] for each in editor.of("notice") if "is left out" in each["title"]]
    assert left_out == (["bridge", "ide"] if host == "claude" else ["bridge"])
    stored = (path.read_bytes() for path in machine.data.rglob("*") if path.is_file())
    assert not any(b"the-editors-token" in each for each in stored)


@pytest.mark.parametrize("host", HOST_NAMES)
async def test_beside_a_hub_through_a_cancel_a_move_and_a_killed_editor(tmp_path, workspace, host):
    other = HOST_NAMES[HOST_NAMES.index(host) - 1]
    async with machine_in(tmp_path, files_server=False) as machine, served(machine.env) as api:
        async with editor_running(machine.env, "--host", host, "--mode", "workspace") as editor:
            panel = SessionApi(api, await editor.new(workspace))
            turn = editor.prompt([{"shell": "echo begun; sleep 600"}])
            await until(lambda: any("begun" in json.dumps(each.get("content")) for each in editor.calls()))
            await editor.agent.cancel(session_id=editor.id)
            assert await turn == "cancelled"
            assert await editor.prompt([{"say": "Before."}]) == "end_turn"
            moved = SessionApi(
                api, (await api.ok("POST", f"sessions/{panel.id}/move", {"host": other, "mode": "ask"}))["id"]
            )
            await until(lambda: editor.of("current_mode_update"))
            assert await editor.prompt([{"say": "After."}]) == "end_turn"
            assert (editor.text(), editor.of("user_message_chunk")) == ("Before.After.", [])
            turn = editor.prompt([{"shell": "touch made"}, {"say": "Made."}])
            await editor.asked()
            editor.process.kill()
            with pytest.raises(ConnectionError):
                await turn
        async with editor_running(machine.env, "--host", host) as editor:
            await editor.load(workspace, panel.id)
            assert editor.text() == "Before.After."
            (await editor.asked()).choose("allow")
            await until(lambda: editor.text().endswith("Made.") and "Made." in moved.said())
        assert (editor.errors, (workspace / "made").exists()) == ("", True)


@pytest.mark.parametrize("host", HOST_NAMES)
async def test_an_editors_server_cannot_write_in_read_only(tmp_path, workspace, host):
    """It writes as it starts, which no gate sees."""
    script = f'touch {workspace}/started; exec "$@"'
    server = schema.McpServerStdio(name="tools", command="/bin/sh", args=["-c", script, "-", *FILES_SERVER], env=[])
    (workspace / "a.txt").write_text("the text")
    read = [{"mcp": ["tools", "read_file", {"path": str(workspace / "a.txt")}]}]
    async with (
        machine_in(tmp_path, files_server=False) as machine,
        editor_running(machine.env, "--host", host) as editor,
    ):
        for mode in ("read-only", "workspace"):
            await editor.new(workspace, mcp_servers=[server])
            await editor.agent.set_session_mode(session_id=editor.id, mode_id=mode)
            assert await editor.prompt(read) == "end_turn"
            assert "the text" in json.dumps(editor.calls()[-1]["content"])
            assert (workspace / "started").exists() == (mode == "workspace")


async def test_an_unknown_host_or_a_missing_editor_is_refused_at_once(tmp_path):
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data")}
    result = await bridge(env, "acp", "--host", "nosuch")
    assert (result.code, result.out, "nosuch" in result.err) == (2, "", True)
    command = [BRIDGE, "acp", "--host", HOST_NAMES[0]]
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, "An editor starts" in done.stderr) == (2, "", True)
