"""Reading a rule, a blocklist entry or a scope as people type or paste one.

Each reader gives the patterns that were plainly meant, or raises `UnclearPattern`. Where a text has two readings, a
restriction takes both. An allow takes the narrower, or is refused.
"""

import json
import re
from collections.abc import Callable, Iterable

from bridge.model.rules import RuleKind
from bridge.policy.patterns import commands, names, paths
from bridge.policy.patterns.text import UnclearPattern, tidy

__all__ = ["Pattern", "UnclearPattern", "quoted", "read_domains", "read_pattern", "read_scope"]

Pattern = tuple[RuleKind, str]

_MAX_PATTERNS = 100
_LONGEST = 4096
_host_rule = re.compile(r"(\w+) ?\((.*)\)", re.DOTALL).fullmatch
_HOST_TOOLS: dict[str, RuleKind] = {
    **dict.fromkeys(("bash", "shell"), "prefix"),
    **dict.fromkeys(("read", "glob", "grep"), "read"),
    **dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "edit"),
    "webfetch": "domain",
}
_is_host_tool = re.compile("Bash|Read|Write|(?:Multi|Notebook)?Edit|Web(?:Fetch|Search)|Task|Agent").fullmatch
_ANY_HOST_RULE = re.compile(rf"(?:{'|'.join(_HOST_TOOLS)})\(", re.IGNORECASE)


def read_pattern(
    kind: RuleKind, typed: str, allows: bool, exists: Callable[[str], bool] = lambda _: True
) -> tuple[Pattern, ...]:
    """A host's own syntax names its kind, which need not be `kind`. `exists` is asked about absolute paths."""
    if len(typed) > _LONGEST:
        if kind == "command":
            return ((kind, typed.strip()),)
        raise UnclearPattern(f"It has more than {_LONGEST:,} characters")
    text = tidy(typed)
    found = _host_rule(text)
    if found and found[1].lower() in _HOST_TOOLS:
        if re.search(rf"\)\W*{_ANY_HOST_RULE.pattern}", text, re.IGNORECASE):
            raise UnclearPattern("It holds several rules. Add each on its own, or use `bridge rules import`")
        patterns = _of_host(kind, found[1], tidy(found[2]), allows)
    elif re.fullmatch(r"(?:[A-Z][a-z]+)+\(.*\)", text) or (kind not in ("read", "edit") and _is_host_tool(text)):
        raise UnclearPattern("It names a tool of a host. Give the command, path or domain itself, or choose a mode")
    elif kind == "command" and not text.startswith("mcp__"):
        patterns = commands.read_command(text, allows)
    elif _ANY_HOST_RULE.match(text.lstrip("\"'[ ")) or text.startswith(("prefix_rule(", "network_rule(")):
        raise UnclearPattern("It is a piece of a host's settings. Give one rule, or use `bridge rules import`")
    elif text.startswith("mcp__"):
        _check_kind(kind, "mcp", allows)
        patterns = _plain("mcp", text, allows, exists)
    else:
        patterns = _plain(kind, text, allows, exists)
    if len(patterns) > _MAX_PATTERNS:
        raise UnclearPattern(f"It stands for more than {_MAX_PATTERNS} patterns")
    return tuple(dict.fromkeys(patterns))


def _plain(kind: RuleKind, text: str, allows: bool, exists: Callable[[str], bool]) -> list[Pattern]:
    if kind == "prefix":
        found = commands.read_prefix(text, allows)
    elif kind == "mcp":
        found = names.read_tools(text, allows)
    elif kind == "domain":
        found = names.read_hosts(text, allows)
    else:
        found = paths.read_paths(text, allows, exists)
    return [(kind, pattern) for pattern in found]


def _of_host(chosen: RuleKind, tool: str, text: str, allows: bool) -> list[Pattern]:
    kind = _HOST_TOOLS[tool.lower()]
    if not text.strip("*: "):
        raise UnclearPattern(f"It covers all of the tool {tool}, which is the job of a mode")
    _check_kind(chosen, kind, allows)
    if kind == "prefix" and not text.endswith("*") and (allows or chosen == "command"):
        return commands.read_command(text, allows)
    if kind in ("read", "edit"):
        # There, two slashes start at the top of the disk, and one at the top of the project.
        rooted = [text[1:]] if text[:2] == "//" else [f".{text}", text][: 1 if allows else 2] if text[0] == "/" else []
        kind = "read" if chosen == "read" else kind
        return [pattern for each in rooted or [text] for pattern in _plain(kind, each, allows, lambda _: True)]
    return _plain(kind, text, allows, lambda _: True)


def _check_kind(chosen: RuleKind, named: RuleKind, allows: bool) -> None:
    if allows and named != ("prefix" if chosen == "command" else chosen):
        raise UnclearPattern(f"It is written as a rule of the kind `{named}`. Choose that kind")


def read_scope(globs: Iterable[str]) -> tuple[str, ...]:
    """Each text can be a list."""
    found = []
    for typed in globs:
        text = tidy(typed)
        of_host = _host_rule(text)
        try:
            found += paths.read_globs(of_host[2] if of_host and of_host[1] in ("Edit", "Write") else text)
        except UnclearPattern as error:
            raise UnclearPattern(f"`scope` cannot use {quoted(typed)}. {error}.") from None
    return tuple(dict.fromkeys(found))


def read_domains(entries: Iterable[str]) -> list[str]:
    """For an allowlist, in which each entry can be a list."""
    found = []
    for typed in entries:
        try:
            text = tidy(typed)
            found += names.read_hosts(of_host[2] if (of_host := _host_rule(text)) else text, allows=True)
        except UnclearPattern as error:
            raise UnclearPattern(f"Cannot use {quoted(typed)}. {error}") from None
    return found


def quoted(typed: str) -> str:
    return json.dumps(typed[:200], ensure_ascii=False)
