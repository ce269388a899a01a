"""What a call needs leave for."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Protocol

from bridge.model import calls
from bridge.model.decisions import Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.rules import StandingRule
from bridge.policy import shell
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, asks_to_leave, examine, report_on
from bridge.policy.hub_tools import name_in_rules
from bridge.policy.leaving import why_it_must_leave
from bridge.policy.paths import locate, trails
from bridge.policy.planted import planted
from bridge.policy.rules.commands import CommandNeed, LineNeed
from bridge.policy.rules.targets import HubToolNeed, PathNeed, ToolNeed
from bridge.policy.rules.tools import waits_for_code
from bridge.policy.shell.parts import Part, take_apart
from bridge.policy.shell.values import shown
from bridge.policy.table import Rule, look_up

_ALWAYS_ASKED = frozenset((Rule.WRITE_CONTROL, Rule.UNKNOWN))
_GAINS = frozenset((Rule.READ_OUTSIDE, Rule.WRITE_OUTSIDE))
_MAX_WORDS = 300
"""Each word is looked up on the disk, while every other session waits."""


class Need(Protocol):
    def is_met_by(self, rule: StandingRule) -> bool: ...

    def narrowest(self) -> StandingRule | None:
        """The rule to offer for it, if a safe one exists."""


class _Never:
    def is_met_by(self, rule: StandingRule) -> bool:
        return False

    def narrowest(self) -> None:
        return None


def needs_of(action: calls.Action, mode: Mode, facts: Facts) -> Iterator[Need]:
    asked = [each for each in examine(action, facts)[1] if look_up(each.rule, mode, facts) is not Ruling.ALLOW]
    for finding in asked:
        if need := _need(finding, action, facts):
            yield need
    if not isinstance(action, calls.Shell):
        return
    if any(each.rule is Rule.UNCONFINED for each in asked):
        yield from _of_leaving(action, facts)
    # Where the mode would run the line confined, the rules have only to answer for the paths that it gains.
    elif not facts.sandboxed or any(each.rule not in _GAINS for each in asked):
        yield from _of_line(action, mode, facts)


def _need(finding: Finding, action: calls.Action, facts: Facts) -> Need | None:
    # A grant outlasts its call, so a rule for the call cannot speak for it.
    if finding.rule in _ALWAYS_ASKED or isinstance(action, calls.Grant):
        return _Never()
    # Such a line names no program that a rule could speak for.
    if finding.rule is Rule.UNCONFINED and (
        finding.path or (isinstance(action, calls.Shell) and asks_to_leave(action))
    ):
        return _Never()
    if finding.path and finding.rule is Rule.READ_OUTSIDE:
        return PathNeed("read", finding.path, facts.places)
    if finding.path and (finding.rule is Rule.WRITE_OUTSIDE or isinstance(action, calls.Edit | calls.HubTool)):
        return PathNeed("edit", finding.path, facts.places)
    if isinstance(action, calls.HubTool):
        return HubToolNeed(action.name, name_in_rules(action, facts))
    if isinstance(action, calls.Mcp):
        return ToolNeed(action, runs_anything=finding.rule is Rule.REPOSITORY)
    return None if isinstance(action, calls.Shell) else _Never()


def _of_line(action: calls.Shell, mode: Mode, facts: Facts) -> Iterator[Need]:
    """Each part that is not a read needs a rule, since the whole line will run with an approved one's power."""
    temporary = facts.places.scratch_folder if facts.sandboxed else ""
    parts = take_apart(action.command, temporary, frozenset(("git",) if facts.places.git_runs_programs else ()))
    report = report_on(action, facts)
    # With no overlay to run on, a rule would let a plan change things.
    if parts is None or not (mode.can_write or facts.sandboxed or report.effects == {Effect.READ}):
        yield _Never()
        return
    cwd = posixpath.join(facts.places.workspace, action.cwd or "")
    commands = [CommandNeed(part, action.command, cwd, facts) for part in parts.commands]
    # Outside the sandbox, nothing hides a secret from a read of a path that is worked out at run time.
    dynamic = any(use.dynamic for use in (*report.reads, *parts.shell.writes))
    dynamic = dynamic or any(part.dynamic for part in parts.commands)
    repeatable = not (dynamic or re.search(r"[$`]", action.command) or _may_run_unseen_code(report, commands))
    line = LineNeed(action.command, cwd, facts, repeatable)
    if dynamic or parts.entangled or sum(len(part.argv) for part in parts.commands) > _MAX_WORDS:
        yield line
        return
    # These come first, so that an offer of the whole line is not joined by offers for its parts.
    yield from (_Either(need, line) for need in sorted(commands, key=lambda need: need.narrowest() is not None))
    for use in parts.shell.writes:
        for rule, path in locate(use, "write", cwd, facts, command=True):
            if rule is Rule.WRITE and look_up(rule, mode, facts) is not Ruling.ALLOW:
                yield _Either(PathNeed("edit", path, facts.places, alone=True), line)


def _of_leaving(action: calls.Shell, facts: Facts) -> Iterator[Need]:
    """Each part must leave by a rule of its own, or be harmless out there, as `echo` and a pipe into `grep` are."""
    report, cwd = report_on(action, facts), posixpath.join(facts.places.workspace, action.cwd or "")
    leaving = {posixpath.basename(argv[0]) for argv in report.commands if why_it_must_leave(argv, facts.files.forges)}
    # Even git's reads run what a repository's config names.
    parts = take_apart(action.command, facts.places.scratch_folder, frozenset((*leaving, "git")))
    if parts is None or planted(report, facts):
        yield _Never()
        return
    commands = [CommandNeed(part, action.command, cwd, facts, leaves=True) for part in parts.commands]
    # A confined process could swap a file for a link to anywhere, just before the line opens it.
    listed = (use.recursive or use.dynamic or not _is_folder(use, cwd, facts) for use in report.reads)
    opens_files = any(listed) or bool(parts.shell.writes)
    unseen = parts.entangled or any(part.dynamic for part in parts.commands)
    alone = all(_leaves(part) for part in parts.commands)
    line = LineNeed(action.command, cwd, facts, repeatable=alone and not re.search(r"[$`]", action.command))
    if opens_files or unseen or sum(len(part.argv) for part in parts.commands) > _MAX_WORDS:
        yield line
    else:
        yield from (_Either(need, line) for need in sorted(commands, key=lambda need: need.narrowest() is not None))


def _leaves(part: Part) -> bool:
    return any(map(why_it_must_leave, shell.analyse(shlex.join(map(shown, part.argv))).commands))


def _is_folder(use: shell.PathUse, cwd: str, facts: Facts) -> bool:
    return all(facts.disk.is_folder(trail[-1]) for trail in trails(use, cwd, facts))


def needs_no_project_code(action: calls.Action, facts: Facts) -> bool:
    """Whether all that a leaving line runs, beside plain reads, is the machine's programs that must leave."""
    if not isinstance(action, calls.Shell) or planted(report_on(action, facts), facts):
        return False
    parts = take_apart(action.command, facts.places.scratch_folder, frozenset())
    return parts is not None and all(map(_leaves, parts.commands))


def _may_run_unseen_code(report: shell.Report, commands: list[CommandNeed]) -> bool:
    """As `curl … | sh` and a bare `python` do."""
    downloads = Effect.NETWORK in report.effects and len(commands) > 1
    return any(downloads if need.may_be_fed else waits_for_code(need.part.argv) for need in commands)


class _Either:
    def __init__(self, *needs: Need) -> None:
        self._needs = needs

    def is_met_by(self, rule: StandingRule) -> bool:
        return any(need.is_met_by(rule) for need in self._needs)

    def narrowest(self) -> StandingRule | None:
        return next(filter(None, (need.narrowest() for need in self._needs)), None)
