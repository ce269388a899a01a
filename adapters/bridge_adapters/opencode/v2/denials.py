"""The calls that OpenCode 2's own `deny` rules will refuse. It applies them after the gate, too late to spare a card.

A rule is `{action, resource, effect}`. Only a sure match counts: OpenCode still refuses the others by itself.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bridge.model.calls import HUB_SERVER, Action, Edit, Mcp, Read, Shell
from bridge.model.events import Notice
from bridge_adapters.common.schema import Json, as_object, as_text
from bridge_adapters.opencode.agents import hiding_notice
from bridge_adapters.opencode.command_texts import commands_in
from bridge_adapters.opencode.denials import REFUSAL, matches
from bridge_adapters.opencode.project import OpenCodeProject

REFUSED_BY_OPENCODE = "Permission denied: "

_ARGUMENTS = {
    "glob": "pattern",
    "grep": "pattern",
    "subagent": "agent",
    "skill": "id",
    "webfetch": "url",
    "websearch": "query",
}


def denial(
    rules: Sequence[object], tool: str, args: Mapping[str, Any], action: Action, project: OpenCodeProject
) -> str | None:
    """The reason, if `rules` refuse the call. They are the agent's, then the session's."""
    for name, readings in _asks(tool, args, action, project):
        holding = [_holding(rules, name, resource) for resource in readings]
        if all(rule.get("effect") == "deny" for rule in holding):
            return f"{REFUSAL}: `{name}: {holding[0].get('resource')}`."
    return None


def hidden_tools_notice(rules: Sequence[object], hub_tools: Sequence[str]) -> Notice | None:
    """OpenCode leaves out a tool whose last matching rule denies it whatever its arguments."""

    def is_hidden(tool: str) -> bool:
        listed = map(as_object, reversed(rules))
        last = next((rule for rule in listed if matches(as_text(rule.get("action")), f"{HUB_SERVER}_{tool}")), {})
        return last.get("effect") == "deny" and last.get("resource") == "*"

    return hiding_notice(list(filter(is_hidden, hub_tools)), hub_tools, f"allow `{HUB_SERVER}_*` after that rule")


def _holding(rules: Sequence[object], name: str, resource: str) -> Json:
    """The last rule that matches."""
    for rule in map(as_object, reversed(rules)):
        if matches(as_text(rule.get("action")), name) and matches(as_text(rule.get("resource")), resource):
            return rule
    return {}


def _asks(
    tool: str, args: Mapping[str, Any], action: Action, project: OpenCodeProject
) -> Iterator[tuple[str, list[str]]]:
    """Each action that OpenCode will look up, with the ways in which it may spell the resource."""
    paths = []
    if isinstance(action, Shell):
        # Whether a redirect is part of the command depends on its place in the line.
        yield from (("shell", [each, re.split(r"\s*\d?[<>]", each)[0]]) for each in commands_in(action.command))
    elif isinstance(action, Edit):
        paths = [("edit", path) for path in action.paths]
    elif isinstance(action, Read) and tool == "read":
        paths = [("read", action.paths[0])]
    elif isinstance(action, Mcp):
        yield tool, ["*"]
    elif tool in _ARGUMENTS:
        yield tool, [as_text(args.get(_ARGUMENTS[tool]))]
    top = project.folders[-1]
    inside = project.directory if top == top.parent else top
    for name, path in paths:
        if path.startswith("~"):
            continue  # Only the server knows its home.
        whole = os.path.normpath(project.directory / path)
        if os.path.commonpath([inside, whole]) == str(inside):
            yield name, [os.path.relpath(whole, project.directory)]
        else:
            yield "external_directory", [f"{os.path.dirname(whole)}/*", f"{whole}/*"]
            yield name, [whole]
