"""OpenCode's tool calls, as the gate plugin reports them, in host-neutral terms."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bridge.model.calls import (
    HUB_SERVER,
    Action,
    Conversation,
    Edit,
    Fetch,
    FileChange,
    Forbidden,
    HubTool,
    Mcp,
    Read,
    Replacement,
    Shell,
    Unknown,
)
from bridge.model.cards import Choice, Question
from bridge_adapters.common.mcp_names import split_tool_name
from bridge_adapters.common.patch import read_patch
from bridge_adapters.common.ranges import first_lines
from bridge_adapters.common.schema import SchemaError, as_text
from bridge_adapters.opencode import schemas

_CONVERSATION = {
    "task": "subagent",
    "skill": "skill",
    "todowrite": "todo list",
    "question": "question",
    "invalid": "malformed call",
}
_FILE_TOOLS = ("read", "glob", "grep", "lsp", "write", "edit", "apply_patch")
_REGISTERED = {"bash", "webfetch", "websearch", *_FILE_TOOLS, *_CONVERSATION}
_RESOURCE_TOOLS = {
    "list_mcp_resources": "list_resources",
    "list_mcp_resource_templates": "list_resource_templates",
    "read_mcp_resource": "read_resource",
}


@dataclass(frozen=True, slots=True)
class Catalog:
    """What the tool names mean in one directory. The hook gives only a name, which anything can take."""

    directory: str | None = None
    custom: Collection[str] = ()
    servers: Collection[str] = ()
    """The user's MCP servers."""
    hub_tools: Collection[str] = ()
    home: str = "~"
    """What `~` means to version 2's tools. By default, this process's home."""
    image_models: Mapping[str, str | None] = field(default_factory=dict)
    """Version 2's, each with the objection to it."""


def custom_tools(registry: list[str]) -> set[str]:
    """OpenCode lists built-in and custom tools together, so a built-in name that was taken over appears twice."""
    return {name for name in registry if name not in _REGISTERED or registry.count(name) > 1}


def read_call(tool: str, args: Mapping[str, Any], catalog: Catalog, subagents: Collection[str] = ()) -> Action:
    """`subagents` are the sessions that the caller itself started."""
    built_in: Action | None = None
    if tool == "task" and args.get("task_id") and as_text(args["task_id"]) not in subagents:
        built_in = Forbidden("task_id names a session that is not one of your own subagents; leave it out")
    elif tool in _REGISTERED or tool in _RESOURCE_TOOLS:
        try:
            built_in = _built_in(tool, dict(args), catalog.directory)
        except SchemaError as error:
            built_in = error.of_tool_input()
    return one_meaning(tool, args, catalog, built_in)


def one_meaning(tool: str, args: Mapping[str, Any], catalog: Catalog, built_in: Action | None) -> Action:
    """`built_in` is what the call means if the name is that of OpenCode's own tool."""
    if tool in catalog.custom:
        return Unknown(f"{tool} is a custom tool, which can do anything")
    meanings: list[Action] = [
        Mcp(server, name, args) for server, name in split_tool_name(tool, catalog.servers, _prefix)
    ]
    meanings += [HubTool(name) for name in catalog.hub_tools if tool == _prefix(HUB_SERVER) + name]
    meanings += [built_in] if built_in else []
    if len(meanings) > 1:
        return Unknown(f"the name {tool} could belong to more than one tool")
    return meanings[0] if meanings else Unknown(f"bridge does not know the tool {tool}")


def namespace_of(server: str) -> str:
    # JavaScript replaces each half of a surrogate pair.
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: "__" if ord(found[0]) > 0xFFFF else "_", server)


def _prefix(server: str) -> str:
    return namespace_of(server) + "_"


def _built_in(tool: str, args: dict[str, Any], directory: str | None) -> Action:
    what = f"the arguments of {tool}"
    match tool:
        case "bash":
            bash = schemas.BashInput.parse(args, what)
            cwd = os.path.normpath(os.path.join(directory or "", bash.workdir)) if bash.workdir else None
            return Shell(bash.command, cwd)
        case "read" | "lsp":
            paths = _either_way(schemas.FileInput.parse(args, what).file_path)
            return Read(paths, first_lines=first_lines(args) if tool == "read" else 0)
        case "glob":
            glob = schemas.GlobInput.parse(args, what)
            return Read(_listed(glob.path or ".", glob.pattern, directory))
        case "grep":
            return Read(_searched(schemas.GrepInput.parse(args, what).path or ".", directory), recursive=True)
        case "write":
            write = schemas.OpenCodeWriteInput.parse(args, what)
            return Edit((FileChange(_as_opened(write.file_path), content=write.content),))
        case "edit":
            edit = schemas.OpenCodeEditInput.parse(args, what)
            if not edit.old_string:
                return Edit((FileChange(_as_opened(edit.file_path), content=edit.new_string),))
            replacement = Replacement(edit.old_string, edit.new_string, everywhere=bool(edit.replace_all))
            return Edit((FileChange(_as_opened(edit.file_path), replacements=(replacement,)),))
        case "apply_patch":
            return _patch(schemas.PatchInput.parse(args, what).patch_text)
        case "webfetch":
            return Fetch(schemas.FetchInput.parse(args, what).url)
        case "websearch":
            return Fetch()
        case "read_mcp_resource" | "list_mcp_resources" | "list_mcp_resource_templates":
            return resource_call(tool, args)
        case "question":
            schemas.QuestionInput.parse(args, what)
    return Conversation(_CONVERSATION[tool])


def resource_call(tool: str, args: dict[str, Any]) -> Mcp:
    schema = schemas.OpenCodeReadResourceInput if tool == "read_mcp_resource" else schemas.OpenCodeListResourcesInput
    server = schema.parse(args, f"the arguments of {tool}").server or ""
    return Mcp(server, _RESOURCE_TOOLS[tool], args, {"readOnlyHint": True})


def _folded(path: str) -> str:
    """As Node resolves a path: `..` is dropped before any link is followed, and `~` is an ordinary name."""
    folded = os.path.normpath(path)
    return f"./{folded}" if folded.startswith("~") else folded


def _as_opened(path: str) -> str:
    return path if os.path.isabs(path) else _folded(path)


def _either_way(path: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((_as_opened(path), _folded(path))))


def _listed(path: str, pattern: str, directory: str | None) -> tuple[str, ...]:
    """The folder, and what the pattern names in it before its first wildcard."""
    fixed = re.split(r"[^/]*[*?\[{]", pattern, maxsplit=1)[0]
    named = _folded(os.path.join(path, fixed))
    # A bare name matches at any depth, so it need not be there.
    there = directory is not None and os.path.lexists(os.path.join(directory, named))
    return tuple(dict.fromkeys((*_either_way(path), *([named] if there else []))))


def read_of_file(path: str, real: str) -> Read:
    """A `grep` that is kept to one file."""
    return Read(tuple(dict.fromkeys((*_either_way(path), real))), recursive=True)


def _searched(path: str, directory: str | None) -> tuple[str, ...]:
    """Given anything but a folder, `grep` searches the whole folder around it."""
    named = _either_way(path)
    whole = os.path.join(directory or "", _folded(path))
    if directory is None or os.path.isdir(whole):
        return named
    return tuple(dict.fromkeys((*named, os.path.dirname(whole), os.path.dirname(os.path.realpath(whole)))))


def _patch(patch: str) -> Action:
    edit = read_patch(patch)
    if isinstance(edit, Unknown):
        return edit
    return Edit(
        tuple(
            replace(change, path=_folded(change.path), move_to=change.move_to and _folded(change.move_to))
            for change in edit.changes
        )
    )


def read_questions(args: dict[str, Any]) -> list[Question]:
    """Takes the question tool's arguments. Each id is the question's position."""
    return [
        Question(
            id=str(position),
            text=item.question,
            header=item.header,
            choices=tuple(Choice(label=option.label, description=option.description) for option in item.options),
            multiple=bool(item.multiple),
            free_text=item.custom is not False,
        )
        for position, item in enumerate(schemas.QuestionInput.parse(args, "the arguments of question").questions)
    ]
