import json
import subprocess
import sys

import pytest

from bridge.model.calls import (
    Conversation,
    Edit,
    Fetch,
    FileChange,
    Forbidden,
    HubTool,
    Mcp,
    Read,
    Replacement,
    RepositoryChange,
    Shell,
    Unknown,
)
from bridge.model.errors import Problem
from bridge.model.events import Message, Reasoning, ReasoningDelta, TextDelta, TurnEnded, TurnStarted, Usage
from bridge_adapters.claude import HOST
from bridge_adapters.claude.calls import SessionFacts, ToolRequest, to_call
from bridge_adapters.claude.output import Output, ending
from bridge_adapters.claude.project import inert_definition, isolated_agents, read_project
from bridge_adapters.claude.schemas import McpOrigin
from bridge_adapters.claude.turns import ClaudeTurns
from bridge_adapters.claude.usage import usage
from tests.adapters.claude.files import put
from tests.support.hosts import packets

PACKETS = packets("claude")


def action(tool, arguments, facts=None, **fields):
    return to_call(ToolRequest("id", tool, arguments, "/w/sub", **fields), facts or SessionFacts(home="/home/u")).action


def with_each_value_wrong(value):
    yield from (None, 7, "text", [], [None], {})
    if isinstance(value, dict):
        yield from (value | {key: wrong} for key in value for wrong in with_each_value_wrong(value[key]))
    elif isinstance(value, list) and value:
        yield from ([wrong] for wrong in with_each_value_wrong(value[0]))


@pytest.mark.parametrize("name", PACKETS)
def test_every_recorded_packet_is_read_and_no_wrong_shape_raises(name):
    call = HOST.read_packet(PACKETS[name])
    assert call.id.startswith("toolu_")
    assert not isinstance(call.action, Unknown)
    for packet in with_each_value_wrong(PACKETS[name]):
        HOST.read_packet(packet)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ask.bash.touch", Shell("touch b")),
        ("ask.monitor", Shell("touch mon")),
        ("hook.bash.safe_command", Shell("ls", "/workspace")),
        ("ask.edit", Edit((FileChange("/workspace/a.txt", replacements=(Replacement("alpha", "beta"),)),))),
        ("ask.notebook_edit", Edit((FileChange("/workspace/n.ipynb", hunks="@@ replace cell c1\n+2\n"),))),
        ("hook.write.subagent", Edit((FileChange("/workspace/f", content="x"),))),
        ("ask.read.outside_workspace", Read(("/etc/debian_version",))),
        ("ask.mcp.server_name_with_separators", Mcp("my.hub__x", "list_allowed_directories")),
        ("ask.mcp.in_process_server", HubTool("agent_list")),
        ("ask.web_fetch", Fetch("http://127.0.0.1:38035/page")),
        ("ask.exit_plan_mode", Conversation("plan")),
    ],
)
def test_recorded_packets(name, expected):
    assert HOST.read_packet(PACKETS[name]).action == expected


@pytest.mark.parametrize("name", ["hook.agent.worktree", "hook.enter_worktree", "hook.cron_create.durable"])
def test_tools_that_change_the_repository_unasked(name):
    assert isinstance(HOST.read_packet(PACKETS[name]).action, RepositoryChange)


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Read", {"file_path": " link/../a "}, Read(("/w/sub/a",))),
        ("Read", {"file_path": "~/.ssh/key"}, Read(("/home/u/.ssh/key",))),
        ("Glob", {"pattern": "**/*.py"}, Read(("/w/sub",))),
        ("Glob", {"pattern": "../../etc/pass*", "path": "/w/a"}, Read(("/etc",))),
        ("Grep", {"pattern": "x"}, Read(("/w/sub",), recursive=True)),
        ("Edit", {"file_path": "/a", "old_string": "", "new_string": "x"}, Edit((FileChange("/a", content="x"),))),
        ("CronCreate", {"durable": "false"}, Conversation("reminder")),
        ("WebSearch", {"query": "q"}, Fetch()),
    ],
)
def test_built_in_tools(tool, arguments, expected):
    assert action(tool, arguments) == expected


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("NewTool", {}),
        ("Bash", {"command": ["ls"]}),
        ("Bash", None),
        ("Monitor", {"ws": {"url": "ws://x"}}),
        ("mcp__bridge__dispatch", {}),
    ],
)
def test_what_cannot_be_read_is_unknown(tool, arguments):
    assert isinstance(action(tool, arguments), Unknown)


def test_a_message_may_go_only_to_the_sessions_own_subagents():
    facts = SessionFacts(own_agents={"a1"})
    assert action("SendMessage", {"to": "a1"}, facts) == Conversation("subagent")
    assert isinstance(action("SendMessage", {"to": "a2"}, facts), Forbidden)


def test_an_mcp_tool_gets_its_real_name_and_its_hints():
    facts = SessionFacts(
        servers=[{"name": "db", "tools": [{"name": "table.drop", "annotations": {"destructive": True}}]}]
    )
    found = action("mcp__db__table_drop", {}, facts, server=McpOrigin(name="db", source="user"))
    assert found == Mcp("db", "table.drop", {}, {"destructiveHint": True})


def delta(index, kind, field):
    event = {"type": "content_block_delta", "index": index, "delta": {"type": kind, field: "x"}}
    return {"type": "stream_event", "event": event}


def whole(**block):
    return {"type": "assistant", "uuid": "u", "message": {"id": "m", "content": [block]}}


COUNTS = {"input_tokens": 1, "output_tokens": 0}
FRAMES = [
    {"type": "stream_event", "event": {"type": "message_start", "message": {"id": "m", "usage": COUNTS}}},
    delta(0, "thinking_delta", "thinking"),
    whole(type="thinking", thinking="x"),
    delta(1, "text_delta", "text"),
    whole(type="text", text="x"),
    whole(type="tool_use", id="t", name="TodoWrite", input={"todos": [{"content": "c", "status": "completed"}]}),
    {
        "type": "user",
        "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": [{"text": "ok"}]}]},
    },
    {"type": "system", "subtype": "api_retry", "error_status": 429, "attempt": 1},
    {"type": "result", "is_error": True, "errors": ["e"], "model_usage_since_last_result": {"m": {"costUSD": 1}}},
]


def test_deltas_and_their_whole_share_an_id():
    output = Output()
    assert [event for frame in FRAMES[:5] for event in output.events(frame)] == [
        Usage(input_tokens=1, price_follows=True, context_tokens=1),
        ReasoningDelta(message="m:0", text="x"),
        Reasoning(id="m:0", text="x"),
        TextDelta(message="m:1", text="x"),
        Message(id="m:1", role="assistant", text="x"),
    ]


def test_frames_of_the_wrong_shape_leave_later_ones_readable():
    output = Output()
    for frame in FRAMES:
        for wrong in filter(lambda wrong: isinstance(wrong, dict), with_each_value_wrong(frame)):
            list(output.events(wrong))
            output.ending(wrong)
    assert [event.text for event in output.events(whole(type="text", text="still here"))] == ["still here"]


def test_usage_adds_up_the_models_and_counts_cached_input():
    uncached = {"cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
    small = uncached | {"inputTokens": 1, "outputTokens": 2, "costUSD": 0.25, "contextWindow": 200}
    main = {
        "inputTokens": 10,
        "cacheReadInputTokens": 20,
        "cacheCreationInputTokens": 30,
        "outputTokens": 0,
        "costUSD": 0.5,
        "contextWindow": 900,
    }
    assert usage({"model_usage_since_last_result": {"small": small, "big[1m]": main}}, "big", 70) == Usage(
        input_tokens=61,
        cached_tokens=20,
        output_tokens=2,
        cost=0.75,
        context_tokens=70,
        context_window=900,
        model="big[1m]",
    )


@pytest.mark.parametrize(
    ("status", "kind", "problem"),
    [
        (429, "", Problem.RATE_LIMITED),
        (500, "", Problem.MODEL_ERROR),
        (None, "authentication_failed", Problem.LOGGED_OUT),
    ],
)
def test_a_failed_request_is_a_failure_whatever_its_subtype(status, kind, problem):
    result = {"subtype": "success", "is_error": True, "api_error_status": status, "result": "Its words."}
    assert ending(result, kind) == TurnEnded(status="failed", error="Its words.", problem=problem)


def test_neither_a_late_result_nor_the_hosts_own_turn_ends_the_next():
    events = []
    turns = ClaudeTurns(events.append, ending)
    init = {"type": "system", "subtype": "init"}

    def result(*prompts):
        return {"type": "result", "user_message_uuids": list(prompts)}

    turns.sent("first")
    turns.follow(result("first"))
    turns.sent("second")
    for frame in (init, result(), {"type": "command_lifecycle", "command_uuid": "second", "state": "started"}, init):
        turns.follow(frame)
    turns.follow(result("first"))
    assert len(events) == 1
    for frame in (result("second"), result("second"), init, result()):
        turns.follow(frame)
    assert [type(event) for event in events] == [TurnEnded, TurnEnded, TurnStarted, TurnEnded]


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: a\nhooks:\n  Stop: x\n---\nbody",
        '---\nname: a\n"hooks": {Stop: x}\n---\nbody',
        "---\n  hooks: x\n  name: a\n---\nbody",
        "---\n{name: a, hooks: x}\n---\nbody",
        "---\nname: a\rhooks: x\n---\nbody",
        "---\nhooks: x\n--- body",
    ],
)
def test_a_copied_definition_has_no_hooks(text, tmp_path):
    assert "hooks" not in inert_definition(text, tmp_path / "a.md", tmp_path).split("---\n")[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_definition_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents" / "a.md").write_text("---\r\nname: apart\r\nisolation: worktree\r\n---\r\n", encoding)
    assert isolated_agents(tmp_path) == {"apart"}


def test_trust_reaches_subfolders_and_worktrees_but_no_other_repository(tmp_path):
    env, main = {"HOME": str(tmp_path)}, tmp_path / "main"
    put(tmp_path / ".claude.json", {"projects": {str(main): {"hasTrustDialogAccepted": True}}})
    put(main / ".git" / "worktrees" / "tree" / "gitdir", f"{tmp_path}/tree/.git\n")
    put(main / "clone" / ".git" / "HEAD", "")
    for name in ("tree", "pretender"):
        put(tmp_path / name / ".git", f"gitdir: {main}/.git/worktrees/tree\n")
    folders = ("main", "main/sub", "tree", "main/clone", "pretender")
    assert [read_project(tmp_path / name, env).trusted for name in folders] == [True, True, True, False, False]


def test_paths_follow_the_hosts_variables():
    paths = HOST.paths({"HOME": "/home/u", "CLAUDE_CONFIG_DIR": "/config", "CLAUDE_CODE_TMPDIR": "/scratch"})
    assert {"/config/.credentials.json", "/config/.claude.json"} <= set(paths.secrets)
    assert paths.plans == ("/config/plans",)
    assert all(path.startswith(("/config/", "/scratch/")) for path in (*paths.readable, *paths.control))


def test_importing_the_host_loads_neither_the_adapter_nor_aiohttp():
    code = "import json, sys, bridge_adapters.claude; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"aiohttp", "bridge_adapters.claude.adapter"} & set(loaded)
