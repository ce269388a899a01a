"""OpenCode 2's single packets, with no session at hand: the gate plugin's own, and the server's asks."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from bridge.model.calls import Action, Call, Conversation, Edit, FileChange, Grant, Unknown
from bridge_adapters.common.schema import Json, Schema, SchemaError, as_object, as_text
from bridge_adapters.opencode.calls import Catalog
from bridge_adapters.opencode.v2.calls import read_call

_ONE_ARGUMENT = {"read": "path", "webfetch": "url", "websearch": "query", "skill": "id", "subagent": "agent"}


class StandaloneHookCall(Schema):
    tool: str
    input: Json
    id: str = ""
    servers: list[str] = Field(default_factory=list)


class ResourceAsk(Schema):
    action: str
    resources: list[str] = Field(min_length=1)
    metadata: Json = Field(default_factory=dict)


def is_version_2(packet: Mapping[str, Any]) -> bool:
    """Version 1 has `args` for `input`, and `properties` for `data`."""
    return ("input" in packet or "data" in packet) and not ("args" in packet or "properties" in packet)


def read_packet(packet: Mapping[str, Any]) -> Call:
    data = as_object(packet.get("data"))
    call = as_text(as_object(data.get("source")).get("id")) or as_text(data.get("id")) or as_text(packet.get("id"))
    tool = as_text(packet.get("tool")) or as_text(data.get("action")) or "unknown"
    try:
        if "tool" in packet and "type" not in packet:
            hook = StandaloneHookCall.parse(dict(packet), "the gate plugin's packet")
            return Call(call, tool, read_call(tool, hook.input, Catalog(servers=hook.servers)), hook.input)
        if packet.get("type") == "permission.asked":
            ask = ResourceAsk.parse(data, "OpenCode's permission request")
            return Call(call, tool, _permission(ask), ask.metadata)
    except SchemaError as error:
        return Call(call, tool, error.unknown())
    form = as_object(data.get("form"))
    if packet.get("type") == "form.created" and as_object(form.get("metadata")).get("kind") == "question":
        return Call(as_text(form.get("id")), "question", Conversation("question"))
    return Call(call, tool, Unknown("this is not a packet that asks for anything"))


def _permission(ask: ResourceAsk) -> Action:
    match ask.action, ask.resources:
        case "edit", paths:
            return Edit(tuple(FileChange(f"./{path}" if path.startswith("~") else path) for path in paths))
        case "external_directory", folders:
            # Tools that read and tools that write send the same packet.
            return Grant(write=tuple(folder.removesuffix("/*") or "/" for folder in folders))
        case "shell", _:
            return Unknown("the request lists the programs of a command line, but not what joins or redirects them")
        case "glob" | "grep", [pattern]:
            return read_call(ask.action, {"pattern": pattern, "path": ask.metadata.get("path")}, Catalog())
        case action, [resource] if action in _ONE_ARGUMENT:
            return read_call(action, {_ONE_ARGUMENT[action]: resource}, Catalog())
        case "question", _:
            return Conversation("question")
    return read_call(ask.action, ask.metadata, Catalog())
