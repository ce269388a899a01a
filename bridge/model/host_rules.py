"""The permission rules in a host's own settings, put into bridge's terms."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from bridge.model import calls
from bridge.model.decisions import Ruling
from bridge.model.rules import RuleKind

Subject = Literal["command", "edit", "read", "mcp", "web", "anything", "other"]
Purpose = Literal["edit", "read", "fetch", "search", "subagent"]


@dataclass(frozen=True, slots=True)
class Translation:
    subject: Subject
    reach: str = "*"
    """A glob that takes in all that the host's rule does, to tell whether two rules can meet."""
    rules: tuple[tuple[RuleKind, str], ...] = ()
    """For an allow, never more than the host allowed."""
    loss: str = ""
    """Why there are no rules, or what they leave out."""
    whole: bool = False
    """It covers every call of its subject."""
    tools: tuple[str, ...] = ()
    """For a rule on tools as such, the host's names for them. `reach` is then a glob for an argument."""
    purpose: Purpose | None = None
    """What those tools do, by which their counterparts on another host are known."""


@dataclass(frozen=True, slots=True)
class HostRule:
    file: Path
    text: str
    decision: Ruling
    translation: Translation
    project: Path | None = None
    trusted: bool = True
    """False for a project's rule, unless the host has a record that the user trusts the project."""
    rank: tuple[float, ...] = ()
    """Where two rules meet the higher holds, and among equals the stricter."""
    foreign: bool = False
    """It binds a session on another host than its own."""

    def names_tool_of(self, call: calls.Call) -> bool:
        found = self.translation
        arguments = ("", *(value for value in call.input.values() if isinstance(value, str)))
        if not self.foreign:
            return call.tool in found.tools and bool(fnmatch.filter(arguments, found.reach))
        alike = call.tool.lower() in map(str.lower, found.tools) or _serves(call.action, found.purpose)
        return alike and bool(fnmatch.filter(map(str.lower, arguments), found.reach.lower()))


def _serves(action: calls.Action, purpose: Purpose | None) -> bool:
    match action:
        case calls.Edit():
            return purpose == "edit"
        case calls.Read():
            return purpose == "read"
        case calls.Fetch():
            return (purpose == "fetch" and bool(action.urls)) or (purpose == "search" and action.searches)
    return purpose == "subagent" and action == calls.Conversation("subagent")


def unreadable(file: Path, why: str, project: Path | None, text: str = "the whole file") -> HostRule:
    """It could deny anything, so it is taken to."""
    lost = Translation("anything", loss=f"it cannot be read: {why}")
    return HostRule(file, text, Ruling.DENY, lost, project, rank=(float("inf"),))


class HostRules(Protocol):
    """A module."""

    def rules(self, env: Mapping[str, str], projects: Sequence[Path]) -> Iterator[HostRule]:
        """The user's, then those in each folder. Blocks, starts no process and changes nothing."""
