"""The paths that a call names, for the user's rules and the guards, which need more about each than its row."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.model import calls
from bridge.policy import mcp
from bridge.policy.facts import Facts
from bridge.policy.findings import declared_kind, file_at, report_on
from bridge.policy.hub_tools import saved_by
from bridge.policy.paths import Access, trails
from bridge.policy.shell import PathUse


@dataclass(frozen=True, slots=True)
class Touch:
    access: Access
    use: PathUse
    trail: tuple[str, ...]
    """The path as each link in turn rewrites it."""

    @property
    def path(self) -> str:
        return self.trail[-1]


def command_in(action: calls.Action) -> calls.Shell | None:
    command = action.command if isinstance(action, calls.Grant) else action
    return command if isinstance(command, calls.Shell) else None


def folder_of(command: calls.Shell, facts: Facts) -> str:
    return posixpath.join(facts.places.workspace, command.cwd or "")


def touches(action: calls.Action, facts: Facts) -> list[Touch]:
    found = (
        Touch(access, use, tuple(trail))
        for access, use, cwd in _uses(action, facts)
        for trail in trails(use, cwd, facts)
    )
    return list(dict.fromkeys(found))


def _uses(action: calls.Action, facts: Facts) -> Iterator[tuple[Access, PathUse, str]]:
    named: dict[Access, tuple[str, ...]] = {}
    match action:
        case calls.Read():
            named = {"read": action.paths}
        case calls.Edit():
            named = {"write": action.paths}
        case calls.Grant():
            named = {"read": action.read, "write": action.write}
        case calls.Mcp():
            found = mcp.classify(action, declared_kind(action, facts))
            named = {"read": (*found.reads, *action.uploads), "write": found.writes, "mention": found.mentions}
        case calls.HubTool():
            named = {"write": saved_by(action)}
        case calls.MakeImage():
            named = {"read": action.references}
        case calls.Fetch():
            named = {"read": tuple(filter(None, map(file_at, action.urls)))}
    recursive = isinstance(action, calls.Grant) or (isinstance(action, calls.Read) and action.recursive)
    for access, paths in named.items():
        yield from ((access, PathUse(path, recursive=recursive), facts.places.workspace) for path in paths)
    if command := command_in(action):
        report, cwd = report_on(command, facts), folder_of(command, facts)
        yield from (("read", use, cwd) for use in report.reads)
        yield from (("write", use, cwd) for use in report.writes)
        yield from (("mention", use, cwd) for use in report.mentions)
