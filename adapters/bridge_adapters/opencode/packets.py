"""Single packets with no session at hand: the gate plugin's own, and OpenCode's permission and question events."""

from collections.abc import Mapping
from typing import Any

from bridge.model.calls import Action, Call, Edit, FileChange, Grant, Mcp, Shell, Unknown
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text
from bridge_adapters.opencode import schemas
from bridge_adapters.opencode.calls import Catalog, read_call
from bridge_adapters.opencode.v2 import packets as version_2

_PERMISSION_REQUEST = "OpenCode's permission request"


def read_packet(packet: Mapping[str, Any]) -> Call:
    if version_2.is_version_2(packet):
        return version_2.read_packet(packet)
    if "tool" in packet and "type" not in packet:
        return _plugin_call(packet)
    properties = as_object(packet.get("properties"))
    call = as_text(as_object(properties.get("tool")).get("callID")) or as_text(properties.get("id"))
    if packet.get("type") == "question.asked":
        args = {"questions": properties.get("questions")}
        return Call(call, "question", read_call("question", args, Catalog()), args)
    if packet.get("type") != "permission.asked":
        return Call(call, "unknown", Unknown("this is not a packet that asks for anything"))
    action: Action
    try:
        action = _permission(schemas.PermissionAsk.parse(properties, _PERMISSION_REQUEST))
    except SchemaError as error:
        action = error.unknown()
    return Call(call, as_text(properties.get("permission")), action, as_object(properties.get("metadata")))


def _plugin_call(packet: Mapping[str, Any]) -> Call:
    try:
        call = schemas.StandaloneCall.parse(dict(packet), "the gate plugin's packet")
    except SchemaError as error:
        return Call(as_text(packet.get("callID")), as_text(packet["tool"]), error.unknown())
    return Call(call.call_id, call.tool, read_call(call.tool, call.args, Catalog(servers=call.servers)), call.args)


def _permission(ask: schemas.PermissionAsk) -> Action:
    match ask.permission, ask.patterns:
        case "edit", _:
            return _edit(ask.metadata)
        case "external_directory", _:
            return _grant(ask.metadata)
        case "read", [first, *_] if first.startswith("mcp:") or "uri" in ask.metadata:
            lists = first.endswith(":*") and "uri" not in ask.metadata
            tool = "list_mcp_resources" if lists else "read_mcp_resource"
            return read_call(tool, ask.metadata, Catalog())
        case "read", [path]:
            return read_call("read", {"filePath": path}, Catalog())
        case "doom_loop", _:
            repeated = schemas.RepeatedCall.parse(ask.metadata, _PERMISSION_REQUEST)
            return read_call(repeated.tool, repeated.input, Catalog())
    action = read_call(ask.permission, ask.metadata, Catalog())
    first, _, rest = ask.permission.partition("_")
    if isinstance(action, Unknown) and first and rest and ask.patterns == ["*"] and not ask.metadata:
        # This is an MCP tool. With no list of servers, only the first word is sure to be the server's. It must not pass
        # for the tool's verb, or every tool of a server named `search` would be a read.
        return Mcp(first, rest)
    return action


def _grant(metadata: Json) -> Grant:
    try:
        if "command" in metadata:
            outside = schemas.OutsideCommand.parse(metadata, _PERMISSION_REQUEST)
            return Grant(read=tuple(outside.directories), command=Shell(outside.command))
        # Tools that read and tools that write send the same packet.
        return Grant(write=(schemas.FileMetadata.parse(metadata, _PERMISSION_REQUEST).filepath,))
    except SchemaError:
        return Grant(unreadable=True)


def _edit(metadata: Json) -> Edit:
    if "files" not in metadata:
        only = schemas.FileMetadata.parse(metadata, _PERMISSION_REQUEST)
        return Edit((FileChange(only.filepath, hunks=_hunks(only.diff)),))
    return Edit(
        tuple(
            FileChange(file.file_path, delete=True)
            if file.type == "delete"
            else FileChange(file.file_path, hunks=_hunks(file.patch), move_to=file.move_path or None)
            for file in schemas.PatchMetadata.parse(metadata, _PERMISSION_REQUEST).files
        )
    )


def _hunks(diff: str) -> str:
    _, mark, hunks = diff.partition("\n@@")
    return mark.lstrip() + hunks
