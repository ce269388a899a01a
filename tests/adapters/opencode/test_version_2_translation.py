"""OpenCode 2's calls, asks, rules and project code, with no host running."""

import json
from pathlib import Path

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
from bridge_adapters.opencode import HOST, rules
from bridge_adapters.opencode.calls import Catalog
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v2.calls import read_call
from bridge_adapters.opencode.v2.denials import denial, hidden_tools_notice
from bridge_adapters.opencode.v2.project import project_code

CATALOG = Catalog("/work", custom={"deploy"}, servers=["my.files", "opencode"], hub_tools=["ask_user"], home="/ada")
PLAIN = Catalog("/work")
MOVE = "*** Begin Patch\n*** Update File: ~/a\n*** Move to: link/../b\n@@\n-x\n+y\n*** End Patch"


def rule(action, resource, effect="deny"):
    return {"action": action, "resource": resource, "effect": effect}


@pytest.mark.parametrize(
    ("tool", "args", "action"),
    [
        ("shell", {"command": "ls", "timeout": 5, "background": True}, Shell("ls")),
        ("shell", {"command": "ls", "workdir": "a/../../b"}, Shell("ls", "/b")),
        ("shell", {"command": "ls", "workdir": "~x"}, Shell("ls", "/work/~x")),
        ("shell", {"command": "ls", "workdir": "~//a/../b"}, Shell("ls", "/ada/b")),
        ("shell", {"command": "ls", "workdir": "~"}, Shell("ls", "/ada")),
        ("read", {"path": "/a/link/../b", "limit": 5}, Read(("/a/b",), first_lines=5)),
        ("read", {"path": "~/../x"}, Read(("~/../x",))),
        ("read", {"path": "~//etc/x"}, Read(("~/etc/x",))),
        ("read", {"path": "./~/x"}, Read(("./~/x",))),
        ("read", {"path": "~root/x"}, Read(("./~root/x",))),
        ("grep", {"pattern": "x", "path": "a.txt", "literal": True}, Read(("a.txt",), recursive=True)),
        ("glob", {"pattern": "*", "path": "undefined"}, Read((".",))),
        ("write", {"path": "~/a", "content": "x"}, Edit((FileChange("~/a", content="x"),))),
        (
            "edit",
            {"path": "a", "oldString": "x", "newString": "y", "replaceAll": True},
            Edit((FileChange("a", replacements=(Replacement("x", "y", True),)),)),
        ),
        ("patch", {"patchText": MOVE}, Edit((FileChange("~/a", hunks="@@\n-x\n+y\n", move_to="b"),))),
        ("webfetch", {"url": "https://a.example"}, Fetch("https://a.example")),
        ("subagent", {"agent": "general", "prompt": "Go", "sessionID": "ses_own"}, Conversation("subagent")),
        ("my_files_save", {"a": 1}, Mcp("my.files", "save", {"a": 1})),
        ("bridge_ask_user", {}, HubTool("ask_user")),
    ],
)
def test_a_call_means_what_opencode_will_do(tool, args, action):
    assert read_call(tool, args, CATALOG, ["ses_own"]) == action


@pytest.mark.parametrize(
    ("tool", "args", "kind"),
    [
        *((name, {}, Forbidden) for name in ("execute", "opencode_session_move", "opencode_worktree_create")),
        ("subagent", {"sessionID": "ses_other"}, Forbidden),
        ("shell", {"command": "ls", "cwd": "/etc"}, Forbidden),
        ("shell", {"command": ["ls"]}, Unknown),
        ("read", {"filePath": "a"}, Unknown),
        ("bash", {"command": "ls"}, Unknown),
        ("deploy", {}, Unknown),
        ("opencode_models", {}, Unknown),  # The server named `opencode` could have such a tool.
    ],
)
def test_what_cannot_be_read_or_would_leave_the_gate_is_not_taken_for_something_else(tool, args, kind):
    assert type(read_call(tool, args, CATALOG)) is kind


def test_a_read_of_a_missing_file_names_the_lookalike_that_opencode_opens(tmp_path):
    (theirs := tmp_path / "Ada\u2019s cafe\u0301.txt").touch()
    asked = "Ada's caf\u00e9.txt"
    assert read_call("read", {"path": asked}, Catalog(str(tmp_path))).paths == (asked, str(theirs))


def test_packets_are_read_with_no_session():
    def ask(action, *resources):
        data = {"id": "per_1", "action": action, "resources": list(resources), "source": {"id": "call_1"}}
        return HOST.read_packet({"type": "permission.asked", "data": data})

    hook = HOST.read_packet({"kind": "call", "tool": "shell", "id": "call_1", "input": {"command": "ls"}})
    assert (hook.id, hook.action, ask("read", ".env").id) == ("call_1", Shell("ls"), "call_1")
    assert ask("read", ".env").action == Read((".env",))
    assert ask("edit", "a", "/b").action.paths == ("a", "/b")
    assert ask("external_directory", "/etc/*").action == Grant(write=("/etc",))
    assert {type(each.action) for each in (ask("shell", "ls"), ask("edit"), ask("new", "*"))} == {Unknown}


@pytest.mark.parametrize(
    ("tool", "args", "denied"),
    [
        ("shell", {"command": "ls && git push origin"}, "shell: git push *"),
        ("shell", {"command": "git push --dry-run"}, None),
        ("write", {"path": "/work/a.lock", "content": ""}, "edit: *.lock"),
        ("read", {"path": "/etc/hosts"}, "external_directory: /etc/*"),
        ("subagent", {"agent": "explore"}, "subagent: explore"),
        ("subagent", {"agent": "general"}, None),
    ],
)
def test_opencodes_own_refusal_is_foreseen(tool, args, denied):
    held = [rule("*", "*", "allow"), rule("shell", "git push *"), rule("shell", "git push --dry-run", "allow")]
    held += [rule("edit", "*.lock"), rule("external_directory", "/etc/*"), rule("subagent", "explore")]
    project = OpenCodeProject(work := Path("/work"), (work,), None)
    reason = denial(held, tool, args, read_call(tool, args, PLAIN), project)
    assert (reason and reason.split("`")[-2]) == denied


def test_a_rule_that_hides_the_hubs_tools_is_named():
    assert "all of bridge's tools" in hidden_tools_notice([rule("*", "*")], ["a", "b"]).text
    assert hidden_tools_notice([rule("*", "*"), rule("bridge_*", "*", "allow")], ["a", "b"]) is None


def test_listed_rules_are_read_in_their_order(tmp_path):
    listed = [rule("shell", "git *"), rule("shell", "git log *", "allow"), rule("db_drop", "*"), rule("subagent", "x")]
    listed += [{"action": "shell", "effect": "allow"}, rule("shell", "git *")]
    config = {"permissions": listed, "mcp": {"servers": {"db": {"type": "local"}}}}
    (tmp_path / "opencode.json").write_text(json.dumps(config | {"agents": {"plan": {"permissions": listed[:1]}}}))
    *found, of_agent = rules.rules({"HOME": str(tmp_path / "home")}, [tmp_path])
    assert [(each.decision, each.translation.rules or each.translation.tools) for each in found] == [
        ("deny", (("prefix", "git"),)),
        ("allow", (("prefix", "git log"),)),
        ("deny", (("mcp", "db.drop"),)),
        ("deny", ("task", "subagent")),
        ("deny", (("prefix", "git"),)),
    ]
    assert [each.rank for each in found] == sorted({each.rank for each in found})
    assert (of_agent.text, of_agent.translation.rules) == ("shell: git * (agent plan)", ())


@pytest.mark.parametrize(
    ("name", "content", "is_code"),
    [
        (".opencode/plugins/own/index.js", "", True),
        (".opencode/agents/a.md", "---js\n{}\n---", True),
        (".opencode/tools/ignored.js", "", False),
        ("opencode.json", {"plugins": [{"package": "x"}]}, True),
        ("opencode.json", {"mcp": {"servers": {"a": {"command": ["x"]}}}}, True),
        ("opencode.json", {"providers": {"a": {"package": "@opencode/ai/providers/../../x"}}}, True),
        ("opencode.json", {"providers": {"a": {"package": "@opencode/ai/providers/openai-compatible"}}}, False),
        ("opencode.json", {"references": {"a": "owner/repository"}}, True),
        ("opencode.json", {"references": {"a": "../docs", "b": {"path": "docs"}}}, False),
    ],
)
def test_code_is_found_above_the_repository_too(tmp_path, name, content, is_code):
    (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    project = OpenCodeProject(inner := tmp_path / "repository", (inner,), inner / ".git")
    assert bool(project_code(project, {"HOME": str(tmp_path / "home")})) == is_code
