"""Single packets with no session at hand: the gate plugin's own, and OpenCode's permission and question events."""

from collections.abc import Mapping
from typing import Any

from bridge.model.calls import Action, Call, Edit, FileChange, Grant, Mcp, Shell, Unknown
from bridge_adapters.opencode.calls import Catalog, read_call
from bridge_adapters.opencode.shapes import fields, items, text


def read_packet(packet: Mapping[str, Any]) -> Call:
    if "tool" in packet and "type" not in packet:
        tool, args = text(packet["tool"]), fields(packet.get("args"))
        servers = [name for name in items(packet.get("servers")) if isinstance(name, str)]
        return Call(text(packet.get("callID")), tool, read_call(tool, args, Catalog(servers=servers)), args)
    ask = fields(packet.get("properties"))
    call = text(fields(ask.get("tool")).get("callID")) or text(ask.get("id"))
    if packet.get("type") == "question.asked":
        args = {"questions": ask.get("questions")}
        return Call(call, "question", read_call("question", args, Catalog()), args)
    if packet.get("type") == "permission.asked":
        permission, details = text(ask.get("permission")), fields(ask.get("metadata"))
        return Call(call, permission, _permission(permission, items(ask.get("patterns")), details), details)
    return Call(call, "unknown", Unknown("this is not a packet that asks for anything"))


def _permission(permission: str, patterns: list[Any], details: dict[str, Any]) -> Action:
    match permission, details, patterns:
        case "edit", _, _:
            return _edit(details)
        case "external_directory", {"command": str(command), "directories": [*folders]}, _ if all(map(text, folders)):
            return Grant(read=tuple(folders), command=Shell(command))
        case "external_directory", {"filepath": str(path)}, _:
            # Tools that read and tools that write send the same packet.
            return Grant(write=(path,))
        case "external_directory", _, _:
            return Grant(unreadable=True)
        case "read", {"server": str(), "uri": str()}, _:
            return read_call("read_mcp_resource", details, Catalog())
        case "read", _, [str(first), *_] if first.startswith("mcp:"):
            return read_call("list_mcp_resources", details, Catalog())
        case "read", _, [path]:
            return read_call("read", {"filePath": path}, Catalog())
        case "doom_loop", _, _:
            return read_call(text(details.get("tool")), fields(details.get("input")), Catalog())
    action = read_call(permission, details, Catalog())
    first, _, rest = permission.partition("_")
    if isinstance(action, Unknown) and first and rest and patterns == ["*"] and not details:
        # An MCP tool. With no list of servers, only the first word is sure to be the server's. It must not pass for
        # the tool's verb, or every tool of a server named `search` would be a read.
        return Mcp(first, rest)
    return action


def _edit(details: dict[str, Any]) -> Action:
    files = items(details.get("files", [{"filePath": details.get("filepath"), "patch": details.get("diff")}]))
    changes = []
    for file in map(fields, files):
        path, target = text(file.get("filePath")), text(file.get("movePath"))
        if not path or (file.get("type") == "move" and not target):
            return Unknown("the edit does not name its file")
        if file.get("type") == "delete":
            changes.append(FileChange(path, delete=True))
        else:
            _, mark, hunks = text(file.get("patch")).partition("\n@@")
            changes.append(FileChange(path, hunks=mark.lstrip() + hunks, move_to=target or None))
    return Edit(tuple(changes)) if changes else Unknown("the edit names no file")
