"""Scopes: globs, from the top of the workspace, of the files that a worker may write."""

import fnmatch
import functools
import glob
import posixpath
from collections.abc import Callable, Iterator, Sequence

from bridge.model import calls
from bridge.model.places import is_within
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, report_on
from bridge.policy.paths import is_scratch
from bridge.policy.table import Rule
from bridge.policy.touches import Touch, command_in, touches

_WIDEN = "If the task needs it, call the widen_scope tool of the bridge MCP server with the globs and your reason."
_FIXED = "The user fixed the scope. Leave that file alone, and say in your report what it needs."


def _names(path: str) -> tuple[str, ...]:
    return tuple(name for name in path.split("/") if name not in ("", "."))


def _covers(pattern: tuple[str, ...], path: tuple[str, ...], fits: Callable[[str, str], bool]) -> bool:
    @functools.cache
    def rest(at_pattern: int, at_path: int) -> bool:
        if at_pattern == len(pattern):
            return True  # a folder stands for all below it
        if pattern[at_pattern] == "**":
            return any(rest(at_pattern + 1, start) for start in range(at_path, len(path) + 1))
        return at_path < len(path) and fits(path[at_path], pattern[at_pattern]) and rest(at_pattern + 1, at_path + 1)

    return ".." not in path and rest(0, 0)


def _fits(name: str, pattern: str) -> bool:
    # The plain comparison is for names such as `[id]`, which web frameworks use.
    return name == pattern or fnmatch.fnmatchcase(name, pattern)


def in_scope(path: str, scope: Sequence[str] | None) -> bool:
    """`*` stays within one name, and `**` spans folders. None is no limit."""
    return scope is None or any(_covers(_names(each), _names(path), _fits) for each in scope)


def is_narrower(pattern: str, scope: Sequence[str] | None) -> bool:
    """Whether all that a glob could match is certainly in the scope."""

    def holds(inner: str, outer: str) -> bool:
        comparable = not glob.has_magic(inner) or not any(sign in inner + outer for sign in "?[")
        return inner == outer or (inner != "**" and comparable and _fits(inner, outer))

    return scope is None or any(_covers(_names(each), _names(pattern), holds) for each in scope)


def _leads_to(folder: str, scope: Sequence[str]) -> bool:
    names = _names(folder)
    starts = (_names(each)[: len(names)] for each in scope if len(_names(each)) > len(names) or "**" in each)
    return any(_covers(start, names, _fits) for start in starts)


def scope_guard(action: calls.Action, facts: Facts) -> Iterator[Finding]:
    if facts.scope is None:
        return
    places, command = facts.places, command_in(action)
    made = (
        {word for argv in report_on(command, facts).commands if argv[0] == "mkdir" for word in argv} if command else ()
    )
    writes = [touch for touch in touches(action, facts) if touch.access == "write" and not touch.use.dynamic]
    for touch in writes:
        name = posixpath.relpath(touch.path, places.workspace)
        if in_scope(name, facts.scope) or is_scratch(touch.path, facts) or (command and _is_a_commit(touch)):
            continue
        if command and _is_a_destination(touch, writes, facts):
            continue
        if touch.use.path in made and not touch.use.recursive and _leads_to(name, facts.scope):
            continue
        shown = name if is_within(touch.path, places.workspace) else touch.path
        what = f"{shown} is outside your scope ({', '.join(facts.scope) or 'no files'})"
        yield Finding(Rule.SCOPE, what, touch.path, instead=_FIXED if facts.scope_fixed else _WIDEN)


def _is_a_commit(touch: Touch) -> bool:
    return posixpath.basename(touch.use.path) == ".git" and not touch.use.recursive


def _is_a_destination(touch: Touch, writes: Sequence[Touch], facts: Facts) -> bool:
    """The folder that `cp` or `mv` puts a file in. That file is judged in its place."""
    return facts.disk.is_folder(touch.path) and any(
        posixpath.dirname(other.use.path) == touch.use.path.rstrip("/") for other in writes if not other.use.glob
    )
