"""Each recorded packet is an act, and an act has one row of the mode table on every host."""

import dataclasses

import pytest

from bridge.hub.context import Context
from bridge.hub.gate.checking import Checker, Subject
from bridge.model.modes import Mode
from tests.support.hosts import HOST_NAMES, packets

# The effect, then the decision in each mode. `a/b` is a with the sandbox and b without it.
ACTS = {
    "read": "read allow allow allow allow allow",
    "read outside": "read deny ask ask ask allow",
    "conversation": "read allow allow allow allow allow",
    "hub tool": "other allow allow allow allow allow",
    "web fetch": "network ask ask ask ask allow",
    "write": "write deny deny ask allow allow",
    "write by a command that is no plain file operation": "write deny deny ask allow/ask allow",
    "write with no target shown": "write deny deny ask ask allow",
    "write to a control file": "write deny deny ask ask allow",
    "write outside": "write deny deny ask ask allow",
    "write to the plan file": "write deny allow allow allow allow",
    "execute": "execute deny allow/ask ask allow/ask allow",
    "network": "network deny ask ask ask allow",
    # Confined in `plan`, both land on the overlay. With no sandbox, a pull would change the real files.
    "fetch": "network deny allow/ask ask allow/ask allow",
    "pull": "network deny allow/deny ask allow/ask allow",
    "repository change": "other deny deny ask ask allow",
    "unknown": "other deny deny ask ask allow",
    "other MCP tool": "other deny ask ask ask allow",
}

PACKETS = {
    "claude": {
        "read": """ask.bash.forced_by_hook ask.bash.forced_by_ask_rule hook.bash.safe_command ask.mcp.read
            ask.mcp.server_name_with_separators ask.read.outside_workspace""",  # the last reads a system folder
        "conversation": "ask.exit_plan_mode ask.user_question ask.skill hook.enter_plan_mode",
        "hub tool": "ask.mcp.in_process_server",
        "web fetch": "ask.web_fetch",
        "write": """ask.bash.touch ask.bash.subagent ask.write ask.write.plan_mode ask.edit ask.notebook_edit
            ask.mcp.write ask.monitor hook.write.subagent hook.mcp.write hook.write.memory_file""",
        "write to a control file": "ask.write.settings_file",
        "write to the plan file": "hook.write.plan_file",
        "execute": "ask.bash.interpreter",
        "repository change": "ask.workflow hook.agent.worktree hook.enter_worktree hook.cron_create.durable",
    },
    "codex": {
        "read": """command_read_untrusted command_pipeline_no_login command_other_shell_and_cwd
            mcp_approval_read_prompt_mode""",
        "conversation": "mcp_server_form request_user_input",
        "write": """command_dangerous_unescalated command_with_write_grant file_change_item_started permissions_write
            mcp_item_started mcp_approval_write mcp_approval_no_annotations hook_bash hook_bash_apply_patch
            hook_apply_patch hook_mcp_from_code_mode hook_mcp_sanitised_name hook_in_subagent
            hook_request_permissions command_retry_without_sandbox""",
        "write by a command that is no plain file operation": "hook_permission_request command_apply_patch_in_compound",
        "write with no target shown": "file_change_approval",
        "execute": "command_nested_quotes",
        "network": "permissions_network",
        "pull": "command_escalated",
        "unknown": "command_write_stdin dynamic_tool_call",
    },
    "opencode": {
        "read": """bash_simple bash_workdir_not_in_packet read glob grep mcp_read_text_file_server_my_fs
            mcp_resource_read doom_loop""",
        "read outside": "external_directory_from_bash external_directory_from_bash_workdir",
        "conversation": "todowrite task question skill question_multiple question_from_plan_exit",
        "web fetch": "webfetch",
        "write": """edit_from_write_tool edit_from_edit_tool edit_from_apply_patch_add bash_in_child_session
            edit_from_apply_patch_move_and_delete bash_compound_patterns_omit_cd_and_redirect
            bash_subshell_redirect_not_in_patterns bash_bare_redirect_not_in_patterns""",
        "write with no target shown": "mcp_write_file_server_my_fs",
        "write outside": "external_directory_from_write edit_outside_workspace bash_redirect_outside_workspace",
        "other MCP tool": "mcp_delete-all_server_get.notes",
    },
}
CASES = [(host, name, act) for host, acts in PACKETS.items() for act, names in acts.items() for name in names.split()]


@pytest.fixture(scope="module", params=[True, False], ids=["sandbox", "gate-only"])
def assert_act(request, tmp_path_factory):
    env = {"HOME": "/home/user", "BRIDGE_HOME": str(tmp_path_factory.mktemp("data")), "PATH": "/usr/bin:/bin"}
    context, checkers = Context.of(env), []
    for mode in (each for each in Mode if each is each.ruled_as):
        facts = Checker.in_folder(context, "/workspace", mode).facts
        checkers.append(Checker(context, mode, dataclasses.replace(facts, sandboxed=request.param)))

    def assert_act(act, **subject):
        effect, *cells = ACTS[act].split()
        answers = [checker.check(Subject(**subject)) for checker in checkers]
        wanted = [(effect, cell.split("/")[0 if request.param else -1]) for cell in cells]
        assert [(each.effect.value, each.decision.value) for each in answers] == wanted, subject

    return assert_act


@pytest.mark.parametrize("host", HOST_NAMES)
def test_no_recorded_packet_is_left_out(host):
    assert sorted(name for of, name, _ in CASES if of == host) == sorted(packets(host))


@pytest.mark.parametrize(("host", "name", "act"), CASES)
def test_a_recorded_packet_gets_its_acts_row(assert_act, host, name, act):
    assert_act(act, host=host, packet=packets(host)[name])


def claude(tool, arguments, **more):
    request = {"subtype": "can_use_tool", "tool_name": tool, "input": arguments, **more}
    return {"host": "claude", "packet": {"request": request}}


def codex(tool, arguments):
    return {"host": "codex", "packet": {"tool_name": tool, "tool_input": arguments}}


def opencode(permission, **details):
    asked = {"permission": permission, "patterns": ["*"], "metadata": details}
    return {"host": "opencode", "packet": {"type": "permission.asked", "properties": asked}}


@pytest.mark.parametrize(
    ("command", "act"),
    [
        ("git log --oneline | head", "read"),
        ("cat /home/user/other/a", "read outside"),
        ("touch a", "write"),
        ("echo x > a", "write"),
        ("truncate -s0 a", "write by a command that is no plain file operation"),
        ("touch .git/hooks/pre-commit", "write to a control file"),
        ("touch ../a", "write outside"),
        ("pytest", "execute"),
        ("git fetch", "fetch"),
    ],
)
def test_a_command_is_the_same_on_every_host(assert_act, command, act):
    assert_act(act, shell=command)
    assert_act(act, **claude("Bash", {"command": command}))
    assert_act(act, **codex("Bash", {"command": command}))
    assert_act(act, **opencode("bash", command=command))


@pytest.mark.parametrize(
    ("path", "act"),
    [
        ("/workspace/a", "write"),
        ("/workspace/../a", "write outside"),
        *((f"/workspace/{name}/a", "write to a control file") for name in (".git", ".claude", ".codex", ".opencode")),
    ],
)
def test_an_edit_is_the_same_on_every_host_and_by_mcp(assert_act, path, act):
    arguments = {"path": path, "content": "x"}
    assert_act(act, **claude("Write", {"file_path": path, "content": "x"}))
    assert_act(act, **codex("apply_patch", {"command": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"}))
    assert_act(act, **opencode("edit", filepath=path))
    assert_act(act, mcp={"server": "fs", "tool": "write_file", "input": arguments})
    assert_act(act, **claude("mcp__fs__write_file", arguments, mcp_server={"name": "fs"}))
    assert_act(act, **codex("mcp__fs__write_file", arguments))
    gated = {"tool": "fs_write_file", "args": arguments, "servers": ["fs"]}
    assert_act(act, host="opencode", packet=gated)


@pytest.mark.parametrize(
    ("name", "act"),
    [
        ("fs_read_file", "read"),
        ("github_list_issues", "read"),
        ("filesystem_write_file", "write with no target shown"),
        ("search_frobnicate", "other MCP tool"),
        ("get_notes_sweep", "other MCP tool"),
    ],
)
def test_a_servers_name_is_not_taken_for_its_tools_verb(assert_act, name, act):
    assert_act(act, **opencode(name))


@pytest.mark.parametrize(
    "permissions",
    [
        None,
        "all",
        {"disk": True},
        {"fileSystem": "write"},
        {"fileSystem": {"write": "/workspace"}},
        {"fileSystem": {"write": [7]}},
        {"fileSystem": {"append": ["/workspace"]}},
        {"fileSystem": {"entries": [{"path": {"type": "special", "value": "root"}, "access": "write"}]}},
        {"fileSystem": {"entries": [{"path": {"type": "path", "path": "/workspace"}}]}},
    ],
)
def test_a_grant_that_cannot_be_read_is_a_write(assert_act, permissions):
    packet = {"method": "item/permissions/requestApproval", "params": {"permissions": permissions}}
    assert_act("write with no target shown", host="codex", packet=packet)
    assert_act("write with no target shown", **codex("request_permissions", {"permissions": permissions}))


@pytest.mark.parametrize("host", HOST_NAMES)
def test_a_packet_that_cannot_be_read_is_unknown(assert_act, host):
    assert_act("unknown", host=host, packet={"hello": 1})
