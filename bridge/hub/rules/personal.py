"""The deny rules in a host's own settings, where that host cannot hold them: in a worktree, and after a move."""

import contextlib
import filecmp
import importlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from bridge.hub.git.layout import folders_down_to, repository_root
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


@dataclass(frozen=True, slots=True)
class _Denies:
    stamp: object
    rules: list[tuple[HostRule, StandingRule | HostRule]]
    """Each as the host has it, and as the gate holds it."""
    files: set[Path]


class PersonalRules:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._known: dict[tuple[str, str, str | None], _Denies] = {}

    def missing(self, workspace: str, project: str, host: Host) -> list[StandingRule | HostRule]:
        """Those that the project's copy, `workspace`, lacks. A rule on a tool as such stays in the host's terms."""
        top = repository_root(Path(project)) or Path(project)
        denies = self._denies(project, host, None).rules
        found = [(source.file, rule) for source, rule in denies if source.project and source.file.is_relative_to(top)]
        lacking = {file for file in dict(found) if not _same(file, Path(workspace, os.path.relpath(file, project)))}
        return [rule for file, rule in found if file in lacking]

    def left_behind(self, session: str, project: str, host: Host) -> list[StandingRule | HostRule]:
        """The user's and the project's, for a session that has left `host`."""
        found = (rule for _, rule in self._denies(project, host, session).rules)
        return [replace(rule, foreign=True) if isinstance(rule, HostRule) else rule for rule in found]

    def _denies(self, project: str, host: Host, session: str | None) -> _Denies:
        """The stamp misses a new file of the user's, so each moved session reads the settings for itself."""
        folders = folders_down_to(Path(project))
        known = self._known.get(key := (project, host.name, session))
        before = _stamp(folders, host, known.files if known else ())
        if known and known.stamp == before:
            return known
        module = host.rules_module and cast("HostRules", importlib.import_module(host.rules_module))
        rules = list(module.rules(self._env, folders)) if module else []
        # A rank below zero is for another agent than the one in use.
        denies = (each for each in rules if each.decision is Ruling.DENY and min(each.rank, default=0) >= 0)
        held = [(each, rule) for each in denies for rule in _as_rules(each, rules)]
        files = {each.file for each in rules} | (known.files if known else set())
        self._known[key] = _Denies(_stamp(folders, host, files) | before, held, files)
        return self._known[key]


def _as_rules(found: HostRule, others: list[HostRule]) -> list[StandingRule | HostRule]:
    """What does not translate is a rule that cannot be read, so calls of its kind get a card."""
    translation = found.translation
    later = [each.translation for each in others if each.decision is not Ruling.DENY and each.rank > found.rank]
    has_exceptions = any(each.subject in (translation.subject, "anything") for each in later)
    if translation.tools:
        has_exceptions &= translation.subject != "other" or any(each.tools == translation.tools for each in later)
        return [replace(found, decision=Ruling.ASK) if has_exceptions else found]
    project = str(found.project) if found.project else None
    rule = StandingRule("prefix", "*", project, decision=Ruling.DENY, source=str(found.file))
    if translation.subject == "command" and translation.whole and not has_exceptions:
        return [rule]
    if translation.rules:
        return [with_readings(replace(rule, kind=kind, pattern=pattern)) for kind, pattern in translation.rules]
    cause = f"It does not translate: {translation.loss}"
    return [replace(rule, kind=kind, pattern=found.text, problem=cause) for kind in _KINDS[translation.subject]]


def _stamp(folders: list[Path], host: Host, files: Iterable[Path]) -> dict[Path, int]:
    """Reading the settings takes too long to do for every call."""
    named = [folder / name for folder in folders for name in host.control_files]
    stamps = {}
    for file in (*files, *named, *(file for each in named for glob in ("*", "*/*") for file in each.glob(glob))):
        with contextlib.suppress(OSError):
            stamps[file] = os.stat(file).st_ctime_ns
    return stamps


def _same(file: Path, copy: Path) -> bool:
    try:
        return filecmp.cmp(file, copy)
    except OSError:
        return False
