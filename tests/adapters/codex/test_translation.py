import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.calls import Conversation, Edit, FileChange, Forbidden, Grant, HubTool, Mcp, Read, Shell, Unknown
from bridge.model.cards import Reply
from bridge.model.errors import Problem
from bridge_adapters.codex import HOST, actions, output, questions, user_hooks
from bridge_adapters.codex.binary import native_program
from bridge_adapters.codex.mcp_tools import McpTools
from tests.support.hosts import packets, program

PACKETS = packets("codex")
PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n"
WRITE = {"path": "/workspace/c", "content": "x"}
WRITE_HINTS = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": True, "openWorldHint": False}


def added(path):
    return Edit((FileChange(path, content="x\n"),))


EXPECTED = {
    "command_read_untrusted": Shell("cat note.txt", "/workspace"),
    "command_nested_quotes": Shell("python3 -c \"open('py','w')\"", "/workspace"),
    "command_escalated": Shell("git pull", "/workspace"),
    "command_pipeline_no_login": Shell("rg note . | head -3", "/workspace"),
    "command_other_shell_and_cwd": Shell("ls", "/usr"),
    "command_dangerous_unescalated": Shell("rm -rf build", "/workspace"),
    "command_retry_without_sandbox": Shell("printf x > redir", "/workspace"),
    "command_with_write_grant": Grant(write=("/workspace",), command=Shell("cat note.txt", "/workspace")),
    "command_write_stdin": Unknown("it is input for a program that is already running"),
    "command_apply_patch_in_compound": Shell(
        "cd . && true; apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: shpatch\n+x\n*** End Patch\nEOF",
        "/workspace",
    ),
    "file_change_item_started": Edit(
        (
            FileChange("/workspace/old.txt", delete=True),
            FileChange("/workspace/note.txt", hunks="@@ -1 +1 @@\n-note\n+new\n", move_to="/workspace/moved.txt"),
        )
    ),
    "file_change_approval": Grant(unreadable=True),
    "permissions_write": Grant(write=("/workspace",)),
    "permissions_network": Grant(network=True),
    "mcp_item_started": Mcp("fs", "write_file", WRITE, {"readOnlyHint": False}),
    "mcp_approval_write": Mcp("fs", "write_file", WRITE, WRITE_HINTS),
    "mcp_approval_read_prompt_mode": Mcp(
        "fs", "list_directory", {"path": "/workspace"}, {"readOnlyHint": True, "openWorldHint": False}
    ),
    "mcp_approval_no_annotations": Mcp("my-notes", "save-note", {"path": "/workspace/n"}),
    "mcp_server_form": Conversation("question"),
    "request_user_input": Conversation("question"),
    "dynamic_tool_call": Unknown("bridge gives Codex no dynamic tools"),
    "hook_bash": Shell("touch touch"),
    "hook_bash_apply_patch": added("shpatch"),
    "hook_apply_patch": added("/workspace/patch"),
    "hook_mcp_from_code_mode": Mcp("fs", "write_file", {"path": "/workspace/mcpw", "content": "x"}),
    "hook_mcp_sanitised_name": Mcp("my_notes", "save_note", {"path": "/workspace/n"}),
    "hook_in_subagent": added("/workspace/patch"),
    "hook_request_permissions": Grant(write=("/workspace",)),
    "hook_permission_request": Shell("truncate -s0 esc"),
}

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize("name", PACKETS)
def test_recorded_packet(name):
    assert HOST.read_packet(PACKETS[name]).action == EXPECTED[name]


def test_the_gates_own_packet_reads_as_the_hook_inside_it():
    hook = PACKETS["hook_bash"]
    carried = {"method": "tools/call", "params": {"name": "pre_tool_use", "arguments": hook}}
    assert HOST.read_packet(carried) == HOST.read_packet(hook)


@given(st.data())
def test_a_field_of_the_wrong_shape_never_raises(data):
    packet = place = json.loads(json.dumps(data.draw(st.sampled_from(list(PACKETS.values())))))
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (isinstance(place[key], dict | list) and place[key] and data.draw(st.integers(0, 4))):
            break
        place = place[key]
    place[key] = data.draw(JSON)
    call = HOST.read_packet(packet)
    assert isinstance(call.id, str)
    assert isinstance(call.input, dict)


@pytest.mark.parametrize(
    ("command", "action"),
    [
        (f"apply_patch <<'EOF'\n{PATCH}EOF\n", added("/w/a")),
        (f"applypatch <<END\n{PATCH}END", added("/w/a")),
        (f"cd 'my dir' && apply_patch <<\"EOF\"\n{PATCH}EOF", added("/w/my dir/a")),
        (f"cd /etc && apply_patch <<EOF\n{PATCH}EOF", added("/etc/a")),
        (f"apply_patch <<EOF\n{PATCH.replace(': a', ': link/../a')}EOF", added("/w/a")),
    ],
)
def test_a_patch_heredoc_is_an_edit(command, action):
    assert actions.command_action(command, "/w") == action


@pytest.mark.parametrize(
    "command",
    [
        f"apply_patch <<EOF\n{PATCH}EOF\nrm b",
        f"apply_patch <<EOF\n{PATCH}EOF\nrm b\nEOF",
        f"apply_patch <<EOF; rm b\n{PATCH}EOF",
        f"cd $HOME && apply_patch <<EOF\n{PATCH}EOF",
        f"cd ~ && apply_patch <<EOF\n{PATCH}EOF",
        f"cd - && apply_patch <<EOF\n{PATCH}EOF",
    ],
)
def test_anything_more_than_a_patch_is_a_command(command):
    assert actions.command_action(command, "/w") == Shell(command, "/w")


@pytest.mark.parametrize(
    "permissions",
    [
        None,
        {"camera": True},
        {"network": "yes"},
        {"fileSystem": {"write": "/w"}},
        {"fileSystem": {"write": [3]}},
        {"file_system": {"execute": ["/w"]}},
        {"fileSystem": {"entries": [{"path": {"type": "special", "value": {"kind": "root"}}, "access": "write"}]}},
    ],
)
def test_a_grant_that_cannot_be_read(permissions):
    assert actions.grant(permissions).unreadable


@pytest.mark.parametrize(
    ("tool", "arguments", "action"),
    [
        ("collaborationspawn_agent", {}, Conversation("subagent")),
        ("multi_agent_v1wait_agent", {}, Conversation("subagent")),
        ("view_image", {"path": "a.png"}, Read(("a.png",))),
        ("mcp__bridge__dispatch", {}, HubTool("dispatch")),
    ],
)
def test_tools_by_their_hook_names(tool, arguments, action):
    assert HOST.read_packet({"tool_name": tool, "tool_input": arguments}).action == action


@pytest.mark.parametrize("tool", ["clockBash", "othersleep", "mcp__a__b__c", "view_image", ""])
def test_other_tools_are_unknown(tool):
    assert isinstance(HOST.read_packet({"tool_name": tool, "tool_input": {}}).action, Unknown)


def test_mcp_names_are_resolved_against_the_threads_servers():
    tools = McpTools([], "bridge", ["echo"])
    tools.add({"name": "my-notes", "tools": {"save-note": {"annotations": {"readOnlyHint": False}}}})
    tools.add({"name": "a", "tools": {"b__c": {}, "b__d": {}}})
    tools.add({"name": "a__b", "tools": {"c": {}}})
    assert tools.action("mcp__my_notes__save_note", {}) == Mcp("my-notes", "save-note", {}, {"readOnlyHint": False})
    assert tools.action("mcp__a__b__d", {}) == Mcp("a", "b__d")
    assert tools.action("mcp__bridge__echo", {}) == HubTool("echo")
    assert isinstance(tools.action("mcp__a__b__c", {}), Unknown)
    assert isinstance(tools.action("mcp__other__echo", {}), Unknown)
    assert isinstance(tools.action("mcp__bridge__pre_tool_use", {}), Forbidden)


@pytest.mark.parametrize(
    ("error", "problem"),
    [
        ({"codexErrorInfo": {"responseTooManyFailedAttempts": {"httpStatusCode": 429}}}, Problem.RATE_LIMITED),
        ({"codexErrorInfo": "other", "message": "Failed to refresh token: 404 Not Found"}, Problem.LOGGED_OUT),
        ({"codexErrorInfo": "usageLimitExceeded"}, Problem.RATE_LIMITED),
        ({"codexErrorInfo": {"httpConnectionFailed": {"httpStatusCode": 401}}}, Problem.LOGGED_OUT),
        ({"codexErrorInfo": "other", "message": "Missing environment variable: `KEY`."}, Problem.LOGGED_OUT),
        ({"codexErrorInfo": "contextWindowExceeded"}, Problem.MODEL_ERROR),
        ({"codexErrorInfo": [1]}, Problem.MODEL_ERROR),
    ],
)
def test_errors(error, problem):
    assert output.turn_ended({"status": "failed", "error": error}).problem == problem


def test_a_proposed_plan_is_an_item_or_a_block_of_its_own():
    assert output.proposed_plan({"type": "plan", "text": "1. A\n"}) == "1. A"
    assert output.proposed_plan({"type": "agentMessage", "text": "So:\n<proposed_plan>\nB\n</proposed_plan>"}) == "B"
    assert output.proposed_plan({"type": "agentMessage", "text": "Use <proposed_plan>x</proposed_plan> tags"}) == ""


def test_a_servers_form_is_answered_in_its_own_types():
    fields = {"size": {"type": "integer"}, "sure": {"type": "boolean"}, "colour": {"type": "string", "enum": ["red"]}}
    form = {"message": "Which?", "requestedSchema": {"properties": fields}}
    labels = [[choice.label for choice in question.choices] for question in questions.form_questions(form)]
    assert labels == [[], ["Yes", "No"], ["red"]]
    reply = Reply(True, "", {"size": ("3",), "sure": ("No",), "colour": ("red",)})
    assert questions.form_answers(form, reply)["content"] == {"size": 3, "sure": False, "colour": "red"}
    assert questions.form_answers(form, Reply(True, "", {"size": ("big",)})) == {"action": "decline"}
    assert questions.form_answers(form, Reply(False, "")) == {"action": "decline"}


def test_hook_matchers():
    assert all(user_hooks.matches(matcher, "apply_patch") for matcher in ("", "*", "Edit|Write", "^apply_.*"))
    assert not any(user_hooks.matches(matcher, "apply_patch") for matcher in ("Bash", "apply", "^mcp__"))


def test_paths_follow_codex_home():
    paths = HOST.paths({"HOME": "/home/u", "CODEX_HOME": "/data/cx"})
    assert "/data/cx/auth.json" in paths.secrets
    assert {"/data/cx/skills", "/home/u/.agents/skills"} <= set(paths.readable)
    assert "/data/cx/rules" in paths.control


def test_importing_the_host_is_cheap():
    code = "import sys, bridge_adapters.codex; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.hosts
def test_only_npms_own_launcher_is_skipped(tmp_path):
    with open(native_program(program("codex")), "rb") as native:
        assert native.read(2) != b"#!"
    copy = shutil.copy(program("codex"), tmp_path / "codex")
    assert native_program(str(copy)) == str(copy)
