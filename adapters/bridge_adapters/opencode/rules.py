"""The `permission`, `tools` and version 2's `permissions` in OpenCode's config files. The last matching rule holds."""

import fnmatch
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from bridge.model.decisions import Ruling
from bridge.model.host_rules import HostRule, Translation, unreadable
from bridge_adapters.common.mcp_names import split_tool_name
from bridge_adapters.common.rules import command_glob, other_tool, text_of, whole_tool
from bridge_adapters.common.schema import as_objects, as_text
from bridge_adapters.opencode import jsonc
from bridge_adapters.opencode.locations import CONFIG_NAMES, user_config_files

_EDITING = ("edit", "write", "patch", "multiedit", "apply_patch")
_SUBAGENT = ("task", "subagent")
_OTHER_WILDCARD = "bridge has no `?` wildcard there"


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def rules(env: Mapping[str, str], projects: Sequence[Path]) -> Iterator[HostRule]:
    files: dict[Path, Path | None] = dict.fromkeys(user_config_files(env))
    for project in projects:
        for file in (folder / name for folder in (project, project / ".opencode") for name in CONFIG_NAMES):
            files.setdefault(file, project)
    configs = {}
    for file, folder in files.items():
        try:
            configs[file] = jsonc.loads(jsonc.substituted(text_of(file), env))
        except ValueError as error:
            yield unreadable(file, str(error), folder)
    servers = {server for config in configs.values() for server in _servers(_table(config.get("mcp")))}
    default = next((c["default_agent"] for c in reversed(configs.values()) if "default_agent" in c), "build")
    # When files are merged, a key keeps the place that it first had.
    places: dict[object, int] = {}
    for file, config in configs.items():
        agents = [*_table(config.get("agent")).items(), *_table(config.get("agents")).items()]
        for agent, settings in [(None, config), *agents]:
            keyed = [(entry[0], *entry) for entry in _entries(_table(settings))]
            # Lists are joined, so each of their rules has a place of its own.
            for key, tool, pattern, decision in [*keyed, *((object(), *entry) for entry in _listed(_table(settings)))]:
                text = tool if pattern is None else f"{tool}: {pattern}"
                found = _translate(tool, pattern or "*", decision, servers)
                within = math.inf if pattern is None else places.setdefault((key, pattern), len(places))
                rank: tuple[float, ...] = (places.setdefault(key, len(places)), within)
                if agent is not None:
                    text, rank = f"{text} (agent {agent})", (math.inf if agent == default else -1,)
                    found = replace(found, rules=(), loss="it holds for one agent only")
                yield HostRule(file, text, decision, found, files[file], files[file] is None, rank)


def _entries(settings: dict[str, Any]) -> Iterator[tuple[str, str | None, Ruling]]:
    yield from ((tool, None, Ruling.DENY) for tool, on in _table(settings.get("tools")).items() if on is False)
    permission = settings.get("permission")
    for tool, said in ({"*": permission} if isinstance(permission, str) else _table(permission)).items():
        for pattern, word in said.items() if isinstance(said, dict) else [(None, said)]:
            yield tool, pattern, Ruling(word) if word in list(Ruling) else Ruling.DENY


def _listed(settings: dict[str, Any]) -> Iterator[tuple[str, str | None, Ruling]]:
    for rule in as_objects(settings.get("permissions")):
        resource, word = as_text(rule.get("resource")), rule.get("effect")
        decision = Ruling(word) if word in list(Ruling) else Ruling.DENY
        # OpenCode drops a rule that lacks a field, so such a one must grant nothing here.
        if (resource and rule.get("action")) or decision is Ruling.DENY:
            yield as_text(rule.get("action")) or "*", None if resource == "*" else resource or None, decision


def _servers(mcp: dict[str, Any]) -> list[str]:
    """Version 2 has them one level down. A server of version 1's can be named `servers` too."""
    nested = _table(mcp.get("servers"))
    return list(mcp) if isinstance(nested.get("type"), str) else [*mcp.keys() - {"servers"}, *nested]


def _translate(tool: str, pattern: str, decision: Ruling, servers: Collection[str]) -> Translation:
    pattern = re.sub(r"^\$HOME\b", "~", pattern)
    if tool in ("bash", "shell"):
        lost = Translation("command", pattern, loss=_OTHER_WILDCARD)
        return lost if "?" in pattern else command_glob(pattern, decision)
    if tool == "external_directory":
        return _outside(pattern, decision)
    if tool == "read" or tool in _EDITING:
        if not pattern.strip("*"):
            return whole_tool("read", tool) if tool == "read" else whole_tool("edit", *_EDITING)
        return _path("read" if tool == "read" else "edit", pattern, decision)
    named = split_tool_name(tool, servers, lambda server: re.sub(r"[^\w-]", "_", server) + "_")
    if len(named) == 1 and pattern == "*" and "?" not in tool:
        name = f"{named[0][0].replace('.', '_')}.{named[0][1]}"
        return Translation("mcp", name, (("mcp", name),))
    if any(fnmatch.fnmatchcase(own, tool) for own in ("bash", "shell", "read", "edit", "external_directory")):
        return whole_tool("anything")
    if named or "*" in tool or "?" in tool:
        return Translation("mcp", loss="it does not name the tools of exactly one of the configured MCP servers")
    return other_tool(pattern, *_SUBAGENT) if tool in _SUBAGENT else other_tool(pattern, tool)


def _path(kind: Literal["read", "edit"], pattern: str, decision: Ruling) -> Translation:
    """Here `*` spans folders."""
    allows = decision is Ruling.ALLOW
    if allows and "?" in pattern:
        return Translation(kind, pattern, loss=_OTHER_WILDCARD)
    if allows and (pattern.startswith(("/", "~")) or ".." in pattern):
        return Translation(kind, pattern, loss="outside the project, it is `external_directory` that lets a tool in")
    if allows and not re.search(r"\*$|[^/]\.\w+$", pattern):
        return Translation(kind, pattern, loss="in bridge it would take in all below that path")
    # In bridge `**/` can also stand for no folder at all.
    wider = re.sub(r"\*+(/?)", lambda found: "*/**/" if found[1] and allows else f"**{found[1]}", pattern)
    loss = "it holds only inside the workspace" if pattern[0] == "*" and not allows else ""
    # No allow that is imported for `edit` leads outside the workspace, so none meets what is lost.
    return Translation("other" if loss and kind == "edit" else kind, pattern, ((kind, wider),), loss)


def _outside(pattern: str, decision: Ruling) -> Translation:
    folder = re.fullmatch(r"([/~][^*?]*?)/\*+", pattern)
    if decision is Ruling.ASK or (folder and folder[1] == "~") or not pattern.strip("*/"):
        return Translation("read", pattern, loss="bridge has `external_directory` in config.toml for that")
    if folder is None:
        return Translation("read", pattern, loss="it does not name one whole folder")
    loss = "it covers reading only" if decision is Ruling.ALLOW else ""
    return Translation("read", pattern, (("read", folder[1]),), loss)
