"""The deny rules in a project's personal host settings, which git ignores and a worktree therefore lacks."""

import contextlib
import filecmp
import importlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from bridge.hub.git_layout import repository_root
from bridge.hub.rules.text import with_readings
from bridge.model.adapter import Host
from bridge.model.decisions import Ruling
from bridge.model.host_rules import HostRule, HostRules, Subject
from bridge.model.rules import RuleKind, StandingRule

_KINDS: dict[Subject, tuple[RuleKind, ...]] = {
    "command": ("prefix",),
    "edit": ("edit",),
    "read": ("read",),
    "mcp": ("mcp",),
    "web": ("domain",),
    "anything": ("prefix", "edit", "mcp", "domain"),
    "other": (),
}


class PersonalRules:
    """In the project's own folder the host holds these itself. In a worktree the gate does."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._known: dict[tuple[str, str], tuple[object, list[tuple[Path, StandingRule | HostRule]]]] = {}

    def missing(self, workspace: str, project: str, host: Host) -> list[StandingRule | HostRule]:
        """Those that the project's copy, `workspace`, lacks. A rule on a tool as such stays in the host's terms."""
        top = repository_root(Path(project)) or Path(project)
        folders = [folder for folder in (Path(project), *Path(project).parents) if folder.is_relative_to(top)][::-1]
        stamp, key = _stamp(folders, host), (project, host.name)
        if key not in self._known or self._known[key][0] != stamp:
            self._known[key] = stamp, list(self._denies(folders, host))
        found = self._known[key][1]
        lacking = {file for file in dict(found) if not _same(file, Path(workspace, os.path.relpath(file, project)))}
        return [rule for file, rule in found if file in lacking]

    def _denies(self, folders: list[Path], host: Host) -> Iterator[tuple[Path, StandingRule | HostRule]]:
        if host.rules_module is None:
            return
        rules = list(cast("HostRules", importlib.import_module(host.rules_module)).rules(self._env, folders))
        for found in rules:
            in_use = min(found.rank, default=0) >= 0  # or else it is for another agent
            if found.decision is Ruling.DENY and in_use and found.project and found.file.is_relative_to(folders[0]):
                yield from ((found.file, rule) for rule in _as_rules(found, rules))


def _as_rules(found: HostRule, others: list[HostRule]) -> list[StandingRule | HostRule]:
    """What does not translate is a rule that cannot be read, so calls of its kind get a card."""
    translation = found.translation
    later = [each.translation for each in others if each.decision is not Ruling.DENY and each.rank > found.rank]
    has_exceptions = any(each.subject in (translation.subject, "anything") for each in later)
    if translation.tools:
        has_exceptions &= translation.subject != "other" or any(each.tools == translation.tools for each in later)
        return [replace(found, decision=Ruling.ASK) if has_exceptions else found]
    rule = StandingRule("prefix", "*", str(found.project), decision=Ruling.DENY, source=str(found.file))
    if translation.subject == "command" and translation.whole and not has_exceptions:
        return [rule]
    if translation.rules:
        return [with_readings(replace(rule, kind=kind, pattern=pattern)) for kind, pattern in translation.rules]
    cause = f"It does not translate: {translation.loss}"
    return [replace(rule, kind=kind, pattern=found.text, problem=cause) for kind in _KINDS[translation.subject]]


def _stamp(folders: list[Path], host: Host) -> list[tuple[Path, int]]:
    """Reading the settings takes too long to do for every call."""
    stamps = []
    for folder in folders:
        for named in (folder / name for name in host.control_files):
            for file in (named, *named.glob("*"), *named.glob("*/*")):
                with contextlib.suppress(OSError):
                    stamps.append((file, os.stat(file).st_ctime_ns))
    return stamps


def _same(file: Path, copy: Path) -> bool:
    try:
        return filecmp.cmp(file, copy)
    except OSError:
        return False
