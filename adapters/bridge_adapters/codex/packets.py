"""Hook packets, approvals and items as `Call`s, with no session at hand."""

from collections.abc import Mapping
from typing import Any

from bridge.model.calls import HUB_SERVER, Action, Call, Conversation, Grant, HubTool, Mcp, Unknown
from bridge_adapters.codex import actions
from bridge_adapters.codex.apps import APPS_SERVER, app_tool_name
from bridge_adapters.common.schema import Json, as_object, as_text

COMMAND_APPROVAL = "item/commandExecution/requestApproval"
PATCH_APPROVAL = "item/fileChange/requestApproval"
GRANT_APPROVAL = "item/permissions/requestApproval"
ELICITATION = "mcpServer/elicitation/request"
QUESTIONS = "item/tool/requestUserInput"


def read_packet(packet: Mapping[str, Any]) -> Call:
    fields = as_object(packet)
    params = as_object(fields.get("params"))
    if fields.get("method") == "tools/call":  # as the gate receives it
        fields = as_object(params.get("arguments"))
    if "tool_name" in fields:
        return hook_call(fields, _mcp_by_spelling, {}, as_text(fields.get("agent_id")) or None)
    tool, action, arguments = _request(as_text(fields.get("method")), params)
    call = params.get("itemId") or params.get("callId") or as_object(params.get("item")).get("id")
    return Call(as_text(call), tool, action, arguments)


def hook_call(packet: Json, read_mcp: actions.McpReader, pages: Mapping[str, str], agent: str | None) -> Call:
    tool, arguments = as_text(packet.get("tool_name")), packet.get("tool_input")
    action = actions.tool_action(tool, arguments, read_mcp, pages)
    if packet.get("tool_target_is_remote"):
        action = Unknown("the call acts on another machine")
    shown = arguments if isinstance(arguments, dict) else {} if arguments is None else {"input": arguments}
    return Call(as_text(packet.get("tool_use_id")), actions.plain_name(tool), action, shown, agent)


def mcp_approval(params: Json) -> Mcp | Unknown | None:
    """None for a form of the server's own."""
    meta = as_object(params.get("_meta"))
    if "codex_approval_kind" not in meta:
        return None
    if meta["codex_approval_kind"] != "mcp_tool_call":
        return Unknown(f"bridge does not know the approval {meta['codex_approval_kind']}")
    server, tool = params.get("serverName"), meta.get("tool_name")
    return _mcp(server, tool, meta.get("tool_params"), meta.get("tool_annotations"), meta)


def _request(method: str, params: Json) -> tuple[str, Action, Json]:
    item = as_object(params.get("item")) if method in ("item/started", "item/completed") else {}
    if method == COMMAND_APPROVAL or item.get("type") == "commandExecution":
        return actions.SHELL_TOOL, *_command(item or params)
    if item.get("type") == "fileChange":
        return actions.PATCH_TOOL, actions.file_change_action(item), {"changes": item.get("changes")}
    if item.get("type") == "mcpToolCall":
        hints = {"readOnlyHint": item["readOnlyHint"]} if isinstance(item.get("readOnlyHint"), bool) else None
        context = as_object(item.get("appContext"))
        app = {"connector_name": context.get("appName"), "connector_id": context.get("connectorId")}
        return _named(_mcp(item.get("server"), item.get("tool"), item.get("arguments"), hints, app))
    if method == PATCH_APPROVAL:
        # Its paths are in the item before it. Alone, all that it says is that something will be written.
        root = as_text(params.get("grantRoot"))
        return actions.PATCH_TOOL, Grant(write=(root,)) if root else Grant(unreadable=True), {}
    if method == GRANT_APPROVAL:
        return actions.GRANT_TOOL, actions.grant(params.get("permissions")), {"permissions": params.get("permissions")}
    if method == ELICITATION and (approval := mcp_approval(params)):
        return _named(approval)
    if method in (QUESTIONS, ELICITATION):
        return "request_user_input", Conversation("question"), {}
    if method == "item/tool/call":
        return (
            as_text(params.get("tool")),
            Unknown("bridge gives Codex no dynamic tools"),
            as_object(params.get("arguments")),
        )
    return method, Unknown("this is not a Codex packet that bridge knows"), {}


def _command(params: Json) -> tuple[Action, Json]:
    if params.get("kind") not in (None, "command"):
        return Unknown("it is input for a program that is already running"), {"command": params.get("command")}
    if (parts := actions.shell_and_command(params.get("command"))) is None:
        return Unknown("the command is not for a shell that bridge can read"), {"command": params.get("command")}
    return actions.approved_command_action(parts[1], params), {"command": parts[1]}


def _mcp(server: object, tool: object, arguments: object, annotations: object, app: Json) -> Mcp | Unknown:
    if as_text(server) and as_text(tool) and isinstance(arguments, dict | None):
        name = app_tool_name(as_text(tool), app) if server == APPS_SERVER else as_text(tool)
        return Mcp(as_text(server), name, as_object(arguments), as_object(annotations) or None)
    return Unknown("the MCP call cannot be read")


def _named(action: Mcp | Unknown) -> tuple[str, Action, Json]:
    if isinstance(action, Unknown):
        return "mcp", action, {}
    return f"{actions.MCP_PREFIX}{action.server}__{action.tool}", action, dict(action.arguments)


def _mcp_by_spelling(name: str, arguments: Json) -> Action:
    """With no list of servers, a name is read only if it can be split in one way."""
    parts = name.removeprefix(actions.MCP_PREFIX).split("__")
    if parts[0] == APPS_SERVER:
        parts = [APPS_SERVER, "__".join(parts[1:])]
    if len(parts) != 2 or not all(parts):
        return Unknown(f"{name} cannot be split into a server and a tool")
    return HubTool(parts[1]) if parts[0] == HUB_SERVER else Mcp(parts[0], parts[1], arguments)
