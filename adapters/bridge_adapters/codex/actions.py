"""What a Codex tool call does, in the hub's terms."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace

from bridge.model.calls import Action, Conversation, Edit, FileChange, Grant, MakeImage, Mcp, Read, Shell, Unknown
from bridge_adapters.codex import schemas
from bridge_adapters.codex.web import WEB_TOOL, web_action
from bridge_adapters.common.patch import read_patch
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text

McpReader = Callable[[str, Json], Action]
"""Takes a hook's name for an MCP tool, and the arguments."""

SHELL_TOOL = "Bash"
PATCH_TOOL = "apply_patch"
GRANT_TOOL = "request_permissions"
IMAGE_TOOL = "imagegen"
MCP_PREFIX = "mcp__"

_SHELLS = ("bash", "sh", "zsh", "dash")
# Hooks see a tool's namespace run together with its name.
_NAMESPACE = re.compile(r"(multi_agent_v1|collaboration|clock|goals|message_user|image_gen)?(.*)", re.DOTALL)
_CONVERSATION = {
    "subagent": "spawn_agent wait_agent send_input send_message followup_task resume_agent close_agent "
    "interrupt_agent list_agents list_agent_models",
    "todos": "update_plan",
    "question": "request_user_input request_user_input_async",
    "message": "send_message_to_user_async",
    "goal": "create_goal get_goal update_goal",
    "clock": "sleep curr_time",
    "tool list": "tool_search list_mcp_resources list_mcp_resource_templates",
}
_TOPICS = {name: topic for topic, names in _CONVERSATION.items() for name in names.split()}
_PATCH_HEREDOC = re.compile(
    r"""\s*(?:cd[ \t]+(?P<folder>[\w./@%+,:=][\w./@%+,:=-]*|'[^']+'|"[^"$`\\]+")[ \t]*&&\s*)?"""
    r"""apply_?patch[ \t]*<<[ \t]*(?P<quote>['"]?)(?P<end>\w+)(?P=quote)[ \t]*\n(?P<patch>.*\n)(?P=end)\s*""",
    re.DOTALL,
)


def plain_name(tool: str) -> str:
    found = _NAMESPACE.fullmatch(tool)
    return found[2] if found and found[2] in (*_TOPICS, IMAGE_TOOL) else tool


def tool_action(tool: str, arguments: object, read_mcp: McpReader, pages: Mapping[str, str]) -> Action:
    """Reads a call as a hook sees it, or raises `SchemaError`. Relative paths start at the workspace."""
    what = f"the input of Codex's tool {tool}"
    if tool.startswith(MCP_PREFIX) and isinstance(arguments, dict | None):
        return read_mcp(tool, arguments or {})
    if topic := _TOPICS.get(plain_name(tool)):
        return Conversation(topic)
    if tool == SHELL_TOOL:
        return command_action(schemas.CommandInput.parse(arguments, what).command, None)
    if tool == PATCH_TOOL:
        return _patch_action(schemas.CommandInput.parse(arguments, what).command)
    if tool == GRANT_TOOL:
        return grant(as_object(arguments).get("permissions"))
    if tool == WEB_TOOL and isinstance(arguments, dict):
        return web_action(arguments, pages)
    if plain_name(tool) == IMAGE_TOOL:
        # The model cannot choose where an image goes: Codex saves it in `generated_images` in its own folder.
        paths = schemas.ImageGenerationInput.parse(arguments, what).referenced_image_paths
        return MakeImage(tuple(map(_located, paths or ())))
    if tool == "view_image":
        return Read((_located(schemas.ViewImageInput.parse(arguments, what).path),))
    if tool == "read_mcp_resource":
        server = schemas.ResourceInput.parse(arguments, what).server
        return Mcp(server, "read_resource", as_object(arguments), {"readOnlyHint": True})
    return Unknown(f"bridge does not know Codex's tool {tool}, or cannot read its input")


def command_action(command: str, cwd: str | None) -> Shell | Edit | Unknown:
    if "\0" in command:
        return Unknown("the command is not text")
    if (heredoc := patch_heredoc(command)) is None:
        return Shell(command, cwd)
    folder, patch = heredoc
    return _patch_action(patch, os.path.join(cwd or "", folder))


def patch_heredoc(command: str) -> tuple[str, str] | None:
    """Returns the folder (or "") and the patch, if the command does nothing but feed one to `apply_patch`."""
    found = _PATCH_HEREDOC.fullmatch(command)
    if found is None or found["end"] in found["patch"].split("\n"):
        return None
    return "".join(shlex.split(found["folder"] or "")), found["patch"]


def _patch_action(patch: str, folder: str = "") -> Edit | Unknown:
    if isinstance(edit := read_patch(patch), Unknown):
        return edit
    return Edit(
        tuple(
            replace(each, path=_located(each.path, folder), move_to=each.move_to and _located(each.move_to, folder))
            for each in edit.changes
        )
    )


def _located(path: str, folder: str = "") -> str:
    """Codex takes `link/..` out of a path by its spelling, where the kernel would follow the link."""
    return os.path.join(folder, os.path.normpath(path) if ".." in path.split("/") else path)


def shell_and_command(line: str) -> tuple[str, str] | None:
    """Takes apart the `/bin/bash -lc '...'` of an approval."""
    try:
        words = shlex.split(line)
    except ValueError:
        return None
    if len(words) == 3 and os.path.basename(words[0]) in _SHELLS and words[1] in ("-c", "-lc"):
        return words[0], words[2]
    return None


def approved_command_action(command: str, approval: schemas.CommandApproval) -> Action:
    """Adds what only a command's approval shows: the folder, and any access that it asks for."""
    if not os.path.isabs(approval.cwd):
        return Unknown("Codex did not say where the command starts")
    if approval.additional_permissions is None:
        return command_action(command, approval.cwd)
    return replace(grant(approval.additional_permissions), command=Shell(command, approval.cwd))


def file_change_action(item: Json | None) -> Edit | Unknown:
    try:
        return Edit(tuple(map(_file_change, schemas.FileChangeItem.parse(item, "Codex's file change").changes)))
    except SchemaError as error:
        return error.unknown()


def _file_change(change: schemas.PatchChange) -> FileChange:
    if isinstance(change.kind, schemas.UpdateKind):
        move_to = change.kind.move_path
        return FileChange(change.path, hunks=change.diff.removesuffix(f"\n\nMoved to: {move_to}"), move_to=move_to)
    if change.kind.type == "add":
        return FileChange(change.path, content=change.diff)
    return FileChange(change.path, delete=True)


def grant(permissions: object) -> Grant:
    """Reads both spellings: the model's (`file_system`) and the approval's (`fileSystem`).

    A schema would reject the whole grant for one unknown part, and the policy must still see the paths beside it.
    """
    if not isinstance(permissions, dict):
        return Grant(unreadable=True)
    paths: dict[str, list[str]] = {"read": [], "write": [], "deny": [], "none": []}
    network = unreadable = False
    for key, value in permissions.items():
        if value is None:
            continue
        if key == "network" and isinstance(value, dict) and value.keys() <= {"enabled"}:
            network = value.get("enabled") not in (None, False)
        elif key in ("fileSystem", "file_system") and isinstance(value, dict):
            for access, path in _file_access(value):
                if access in paths and isinstance(path, str) and path:
                    paths[access].append(path)
                else:
                    unreadable = True
        else:
            unreadable = True
    return Grant(tuple(dict.fromkeys(paths["read"])), tuple(dict.fromkeys(paths["write"])), network, unreadable)


def _file_access(files: Json) -> list[tuple[str, object]]:
    found: list[tuple[str, object]] = []
    for key, listed in files.items():
        if not isinstance(listed, list):
            found += [] if listed is None else [(key, None)]
        elif key == "entries":
            for entry in map(as_object, listed):
                place = as_object(entry.get("path"))
                found.append((as_text(entry.get("access")), place.get("path") if place.get("type") == "path" else None))
        else:
            found += [(key, path) for path in listed]
    return found
