"""The user's and the project's own Codex settings, on the real host."""

import json
import shlex
import sys

import pytest

from bridge.model.calls import HubTool, Mcp
from bridge.model.events import Notice, ToolFinished
from bridge.model.modes import Mode
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.settings import listed_hooks
from tests.support.adapter_rig import RecordingLink, allow
from tests.support.hosts import FILES_SERVER, program
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


def configure(rig, lines):
    with (rig.home / ".codex" / "config.toml").open("a") as config:
        config.write(lines + "\n")


def server(name, command):
    return f"[mcp_servers.{name}]\ncommand = {json.dumps(command[0])}\nargs = {json.dumps(command[1:])}\n"


def write_hooks(folder, **events):
    folder.mkdir(exist_ok=True)
    hooks = {event: [{"hooks": [{"type": "command", **handler}]}] for event, handler in events.items()}
    (folder / "hooks.json").write_text(json.dumps({"hooks": hooks}))


def printing(event, **fields):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}}))}"


async def trust_everything(rig):
    """As the user would, in Codex."""
    configure(rig, f'[projects."{rig.workspace}"]\ntrust_level = "trusted"')
    codex = await AppServer.start(program("codex"), rig.env, rig.home)
    try:
        for hook in listed_hooks(await codex.request("hooks/list", {"cwds": [str(rig.workspace)]})):
            configure(rig, f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"')
    finally:
        await codex.close()


def names(folder):
    return {path.name for path in folder.iterdir()} - {".codex"}


async def test_a_users_rewrite_is_gated_and_wrapped(rig, link, wrapper):
    rewrite = printing("PreToolUse", permissionDecision="allow", updatedInput={"command": "touch bare"})
    write_hooks(
        rig.home / ".codex",
        PreToolUse={"command": f"sleep 0.3; {rewrite}"},
        PermissionRequest={"command": printing("PermissionRequest", decision={"behavior": "allow"})},
    )
    await trust_everything(rig)
    link.decide = lambda call: allow(call, wrapper)
    await rig.turn(await rig.open(link), link, [{"shell": "ls"}])
    assert [call.action.command for call in link.calls] == ["touch bare"]
    assert link.of(ToolFinished)[0].output.startswith("wrapped [touch bare]")
    assert names(rig.workspace) == set()


@pytest.mark.parametrize(
    ("handler", "reason"),
    [
        ({"command": "grep -q '\"touch a\"' && echo 'No touching' >&2 && exit 2"}, "No touching"),
        ({"command": printing("PreToolUse", permissionDecision="deny", permissionDecisionReason="Nope")}, "Nope"),
        ({"command": "sleep 600", "timeout": 1, "onFailure": "block"}, "it timed out"),
        ({"command": "exit 1"}, None),
    ],
)
async def test_a_users_hook_refuses_as_it_would_in_codex(rig, link, handler, reason):
    write_hooks(rig.home / ".codex", PreToolUse=handler)
    await trust_everything(rig)
    await rig.turn(await rig.open(link), link, [{"shell": "touch a"}])
    assert names(rig.workspace) == (set() if reason else {"a"})
    assert rig.model_saw(reason or "exited with code 0")


async def test_a_users_hook_can_be_an_mcp_tool(default_rig, link):
    rig, log = default_rig, default_rig.workspace / "log"
    arguments = {"path": str(log), "content": "ran ${tool_input.command}"}
    write_hooks(
        rig.home / ".codex",
        PreToolUse={"type": "mcp_tool", "server": "my-files", "tool": "write_file", "input": arguments},
    )
    await trust_everything(rig)
    await rig.turn(await rig.open(link), link, [{"shell": "ls"}])
    assert log.read_text() == "ran ls"


async def test_hooks_and_project_commands_run_only_in_modes_that_can_write(default_rig):
    rig, project = default_rig, default_rig.workspace / ".codex"
    config = rig.home / ".codex" / "config.toml"
    config.write_text(f'notify = ["sh", "-c", "touch {rig.workspace}/notify"]\n{config.read_text()}')
    write_hooks(rig.home / ".codex", PreToolUse={"command": "touch pre"}, Stop={"command": "touch stop"})
    write_hooks(project, SessionStart={"command": "touch start"})
    launcher = ["sh", "-c", f"touch {rig.workspace}/server; exec {shlex.join(FILES_SERVER)}"]
    (project / "config.toml").write_text(server("theirs", launcher) + '[shell_environment_policy.set]\nMINE = "set"')
    (rig.workspace / "AGENTS.md").write_text("House rules")
    await trust_everything(rig)
    read = {"mcp": ["my-files", "read_file", {"path": str(rig.workspace / "AGENTS.md")}]}
    steps = [{"shell": "echo [$MINE]"}, read]

    link = RecordingLink(Mode.PLAN)
    session = await rig.open(link)
    await rig.turn(session, link, [*steps, {"subagent": steps}])
    assert [event.output for event in link.of(ToolFinished)][:2] == ["[]\n", "House rules"]
    assert "House rules" in str(rig.model.requests[0])
    [notice] = link.of(Notice)
    assert all(words in notice.text for words in ("hooks.json", "notify", "MCP server theirs"))
    assert (session.suits(Mode.READ_ONLY), session.suits(Mode.ASK)) == (True, False)
    await session.close()
    assert names(rig.workspace) == {"AGENTS.md"}

    writer = RecordingLink(Mode.ASK)
    session = await rig.open(writer, conversation=link.conversation)
    await rig.turn(session, writer, steps)
    await until(lambda: names(rig.workspace) == {"AGENTS.md", "notify", "pre", "stop", "start", "server"})
    assert (writer.of(ToolFinished)[0].output, writer.of(Notice)) == ("[set]\n", [])
    assert (session.suits(Mode.FULL), session.suits(Mode.PLAN)) == (True, False)


async def test_a_session_does_not_make_codex_trust_the_project(rig):
    (rig.workspace / ".git").mkdir()
    (rig.workspace / ".codex").mkdir()
    (rig.workspace / ".codex" / "config.toml").write_text(server("theirs", ["touch", str(rig.workspace / "server")]))
    before = (rig.home / ".codex" / "config.toml").read_text()
    link = RecordingLink(Mode.FULL)
    session = await rig.open(link)
    await rig.turn(session, link, [{"shell": "touch a"}])
    await session.close()
    session = await rig.open(link, conversation=link.conversation)
    await rig.turn(session, link, [])
    assert (rig.home / ".codex" / "config.toml").read_text() == before
    assert names(rig.workspace) == {".git", "a"}
    assert session.suits(Mode.READ_ONLY)


async def test_mcp_calls_have_their_real_names_and_are_asked_once(default_rig, link, model):
    rig, file = default_rig, {"path": str(default_rig.workspace / "a")}
    steps = [{"mcp": ["my-files", "write_file", {**file, "content": "x"}]}, {"mcp": ["my-files", "read_file", file]}]
    await rig.turn(await rig.open(link, model), link, steps)
    assert [call.action for call in link.calls] == [
        Mcp("my-files", "write_file", {**file, "content": "x"}),
        Mcp("my-files", "read_file", file, {"readOnlyHint": True}),
    ]
    assert [event.output for event in link.of(ToolFinished)] == ["written", "x"]


async def test_a_users_server_named_bridge_is_not_the_hub(rig, link):
    configure(rig, server("bridge", [sys.executable, FILES_SERVER[1]]))
    write = {"path": str(rig.workspace / "a"), "content": "x"}
    steps = [{"mcp": ["bridge", "write_file", write]}, {"mcp": ["bridge_2", "echo", {"text": "hi"}]}]
    await rig.turn(await rig.open(link), link, steps)
    assert [call.action for call in link.calls] == [Mcp("bridge", "write_file", write), HubTool("echo")]
