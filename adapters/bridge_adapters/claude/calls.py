"""Translating the host's hook and permission requests into calls."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bridge.model.calls import (
    HUB_SERVER,
    Action,
    Call,
    Conversation,
    Edit,
    Fetch,
    FileChange,
    Forbidden,
    HubTool,
    Mcp,
    Read,
    Remote,
    Replacement,
    RepositoryChange,
    Shell,
    Unknown,
)
from bridge.model.places import is_within
from bridge_adapters.claude.shapes import Json, as_object, as_objects, as_text
from bridge_adapters.common.ranges import first_lines

_CONVERSATION = {
    "AskUserQuestion": "question",
    "EnterPlanMode": "plan",
    "ExitPlanMode": "plan",
    "Skill": "skill",
    "ToolSearch": "tool search",
    "RefreshMcpTools": "tool search",
    "WaitForMcpServers": "tool search",
    "ReadNotifications": "notifications",
    "ReportFindings": "report",
    "TaskStop": "background task",
    "CronList": "reminder",
    "ScheduleWakeup": "reminder",
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList"), "todos"),
}
_REPOSITORY = {
    "EnterWorktree": "adds a branch and a worktree",
    "ExitWorktree": "can remove a branch and its worktree",
    "CronDelete": "can remove a scheduled task from the project",
    "Workflow": "runs a script whose subagents can each add a branch and a worktree",
}
_RESOURCE_TOOLS = {
    "ListMcpResourcesTool": "list_resources",
    "ReadMcpResourceDirTool": "list_resources",
    "ReadMcpResourceTool": "read_resource",
}
_UNGATED = "in Anthropic's cloud, whose calls bridge cannot check"
_CLOUD_TASKS = {
    **dict.fromkeys(
        ("list", "get", "list_runs", "get_run_log"), Remote("only reads the account's scheduled tasks", read_only=True)
    ),
    "create": Remote(f"schedules an agent {_UNGATED}"),
    "update": Remote(f"changes a scheduled agent {_UNGATED}"),
    "run": Remote(f"starts an agent {_UNGATED}"),
    "create_webhook_trigger": Remote(f"lets outside events start an agent {_UNGATED}"),
}
_HINTS = ("readOnly", "destructive", "idempotent", "openWorld")


@dataclass(frozen=True, slots=True)
class ToolRequest:
    """What the two kinds of request have in common."""

    id: str
    tool: str
    input: object
    cwd: str | None = None
    """The shell's folder, which also anchors the file tools. Only the hook shows it."""
    agent_id: str = ""
    server: Json = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SessionFacts:
    """What a live session knows beyond the packet."""

    home: str | None = None
    memory: str | None = None
    agent: str | None = None
    servers: Sequence[Json] = ()
    """As `mcp_status` lists them."""
    own_agents: Collection[str] = ()
    isolated_agents: Collection[str] = ()
    """The kinds of subagent whose definition gives them a worktree."""


def read_packet(packet: Mapping[str, Any]) -> Call:
    request = as_object(as_object(packet).get("request"))
    transcripts = os.path.dirname(as_text(as_object(request.get("input")).get("transcript_path")))
    return to_call(read_request(request), SessionFacts(memory=f"{transcripts}/memory" if transcripts else None))


def read_request(request: Json) -> ToolRequest:
    match request.get("subtype"):
        case "hook_callback":
            fields = as_object(request.get("input"))
            arguments = fields.get("tool_input")
        case "can_use_tool":
            fields, arguments = request, request.get("input")
        case _:
            fields, arguments = {}, None
    return ToolRequest(
        id=as_text(fields.get("tool_use_id") or request.get("tool_use_id")),
        tool=as_text(fields.get("tool_name")),
        input=arguments,
        cwd=as_text(fields.get("cwd")) or None,
        agent_id=as_text(fields.get("agent_id")),
        server=as_object(fields.get("mcp_server")),
    )


def to_call(request: ToolRequest, facts: SessionFacts) -> Call:
    action: Action
    if not request.tool or not isinstance(request.input, dict):
        action = Unknown("the packet holds no tool call that bridge can read")
    elif request.server or request.tool.startswith("mcp__"):
        action = _mcp(request, request.input, facts.servers)
    else:
        action = _built_in(request, request.input, facts)
    return Call(request.id, request.tool, action, as_object(request.input), facts.agent)


def _built_in(request: ToolRequest, arguments: Json, facts: SessionFacts) -> Action:
    def place(path: str) -> str:
        return _as_the_host_opens(path, request.cwd, facts.home)

    def edit(change: FileChange) -> Edit:
        return Edit((change,), facts.memory if facts.memory and is_within(change.path, facts.memory) else None)

    match request.tool, arguments:
        case "Bash" | "Monitor", {"command": str(command)} if not arguments.get("ws"):
            return Shell(command, request.cwd)
        case "Read", {"file_path": str(path)}:
            return Read((place(path),), first_lines=first_lines(arguments))
        case "LSP", {"filePath": str(path)}:
            return Read((place(path),), first_lines=0)
        case "Glob", {"pattern": str(pattern)}:
            fixed = re.split(r"[^/]*[*?\[{]", pattern, maxsplit=1)[0]
            return Read((place(os.path.join(as_text(arguments.get("path")), fixed)),))
        case "Grep", {"pattern": str()}:
            return Read((place(as_text(arguments.get("path"))),), recursive=True)
        case "Write", {"file_path": str(path), "content": str(content)}:
            return edit(FileChange(place(path), content=content))
        case "Edit", {"file_path": str(path), "old_string": "", "new_string": str(content)}:
            return edit(FileChange(place(path), content=content))
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            replacement = Replacement(old, new, _is_set(arguments.get("replace_all")))
            return edit(FileChange(place(path), replacements=(replacement,)))
        case "NotebookEdit", {"notebook_path": str(path)}:
            return Edit((FileChange(place(path), hunks=_cell_hunk(arguments)),))
        case "WebFetch", {"url": str(url)}:
            return Fetch(url)
        case "WebSearch", _:
            return Fetch()
        case "RemoteTrigger", {"action": str(verb)} if verb in _CLOUD_TASKS:
            return _CLOUD_TASKS[verb]
        case "ListAgents", _:
            return Remote("only lists subagents and the user's other sessions", read_only=True)
        case "Agent" | "Task", {"isolation": "remote"}:
            return _CLOUD_TASKS["run"]
        case "Agent" | "Task", _:
            if arguments.get("isolation") or as_text(arguments.get("subagent_type")) in facts.isolated_agents:
                return RepositoryChange("adds a branch and a worktree for a subagent")
            return Conversation("subagent")
        case "CronCreate", _:
            if _is_set(arguments.get("durable")):
                return RepositoryChange("adds a scheduled task to the project")
            return Conversation("reminder")
        case "SendMessage", {"to": str(recipient)} if recipient == "main" or recipient in facts.own_agents:
            return Conversation("subagent")
        case "SendMessage", _:
            return Forbidden("it can reach other sessions; address `main`, or a subagent of this session by its id")
        case tool, _ if tool in _RESOURCE_TOOLS:
            return Mcp(as_text(arguments.get("server")), _RESOURCE_TOOLS[tool], arguments, {"readOnlyHint": True})
        case tool, _ if tool in _REPOSITORY:
            return RepositoryChange(_REPOSITORY[tool])
        case tool, _ if tool in _CONVERSATION:
            return Conversation(_CONVERSATION[tool])
    return Unknown(f"bridge does not know the tool {request.tool}, or these arguments of it")


def _is_set(flag: object) -> bool:
    """The host also takes a boolean that the model has quoted."""
    return bool(flag) and flag != "false"


def _as_the_host_opens(path: str, cwd: str | None, home: str | None) -> str:
    """The host trims a path and folds its `..` before any link is followed."""
    path = path.strip()
    if path == "~" or path.startswith("~/"):
        return os.path.normpath(home + path[1:]) if home else path
    return os.path.normpath(os.path.join(cwd or "", path))


def _cell_hunk(arguments: Json) -> str:
    heading = f"@@ {arguments.get('edit_mode') or 'replace'} cell {as_text(arguments.get('cell_id'))}".rstrip()
    return "".join([f"{heading}\n", *(f"+{line}\n" for line in as_text(arguments.get("new_source")).splitlines())])


def _mcp(request: ToolRequest, arguments: Json, servers: Sequence[Json]) -> Action:
    server = as_text(request.server.get("name"))
    spelled = _respelled(server)
    # The host tidies the underscores in the names of the account's connectors.
    prefixes = (f"mcp__{spelled}__", f"mcp__{re.sub('_+', '_', spelled).strip('_')}__")
    tool = next((request.tool.removeprefix(prefix) for prefix in prefixes if request.tool.startswith(prefix)), "")
    if not server or not tool:
        return Unknown(f"the host does not say which MCP server has {request.tool}")
    if server == HUB_SERVER and request.server.get("source") == "sdk":
        return HubTool(tool)
    listed = [
        entry
        for status in servers
        if status.get("name") == server
        for entry in as_objects(status.get("tools"))
        if _respelled(as_text(entry.get("name"))) == tool
    ]
    if len(listed) != 1:
        return Mcp(server, tool, arguments)
    shown = as_object(listed[0].get("annotations"))
    hints = {f"{hint}Hint": shown[hint] for hint in _HINTS if hint in shown}
    return Mcp(server, listed[0]["name"], arguments, hints or None)


def _respelled(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)
