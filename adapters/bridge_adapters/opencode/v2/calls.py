"""OpenCode 2's tool calls, as the gate plugin reports them, in host-neutral terms."""

import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bridge.model.calls import (
    Action,
    Conversation,
    Edit,
    Fetch,
    FileChange,
    Forbidden,
    MakeImage,
    Read,
    Replacement,
    Shell,
)
from bridge_adapters.common.patch import read_patch
from bridge_adapters.common.ranges import first_lines
from bridge_adapters.common.schema import SchemaError
from bridge_adapters.opencode import schemas
from bridge_adapters.opencode.calls import Catalog, one_meaning, resource_call
from bridge_adapters.opencode.v2 import images, inputs

_CONVERSATION = {
    "subagent": "subagent",
    "skill": "skill",
    "todowrite": "todo list",
    "question": "question",
    "opencode_models": "list of models",
    "opencode_session_rename": "session title",
    "opencode_worktree_list": "list of worktrees",
}
_NO_WORKTREES = "OpenCode would run git outside the sandbox; use `git worktree` in the shell"
_FORBIDDEN = {
    "execute": "code mode can reach the network around the gate; call each tool by itself",
    "opencode_session_move": "it would load another folder's settings and plugins; use absolute paths or `workdir`",
    "opencode_worktree_create": _NO_WORKTREES,
    "opencode_worktree_remove": _NO_WORKTREES,
}
_RESOURCE_TOOLS = ("opencode_list_mcp_resources", "opencode_read_mcp_resource")
_FILE_TOOLS = ("read", "glob", "grep", "write", "edit", "patch")
BUILT_IN = frozenset(
    {"shell", "webfetch", "websearch", images.IMAGE_TOOL, *_FILE_TOOLS, *_RESOURCE_TOOLS, *_CONVERSATION, *_FORBIDDEN}
)
_LOOKALIKES = str.maketrans("\u00a0\u202f\u2018\u2019", "  ''")


def read_call(tool: str, args: Mapping[str, Any], catalog: Catalog, subagents: Collection[str] = ()) -> Action:
    """`subagents` are the sessions that the caller itself started."""
    try:
        built_in = _built_in(tool, dict(args), catalog, subagents) if tool in BUILT_IN else None
    except SchemaError as error:
        built_in = error.of_tool_input()
    # A person can allow an unknown call, so a second meaning must not make one of these unknown.
    return Forbidden(_FORBIDDEN[tool]) if tool in _FORBIDDEN else one_meaning(tool, args, catalog, built_in)


def _built_in(tool: str, args: dict[str, Any], catalog: Catalog, subagents: Collection[str]) -> Action | None:
    what = f"the arguments of {tool}"
    match tool:
        case "shell":
            shell = inputs.OpenCodeShellInput.parse(args, what)
            return Shell(shell.command, _whole(_resolved(shell.workdir), catalog) if shell.workdir else None)
        case "read":
            path = _resolved(inputs.PathInput.parse(args, what).path)
            return Read((path, *_lookalikes(path, catalog)), first_lines=first_lines(args))
        case "glob":
            glob = schemas.GlobInput.parse(args, what)
            folder = "." if glob.path in ("undefined", "null") else glob.path or "."
            return Read(_listed(_resolved(folder), glob.pattern, catalog))
        case "grep":
            return Read((_resolved(schemas.GrepInput.parse(args, what).path or "."),), recursive=True)
        case "write":
            write = inputs.PathWriteInput.parse(args, what)
            return Edit((FileChange(_resolved(write.path), content=write.content),))
        case "edit":
            edit = inputs.PathEditInput.parse(args, what)
            replacement = Replacement(edit.old_string, edit.new_string, everywhere=bool(edit.replace_all))
            return Edit((FileChange(_resolved(edit.path), replacements=(replacement,)),))
        case "patch":
            return _patch(schemas.PatchInput.parse(args, what).patch_text)
        case "webfetch":
            return Fetch(schemas.FetchInput.parse(args, what).url)
        case images.IMAGE_TOOL:
            asked = inputs.ImageInput.parse(args, what)
            references = tuple(map(_resolved, asked.images or ()))
            return images.refusal_of(asked, catalog.image_models) or MakeImage(references)
        case "websearch":
            return Fetch()
        case "opencode_read_mcp_resource" | "opencode_list_mcp_resources":
            return resource_call(tool.removeprefix("opencode_"), args)
        case "question":
            schemas.QuestionInput.parse(args, what)
        case "subagent" | "opencode_session_rename":
            other = inputs.SubagentInput.parse(args, what).session_id
            if other and other not in subagents:
                return Forbidden("sessionID names a session that is not one of your own subagents; leave it out")
    return Conversation(_CONVERSATION[tool]) if tool in _CONVERSATION else None


def _resolved(path: str) -> str:
    """As OpenCode resolves it: `~/` is the home, `~user` an ordinary name, and `..` goes before links are followed."""
    if path == "~" or path.startswith("~/"):
        below = os.path.normpath(path[2:].lstrip("/"))
        return "~" if below == "." else f"~/{below}"
    folded = os.path.normpath(path)
    return f"./{folded}" if folded.startswith("~") else folded


def _whole(resolved: str, catalog: Catalog) -> str:
    if resolved.startswith("~"):
        return os.path.normpath(os.path.join(os.path.expanduser(catalog.home), resolved[2:]))
    return os.path.normpath(os.path.join(catalog.directory or "", resolved))


def _listed(folder: str, pattern: str, catalog: Catalog) -> tuple[str, ...]:
    """The folder, and what the pattern names in it before its first wildcard."""
    named = _resolved(os.path.join(folder, re.split(r"[^/]*[*?\[{]", pattern, maxsplit=1)[0]))
    # A bare name matches at any depth, so it need not be there.
    there = catalog.directory is not None and os.path.lexists(_whole(named, catalog))
    return tuple(dict.fromkeys((folder, named))) if there else (folder,)


def _lookalikes(path: str, catalog: Catalog) -> list[str]:
    """In place of a missing file, `read` takes one whose name differs only in its accents' form, spaces or quotes."""

    def plain(name: str) -> str:
        return unicodedata.normalize("NFC", name).translate(_LOOKALIKES)

    whole = _whole(path, catalog)
    if catalog.directory is None or os.path.exists(whole):
        return []
    folder, wanted = os.path.split(whole)
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if plain(name) == plain(wanted)]
    except (OSError, ValueError):
        return []


def _patch(text: str) -> Action:
    edit = read_patch(text)
    if not isinstance(edit, Edit):
        return edit
    return Edit(
        tuple(
            replace(change, path=_resolved(change.path), move_to=change.move_to and _resolved(change.move_to))
            for change in edit.changes
        )
    )
