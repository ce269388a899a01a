"""Read before write, stale write and missing path. They compare what the session has seen with what is there now."""

import posixpath
from collections.abc import Iterator

from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding
from bridge.policy.table import Rule

_READ_FIRST = "Read it first, with your file tool or `cat`, then make the change."
_READ_AGAIN = (
    "Somebody else changed it. Read the whole file again (your file tool with no range, or `cat`), "
    "and redo your change on top of theirs."
)


def _shown(path: str, facts: Facts) -> str:
    workspace = facts.places.workspace
    return posixpath.relpath(path, workspace) if is_within(path, workspace) else path


def file_guards(mode: Mode, facts: Facts) -> Iterator[Finding]:
    for path, similar in facts.files.missing.items():
        hint = f"Did you mean {', '.join(_shown(each, facts) for each in similar)}?"
        instead = hint if similar else "List the folder or search for the name, rather than guess."
        yield Finding(Rule.MISSING, f"{_shown(path, facts)} does not exist", path, instead=instead)
    for path, now in facts.files.to_change.items() if mode in (Mode.ASK, Mode.WORKSPACE) else ():
        seen, name = facts.files.seen.get(path), _shown(path, facts)
        if seen is None and facts.guards.read_before_write:
            yield Finding(Rule.UNREAD, f"{name} exists, and you have not read it", path, instead=_READ_FIRST)
        elif seen is not None and not seen.same_as(now) and facts.guards.stale_write:
            yield Finding(Rule.STALE, f"{name} has changed since you last read it whole", path, instead=_READ_AGAIN)
