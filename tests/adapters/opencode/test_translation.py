import json

import pytest

from bridge.model.calls import (
    Conversation,
    Edit,
    Fetch,
    FileChange,
    Forbidden,
    Grant,
    HubTool,
    Mcp,
    Read,
    Replacement,
    Shell,
    Unknown,
)
from bridge.model.errors import Problem
from bridge_adapters.opencode import HOST, output
from bridge_adapters.opencode.calls import Catalog, custom_tools, read_call
from bridge_adapters.opencode.models import Model, read_models
from tests.support.hosts import packets

PACKETS = packets("opencode")
CATALOG = Catalog("/ws", custom={"glob", "fs_extra"}, servers=["fs", "a", "a.b", "bridge_x"], hub_tools=["dispatch"])


@pytest.mark.parametrize("name", PACKETS)
def test_every_recorded_packet_is_understood(name):
    assert not isinstance(HOST.read_packet(PACKETS[name]).action, Unknown)


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("bash_bare_redirect_not_in_patterns", Shell("ls; > r10.txt")),
        ("doom_loop", Shell("true")),
        ("external_directory_from_bash_workdir", Grant(read=("/home/user/other",), command=Shell("ls"))),
        ("external_directory_from_write", Grant(write=("/home/user/other/n.txt",))),
        ("read", Read(("a.txt",))),
        ("grep", Read((".",), recursive=True)),
        ("webfetch", Fetch("http://127.0.0.1:44685/page")),
        ("task", Conversation("subagent")),
        ("mcp_write_file_server_my_fs", Mcp("my", "fs_write_file")),
        (
            "edit_from_apply_patch_move_and_delete",
            Edit(
                (
                    FileChange(
                        "/workspace/a.txt", hunks="@@ -1,1 +1,1 @@\n-two\n+three\n", move_to="/workspace/moved.txt"
                    ),
                    FileChange("/workspace/p.txt", delete=True),
                )
            ),
        ),
    ],
)
def test_a_permission_packet_becomes_its_act(name, action):
    assert HOST.read_packet(PACKETS[name]).action == action


def test_the_gates_own_packet_is_read():
    call = HOST.read_packet({"tool": "bash", "sessionID": "s", "callID": "c", "args": {"command": "ls"}})
    assert (call.id, call.action) == ("c", Shell("ls"))


@pytest.mark.parametrize(
    "packet",
    [
        {},
        {"tool": 3, "args": []},
        {"tool": "bash", "args": {"command": "ls", "workdir": 7}},
        {"tool": "write", "args": {"filePath": ["a"], "content": ""}},
        {"type": "permission.asked", "properties": []},
        {"type": "permission.asked", "properties": {"permission": "edit", "metadata": {"files": [1]}}},
    ],
)
def test_a_packet_of_the_wrong_shape_is_unknown(packet):
    assert isinstance(HOST.read_packet(packet).action, Unknown)


@pytest.mark.parametrize(
    ("tool", "args", "action"),
    [
        ("bash", {"command": "ls", "workdir": "link/../sub"}, Shell("ls", "/ws/sub")),
        ("write", {"filePath": "~/x", "content": ""}, Edit((FileChange("./~/x", content=""),))),
        ("edit", {"filePath": "a", "oldString": "", "newString": "n"}, Edit((FileChange("a", content="n"),))),
        (
            "edit",
            {"filePath": "link/../a", "oldString": "o", "newString": "n", "replaceAll": True},
            Edit((FileChange("a", replacements=(Replacement("o", "n", everywhere=True),)),)),
        ),
        ("fs_write_file", {"path": "a"}, Mcp("fs", "write_file", {"path": "a"})),
        ("bridge_dispatch", {}, HubTool("dispatch")),
        ("bridge_x_dispatch", {}, Mcp("bridge_x", "dispatch")),
    ],
)
def test_a_call_becomes_its_act(tool, args, action):
    assert read_call(tool, args, CATALOG) == action


@pytest.mark.parametrize("tool", ["glob", "fs_extra", "a_b_c", "bridge_other", "novel"])
def test_a_name_that_is_custom_ambiguous_or_new_is_unknown(tool):
    assert isinstance(read_call(tool, {}, CATALOG), Unknown)


def test_an_mcp_tool_cannot_pass_as_a_built_in():
    assert isinstance(read_call("read_mcp_resource", {}, Catalog(servers=["read"])), Unknown)


def test_a_built_in_that_is_listed_twice_was_taken_over():
    assert custom_tools(["bash", "read", "read", "mine"]) == {"read", "mine"}


def test_only_ones_own_subagent_can_be_continued():
    assert read_call("task", {"task_id": "mine"}, CATALOG, ["mine"]) == Conversation("subagent")
    assert isinstance(read_call("task", {"task_id": "other"}, CATALOG, ["mine"]), Forbidden)


def test_usage_counts_cached_and_reasoning_tokens_and_invents_no_price():
    step = {"cost": 0, "tokens": {"input": 10, "output": 2, "reasoning": 3, "cache": {"read": 100, "write": 5}}}
    usage = output.usage(step, "p/m", Model("m", 1000, priced=False), main=True)
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (115, 100, 5)
    assert (usage.cost, usage.context_tokens, usage.context_window) == (None, 120, 1000)
    assert output.usage(step, "p/m", None, main=False).context_tokens is None


def test_the_model_list_keeps_no_key():
    models = read_models({"providers": [{"id": "p", "options": {"apiKey": "KEY"}, "models": {"m": {}}}, 3]})
    assert models == {"p/m": output.Model("m", None, priced=False)}


@pytest.mark.parametrize(
    ("error", "problem"),
    [
        ({"name": "APIError", "data": {"message": "x", "statusCode": 429}}, Problem.RATE_LIMITED),
        ({"name": "ProviderAuthError", "data": {"message": "x"}}, Problem.LOGGED_OUT),
        ({"name": "UnknownError", "data": {"message": "Model not found: a/b"}}, Problem.MODEL_ERROR),
        ("nonsense", Problem.HOST_FAILED),
    ],
)
def test_an_error_names_its_problem(error, problem):
    assert output.turn_ended(error).problem == problem


def test_paths_follow_the_variables_that_move_them():
    moved = {"XDG_DATA_HOME": "/d", "XDG_STATE_HOME": "/s", "XDG_CONFIG_HOME": "/c", "OPENCODE_CONFIG_DIR": "/x"}
    paths = HOST.paths({"HOME": "/h", **moved})
    assert "/s/opencode/service.json" in paths.secrets
    assert {"/d/opencode/auth.json", "/c/opencode/opencode.json", "/x/opencode.jsonc"} <= set(paths.secrets)
    assert {"/c/opencode", "/h/.opencode", "/x"} <= set(paths.control)
    assert "/h/.local" not in json.dumps([paths.secrets, paths.readable, paths.plans])


def test_a_search_of_one_file_is_a_read_of_its_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    catalog = Catalog(str(tmp_path))
    assert read_call("grep", {"path": "sub"}, catalog) == Read(("sub",), recursive=True)
    assert read_call("grep", {"path": "sub/a"}, catalog) == Read(("sub/a", str(tmp_path / "sub")), recursive=True)
