"""Read before write, stale write and missing path. They compare what the session has seen with what is there now."""

import posixpath
from collections.abc import Iterator

from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding
from bridge.policy.table import Rule

_MAX_NAMED = 20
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
    if facts.files.unsaved:
        yield Finding(Rule.UNSAVED, f"it cannot be undone, since no checkpoint holds {'; '.join(facts.files.unsaved)}")
    seen, to_change = facts.files.seen, facts.files.to_change if mode.ruled_as in (Mode.ASK, Mode.WORKSPACE) else {}
    unread = [path for path in to_change if path not in seen]
    stale = [path for path, now in to_change.items() if path in seen and not seen[path].same_as(now)]
    if unread and facts.guards.read_before_write:
        what = f"{_shown(unread[0], facts)} exists, and you have not read it{_others(unread, facts)}"
        yield Finding(Rule.UNREAD, what, unread[0], instead=_READ_FIRST)
    if stale and facts.guards.stale_write:
        what = f"{_shown(stale[0], facts)} has changed since you last read it whole{_others(stale, facts)}"
        yield Finding(Rule.STALE, what, stale[0], instead=_READ_AGAIN)


def _others(paths: list[str], facts: Facts) -> str:
    """Named at once, so that one refusal is enough."""
    named = ", ".join(_shown(path, facts) for path in paths[1:_MAX_NAMED])
    more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
    return f" (the same goes for {named}{more})" if named else ""
