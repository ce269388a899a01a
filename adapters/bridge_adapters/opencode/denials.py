"""The calls that OpenCode's own `deny` rules will refuse. It applies them after the gate, too late to spare a card.

Only a sure match counts. OpenCode still refuses the others by itself.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from bridge.model.calls import Action, Edit, Read, Shell
from bridge_adapters.common.schema import as_object, as_text
from bridge_adapters.opencode.command_texts import commands_in
from bridge_adapters.opencode.project import OpenCodeProject

REFUSED_BY_OPENCODE = "The user has specified a rule which prevents you from using this specific tool call"
REFUSAL = "Refused by a `deny` in OpenCode's `permission` settings"

_ARGUMENTS = {"glob": "pattern", "grep": "pattern", "task": "subagent_type", "skill": "name"}


def denial(
    rules: Sequence[object], tool: str, args: Mapping[str, Any], action: Action, project: OpenCodeProject
) -> str | None:
    """The reason, if `rules` refuse the call. The last rule that matches holds."""

    def denying(permission: str, subject: str) -> str | None:
        for rule in map(as_object, reversed(rules)):
            if matches(as_text(rule.get("permission")), permission) and matches(as_text(rule.get("pattern")), subject):
                return as_text(rule.get("pattern")) if rule.get("action") == "deny" else None
        return None

    for permission, readings in _asks(tool, args, action, project):
        if all(patterns := [denying(permission, subject) for subject in readings]):
            return f"{REFUSAL}: `{permission}: {patterns[0]}`."
    return None


def _asks(
    tool: str, args: Mapping[str, Any], action: Action, project: OpenCodeProject
) -> Iterator[tuple[str, list[str]]]:
    """Each permission that OpenCode will look up, with the ways in which it may spell the subject."""
    paths = []
    if isinstance(action, Shell):
        # Whether a redirect is part of the command depends on its place in the line.
        yield from (("bash", [each, re.split(r"\s*\d?[<>]", each)[0]]) for each in commands_in(action.command))
    elif isinstance(action, Edit):
        paths = [("edit", change.path) for change in action.changes]
    elif isinstance(action, Read) and tool == "read":
        paths = [("read", args["filePath"])]
    elif tool in _ARGUMENTS:
        yield tool, [as_text(args.get(_ARGUMENTS[tool]))]
    top = project.folders[-1]
    for permission, path in paths:
        whole = os.path.normpath(project.directory / path)
        inside = project.directory if top == top.parent else top
        if os.path.commonpath([inside, whole]) != str(inside):
            yield "external_directory", [f"{os.path.dirname(whole)}/*", f"{whole}/*"]
        yield permission, [os.path.relpath(whole, top)]


def matches(pattern: str, subject: str) -> bool:
    """As in OpenCode, `*` and `?` are the only wildcards, and `git *` matches `git` too."""
    patterns = [pattern, pattern.removesuffix(" *")]
    return any(fnmatchcase(subject, each.replace("[", "[[]")) for each in patterns)
